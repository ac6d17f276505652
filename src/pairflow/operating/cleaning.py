"""Find the results that no current setting uses, and delete them."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from humanfriendly.text import pluralize

from pairflow.base.errors import InputError
from pairflow.base.files import remove_folder
from pairflow.operating.history import as_flags, damaged_starts, folder_of_choices, starts
from pairflow.operating.idle import while_idle
from pairflow.operating.in_use import InUse
from pairflow.operating.ownership import require_own_results
from pairflow.planning.settings import Settings
from pairflow.store.attempts import forget
from pairflow.store.layout import Stored, byte_count, stored
from pairflow.store.set_aside import remove_empty_parents

SCRATCH_SECONDS = 3600  # a younger scratch file may be one that a job is writing


@dataclass
class Unused:
    sizes: dict[Stored, int] = field(default_factory=dict)  # in bytes
    notes: list[str] = field(default_factory=list)  # these say what is kept, and why


def find_unused(settings: Settings) -> Unused:
    require_own_results(settings)
    results, unused = settings.results, Unused()
    if not results.is_dir():
        return unused
    if damaged := damaged_starts(results):
        unused.notes.append(
            f"Kept: everything, since {damaged[0]} is damaged, and may have named runs that are "
            "in use. Delete it, and give `clean` any --config that added runs to the study."
        )
        return unused
    if not (history := starts(results)):
        unused.notes.append(
            "Kept: everything, since no start is on record to show which study file these "
            "results belong to. Start the study first: the target `check` is enough."
        )
        return unused
    use = InUse(settings, history)
    entries = sorted(stored(results), key=lambda entry: entry.path)
    links = [entry.path for entry in entries if entry.kind == "link"]
    targets = [path.resolve() for path in [*use.given, *links]]
    pointed_at = {folder for target in targets for folder in (target, *target.parents)}
    real, undecided, has_unrecorded_runs = results.resolve(), 0, False
    for entry in entries:
        place = entry.output.relative_to(results)
        if entry.kind == "link" or entry.output in use.outputs or real / place in pointed_at:
            continue
        if entry.kind == "scratch":
            with suppress(FileNotFoundError):
                if time.time() - entry.path.stat().st_mtime > SCRATCH_SECONDS:
                    unused.sizes[entry] = byte_count(entry.path)
        elif _is_run(place) and use.may_serve(entry.output):
            undecided += entry.kind == "output"
        elif entry.kind == "foreign":
            unused.notes.append(f"Kept: {entry.path}, which holds files or links of your own.")
        else:
            unused.sizes[entry] = byte_count(entry.path)
            has_unrecorded_runs |= _is_run(place) and entry.path.stat().st_mtime < history[-1].time
    unused.notes += [
        f"Kept: the runs that a start with {as_flags(choices)} uses. "
        f"To have `clean` delete them, first delete {folder_of_choices(results, choices)}."
        for choices in use.holding
    ]
    if undecided:
        unused.notes.append(
            f"Kept: {pluralize(undecided, 'run')} that may still be reused. To find out, "
            "make the target `check`, and clean again."
        )
    if has_unrecorded_runs:
        unused.notes.append(
            "Some of these runs are older than the record of starts. If a --config added them to "
            "the study, as with more seeds, give that here too."
        )
    if folders := [link for link in links if link.is_dir()]:
        unused.notes.append(f"Links are not followed, such as {min(folders)}.")
    return unused


def delete_unused(settings: Settings) -> Unused:
    require_own_results(settings)
    results = settings.results
    if not results.is_dir():
        return Unused()
    with while_idle(results):
        unused = find_unused(settings)
        # Delete evaluations before runs, and checks before data. Otherwise a kill midway would
        # leave results that claim that their deleted inputs still exist.
        for entry in sorted(unused.sizes, key=lambda entry: not _vouches(results, entry)):
            try:
                remove_folder(entry.path) if entry.path.is_dir() else entry.path.unlink()
            except OSError as error:
                raise InputError(
                    f"Cannot delete {entry.path}: {error.strerror}. Mend that, and clean again."
                ) from None
            forget(results, str(entry.output.relative_to(results)))
            remove_empty_parents(entry.path, results)
    return unused


def _is_run(within_results: Path) -> bool:
    return within_results.parts[0] == "train" and len(within_results.parts) == 9


def _vouches(results: Path, entry: Stored) -> bool:
    return entry.path.relative_to(results).parts[0] in ("evaluate", "check")
