"""Find the results that no current setting uses, and delete them.

Current is the study file as it stands: alone, with the --config given now, and with that of each
earlier start.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pairflow.base.errors import InputError
from pairflow.base.files import remove_folder
from pairflow.base.home import HOME
from pairflow.operating.amounts import counted
from pairflow.operating.history import (
    CHOICES,
    Start,
    as_flags,
    choices_of,
    folder_of_choices,
    starts,
)
from pairflow.operating.ownership import require_own_results
from pairflow.operating.stored import Stored, byte_count, stored
from pairflow.planning.attempts import attempts, forget
from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.job import Given
from pairflow.planning.lock import claim
from pairflow.planning.queue import NoAnswer, jobs_named
from pairflow.planning.run_jobs import Plan
from pairflow.planning.settings import Settings, load_settings
from pairflow.planning.slurm import JOB_NAME_FILE

SCRATCH_SECONDS = 3600  # a younger scratch file may be one that a job is writing


@dataclass
class Unused:
    sizes: dict[Stored, int] = field(default_factory=dict)  # in bytes
    notes: list[str] = field(default_factory=list)  # on what is kept, and why


@dataclass
class Use:
    outputs: set[Path] = field(default_factory=set)  # whether they exist or not
    given: set[Path] = field(default_factory=set)  # the user's own inputs
    # By a model's folder, replicate and seed: any run there may turn out to be a pending one.
    undecided: set[tuple[Path, str, str]] = field(default_factory=set)
    batch_folders: set[Path] = field(default_factory=set)

    def add(self, plan: Plan) -> None:
        runs = [run for runs in plan.runs.values() for run in runs.values()]
        self.outputs |= {job.output for job in [*plan.jobs.values(), *runs]}
        self.undecided |= {_place(run.output) for run in runs if run.pending}
        self.batch_folders |= {Path(*run.labels[:4]) for run in runs}
        files = [file.path for job in plan.data.ingest.values() for file in job.arguments["files"]]
        inputs = [*files, *plan.data.encoders.values()]
        self.given |= {one.output for one in inputs if isinstance(one, Given)}
        if not (check := plan.data.check).output.exists():  # its keys may rest on any other check
            self.outputs |= set(check.folder.glob("*"))

    def has_batch(self, within_results: Path) -> bool:
        """Markers are empty, and a batch's key can follow from those of earlier ones."""
        stage, *labels = within_results.parts
        is_marker = stage == "batches" or (stage == "train" and len(labels) == 5)
        return is_marker and Path(*labels[:4]) in self.batch_folders


def find_unused(settings: Settings) -> Unused:
    require_own_results(settings)
    results, unused, use = settings.results, Unused(), Use()
    if not results.is_dir():
        return unused
    history = starts(results)
    for plan in _current_plans(settings, history, unused.notes):
        use.add(plan)
    entries = list(stored(results))
    links = [entry.path for entry in entries if entry.kind == "link"]
    targets = [path.resolve() for path in [*use.given, *links]]
    pointed_at = {folder for target in targets for folder in (target, *target.parents)}
    real, undecided = results.resolve(), 0
    for entry in sorted(entries, key=lambda entry: entry.path):
        place = entry.output.relative_to(results)
        if entry.kind == "link" or entry.output in use.outputs or real / place in pointed_at:
            continue
        if entry.kind == "scratch":
            with suppress(FileNotFoundError):
                if time.time() - entry.path.stat().st_mtime > SCRATCH_SECONDS:
                    unused.sizes[entry] = byte_count(entry.path)
        elif _is_run(place) and _place(entry.output) in use.undecided:
            undecided += entry.kind == "output"
        elif entry.kind == "foreign":
            unused.notes.append(f"Kept: {entry.path}, which holds files or links of your own.")
        elif not use.has_batch(place):
            unused.sizes[entry] = byte_count(entry.path)
    if undecided:
        unused.notes.append(
            f"Kept: {counted(undecided, 'run')} that may prove current once the data is made. "
            "The target `check` settles that."
        )
    first_start = history[-1].time if history else time.time()
    if any(
        entry.path.stat().st_mtime < first_start
        for entry in unused.sizes
        if entry.kind == "output" and _is_run(entry.path.relative_to(results))
    ):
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
    with _alone(results):
        unused = find_unused(settings)
        # An evaluation goes before its runs and a check before its data, or a kill in between
        # would leave them to vouch for what is gone.
        for entry in sorted(unused.sizes, key=lambda entry: _turn(results, entry)):
            try:
                remove_folder(entry.path) if entry.path.is_dir() else entry.path.unlink()
            except OSError as error:
                raise InputError(
                    f"Cannot delete {entry.path}: {error.strerror}. Mend that, and clean again."
                ) from None
            forget(results, str(entry.output.relative_to(results)))
            _remove_empty_parents(entry.path, results)
    return unused


