"""`pairflow status`."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import TypeVar, get_args

from humanfriendly import format_size, format_timespan
from humanfriendly.text import pluralize

from pairflow.cli.printing import say
from pairflow.operating.activity import State
from pairflow.operating.cost import Cost
from pairflow.operating.status import Run, Status, Step, study_status
from pairflow.planning.overrides import settings_of

MOST_LISTED = 8
STATES = get_args(State)
Member = TypeVar("Member")
Key = TypeVar("Key", bound=Hashable)


def status(study: str, config: Sequence[str], configfile: Sequence[Path], json: bool) -> None:
    found = study_status(settings_of(study, config, configfile))
    if json:
        print(dumps(asdict(found), default=str, indent=1))
        return
    parts = [_overview, _failures, _under_way, _reasons, _to_do, _closing]
    paragraphs = [lines for part in parts if (lines := list(part(found)))]
    say(*[line for lines in paragraphs for line in ["", *lines]][1:])


def _overview(found: Status) -> Iterator[str]:
    who = "Snakemake is at work" if found.has_controller else "Snakemake is not running"
    yield f"{found.study}: {pluralize(len(found.runs), 'run')} in {_nearby(found.results)}. {who}."
    models = _grouped(found.runs, lambda run: run.model)
    width = max(map(len, models))
    yield f"  {'':{width}}" + "".join(f"{state:>10}" for state in STATES)
    for model, runs in models.items():
        counts = Counter(run.state for run in runs)
        yield f"  {model:{width}}" + "".join(f"{counts[state]:>10,}" for state in STATES)


def _failures(found: Status) -> Iterator[str]:
    failed = [job for job in _jobs(found) if job.state == "failed"]
    for cause, jobs in _grouped(failed, lambda job: job.cause).items():
        yield from f"Failed: {cause}".splitlines()
        yield from _listed(jobs)


def _under_way(found: Status) -> Iterator[str]:
    if running := [job for job in _jobs(found) if job.state == "running"]:
        yield "Running:"
        yield from _listed(running)
    queued = Counter(run.cause for run in found.runs if run.state == "queued" and run.cause)
    for cause, count in queued.most_common():
        yield f"Queued: {pluralize(count, 'run')} ({cause})"


def _reasons(found: Status) -> Iterator[str]:
    again = [run for run in found.runs if run.again]
    for (certainty, model, why), runs in _grouped(
        again, lambda run: (run.again, run.model, "; ".join(run.why))
    ).items():
        verb = "will" if certainty == "yes" else "may"
        datasets = dict.fromkeys(run.dataset for run in runs)
        is_some = any(run.dataset not in datasets for run in found.runs)
        on = f" on {', '.join(datasets)}" if is_some else ""
        yield f"{pluralize(len(runs), 'run')} of {model}{on} {verb} run again: {why}"
    if any(run.again == "maybe" for run in again):
        yield "If its examples are unchanged, a run is reused. Make the target `check` to find out."
    told = {why for run in again for why in run.why}
    if others := [one for one in found.changes if not any(map(one.endswith, told))]:
        yield f"{'Also changed' if told else 'Changed'} since the last start: {'; '.join(others)}"


def _to_do(found: Status) -> Iterator[str]:
    cost = found.to_do
    if not (cost.gpu_jobs or cost.cpu_jobs or cost.local_jobs):
        yield "Nothing is left to do."
        return
    yield "Left to do:"
    yield from (f"  {line}" for line in _cost(cost))
    if left := found.time_left:
        time = format_timespan(left.seconds, max_units=2)
        yield f"  Time: about {time} of training, from {left.basis}"
    if not cost.is_checked:
        yield "  This assumes data of a typical size. The target `check` finds the real one."


def _cost(cost: Cost) -> Iterator[str]:
    if cost.gpu_jobs:
        yield f"GPU jobs: {cost.gpu_jobs:,}, which ask Slurm for {cost.gpu_hours:,.1f} GPU hours"
    if cost.cpu_jobs:
        yield f"CPU jobs: {cost.cpu_jobs:,}, which ask Slurm for {cost.cpu_hours:,.1f} hours"
    stages = ", ".join(f"{stage} {count:,}" for stage, count in cost.local_jobs.items())
    yield f"Local jobs: {stages}"
    if cost.disk_bytes:
        passing = f", and up to {format_size(cost.checkpoint_bytes)} of checkpoints meanwhile"
        yield f"Disk: about {format_size(cost.disk_bytes)}" + passing * bool(cost.checkpoint_bytes)


def _closing(found: Status) -> Iterator[str]:
    if any(run.folder for run in found.runs):
        yield "--json gives the folder of each finished run's predictions."
    for warning in found.warnings:
        yield from f"Note: {warning}".splitlines()


def _jobs(found: Status) -> list[Run | Step]:
    return [*found.steps, *found.runs]


def _listed(jobs: list[Run | Step]) -> Iterator[str]:
    for job in jobs[:MOST_LISTED]:
        yield f"  {_name(job)}"
        if job.log:
            yield f"    log: {_nearby(job.log)}"
    if len(jobs) > MOST_LISTED:
        yield f"  and {len(jobs) - MOST_LISTED:,} more, which --json lists"


def _name(job: Run | Step) -> str:
    if isinstance(job, Step):
        return " ".join([job.stage, "/".join(job.labels)]).strip()
    numbers = {"beta": job.beta, "replicate": job.replicate, "seed": job.seed}
    parts = [f"{job.model} on {job.dataset}", job.task, job.subset]
    parts += [f"{name} {number}" for name, number in numbers.items() if number is not None]
    return ", ".join(parts) + (f" (Slurm job {job.slurm_job})" if job.slurm_job else "")


def _nearby(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _grouped(members: Iterable[Member], key: Callable[[Member], Key]) -> dict[Key, list[Member]]:
    groups: dict[Key, list[Member]] = {}
    for member in members:
        groups.setdefault(key(member), []).append(member)
    return groups
