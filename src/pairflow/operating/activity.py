"""Find which of a study's jobs are running, from the controller's lock and notes, and Slurm."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pairflow.base.errors import MISTAKE, InputError
from pairflow.cluster.failures import Ending, diagnose, tail
from pairflow.cluster.queue import NoAnswer, SlurmJob, jobs_named
from pairflow.cluster.slurm import has_colleagues_jobs
from pairflow.store.attempts import Attempt, attempts
from pairflow.store.lock import is_claimed

State = Literal["finished", "running", "queued", "failed", "waiting"]

PATIENCE_SECONDS = 5  # a user is waiting, and squeue keeps retrying if slurmctld is down
ON_A_NODE = {"RUNNING", "COMPLETING", "SIGNALING", "STAGE_OUT"}


@dataclass(frozen=True)
class JobState:
    state: State
    attempt: Attempt
    seconds: float = 0  # how long it has run
    cause: str | None = None  # why it failed, or why Slurm keeps it queued
    log: Path | None = None


@dataclass
class Activity:
    has_controller: bool
    last_start: float
    jobs: dict[Path, JobState] = field(default_factory=dict)  # by output; omits waiting jobs
    warning: str | None = None

    def watches(self, attempt: Attempt) -> bool:
        """Whether the controller that started the job is still there."""
        return self.has_controller and attempt.started >= self.last_start

    def has_taken_over(self, attempt: Attempt) -> bool:
        """Whether a newer controller is running than the one that started the job."""
        return self.has_controller and not self.watches(attempt)


def activity(results: Path, last_start: float) -> Activity:
    found = Activity(is_claimed(results), last_start)
    notes = {output: note for output, note in attempts(results).items() if not output.exists()}
    names = {note.slurm_name for note in notes.values() if note.slurm_name and not note.failure}
    queue: dict[str, SlurmJob] | None = {}
    is_on_cluster = True
    try:
        if names:
            name, of_anyone = ",".join(sorted(names)), has_colleagues_jobs(results)
            queue = jobs_named(name, of_anyone=of_anyone, seconds=PATIENCE_SECONDS)
    except InputError as error:
        queue, is_on_cluster = None, isinstance(error, NoAnswer)
        fault = str(error) if is_on_cluster else "Slurm's squeue is not on the PATH."
        found.warning = f"Jobs on Slurm are judged by their logs alone. {fault}"
    left_behind = [one for one in notes.values() if not (one.failure or found.watches(one))]
    orphans = local_processes(results, left_behind)
    for output, note in notes.items():
        is_watched = found.watches(note)
        if note.failure:
            state: JobState | None = _failed(results, note, note.failure)
        elif note.slurm_name is None:
            is_alive = is_watched or note.output in orphans
            state = _running(results, note, time.time() - note.started) if is_alive else None
        elif note.slurm_job is None:
            cause = "Slurm has not yet taken it"
            state = JobState("queued", note, cause=cause) if is_watched else None
        elif queue is not None:
            state = _by_slurm(results, note, queue.get(note.slurm_job), is_watched)
        else:
            state = _by_log(results, note) if is_watched or is_on_cluster else None
        if state:
            found.jobs[output] = state
    return found


def local_processes(results: Path, notes: Iterable[Attempt]) -> dict[str, str]:
    """The process ids of the local jobs that are still running, by output. Works on Linux only.

    Such processes outlive a controller that was killed.
    """
    wanted = {(results / one.log).resolve(): one.output for one in notes if not one.slurm_name}
    found = {}
    for process in Path("/proc").glob("[0-9]*") if wanted else []:
        with suppress(OSError, ValueError, IndexError, KeyError):  # ended, or not one of our jobs
            words = os.fsdecode((process / "cmdline").read_bytes()).split("\0")
            log = process / "cwd" / words[words.index("--log") + 1]
            found[wanted[log.resolve()]] = process.name
    return found


def _running(results: Path, note: Attempt, seconds: float) -> JobState:
    return JobState("running", note, seconds, log=results / note.log)


def _failed(results: Path, note: Attempt, cause: str) -> JobState:
    logs = [results / note.log, *([Path(note.slurm_log)] if note.slurm_log else [])]
    written = (log for log in logs if log.exists() and log.stat().st_size)
    return JobState("failed", note, cause=cause, log=next(written, None))


def _by_slurm(
    results: Path, note: Attempt, job: SlurmJob | None, is_watched: bool
) -> JobState | None:
    if job and job.state in ON_A_NODE:
        return _running(results, note, job.seconds)
    if job and not job.has_ended:
        return JobState("queued", note, cause=None if job.reason == "None" else job.reason)
    if job and job.state == "COMPLETED":  # a shared disk may show its output late
        return _running(results, note, job.seconds) if is_watched else None
    # The job has ended, and the controller is gone or has not noticed yet.
    log = tail(results / note.log)
    has_crashed = MISTAKE in log or "Traceback" in log
    if not has_crashed and (is_watched or job is None or job.state == "CANCELLED"):
        return None
    slurms = tail(Path(note.slurm_log)) if note.slurm_log else ""
    failure = diagnose(log, Ending(job.state if job else "FAILED", slurms))
    return None if is_watched and failure.mended_by else _failed(results, note, failure.cause)


def _by_log(results: Path, note: Attempt) -> JobState:
    """Infer the state from the job's log, which the executor deletes when it submits the job."""
    has_begun = (results / note.log).exists()
    return _running(results, note, 0) if has_begun else JobState("queued", note)