def _is_run(within_results: Path) -> bool:
    return within_results.parts[0] == "train" and len(within_results.parts) == 9


def _place(run: Path) -> tuple[Path, str, str]:
    return run.parents[3], run.parts[-3], run.parts[-2]


def _turn(results: Path, entry: Stored) -> bool:
    return entry.path.relative_to(results).parts[0] not in ("evaluate", "check")


def _remove_empty_parents(path: Path, results: Path) -> None:
    with suppress(OSError):
        for parent in path.relative_to(results).parents[:-1]:
            (results / parent).rmdir()


def _current_plans(settings: Settings, history: list[Start], notes: list[str]) -> Iterator[Plan]:
    yield Plan(DataJobs(settings), "any")
    seen = [choices_of(settings.config)]
    for choices in [{}, *(start.choices for start in history)]:
        if choices not in seen:
            seen.append(choices)
            yield Plan(DataJobs(_with(settings, valid := _still_valid(settings, choices))), "any")
            if choices:
                folder = folder_of_choices(settings.results, choices)
                part = "" if valid == choices else ", as far as the study file still allows it"
                notes.append(
                    f"Kept: what the start with {as_flags(choices)} uses{part}. "
                    f"To let that go, delete {folder}."
                )


def _with(settings: Settings, choices: dict[str, Any]) -> Settings:
    site = settings.config.model_dump(exclude=set(CHOICES))
    return load_settings(site | choices, HOME / "config")


def _still_valid(settings: Settings, choices: dict[str, Any]) -> dict[str, Any]:
    """Less the names that the study file has since dropped."""

    def is_valid(candidate: dict[str, Any]) -> bool:
        with suppress(InputError):
            return bool(_with(settings, candidate))
        return False

    if is_valid(choices):
        return choices
    valid: dict[str, Any] = {}
    for key in filter(choices.__contains__, CHOICES):
        if not isinstance(value := choices[key], list):
            valid[key] = value
        elif kept := [one for one in value if is_valid(valid | {key: [one]})]:
            valid[key] = kept
    return valid


@contextmanager
def _alone(results: Path) -> Iterator[None]:
    """No controller can start meanwhile, and none has left jobs in Slurm's queue."""
    with claim(results):
        notes = [note for note in attempts(results).values() if not note.failure]
        names = {note.slurm_name for note in notes if note.slurm_name}
        if (results / JOB_NAME_FILE).exists():
            names.add((results / JOB_NAME_FILE).read_text())
        for name in names:
            _require_ended(name, bool(notes), results)
        yield


def _require_ended(name: str, has_notes: bool, results: Path) -> None:
    try:
        left = [job for job in jobs_named(name).values() if not job.has_ended]
    except NoAnswer as error:
        raise InputError(
            f"Jobs of this study may be at work, so nothing was deleted. Try again later. {error}"
        ) from None
    except InputError:  # no Slurm here: the results may have been copied from a cluster
        if has_notes:
            raise InputError(
                "Jobs of this study may be at work on Slurm, whose squeue is not on the PATH, so "
                "nothing was deleted. Clean on a login node. If no job is left, or these results "
                f"are a copy, delete {results / '.attempts'} first."
            ) from None
        return
    if left:
        raise InputError(
            f"Jobs of this study are still in Slurm's queue: {len(left):,}. Nothing was deleted. "
            f"Wait for them, or end them with: scancel --name={name}"
        )
