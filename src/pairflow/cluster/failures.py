"""Why a job failed, and whether trying it again can help."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pairflow.base.disk import FULL
from pairflow.base.errors import MISTAKE

TAIL_BYTES = 100_000
# torch's OutOfMemoryError is left out: it is about the GPU, so asking Slurm for memory cannot help.
OUT_OF_MEMORY = re.compile(
    r"oom[-_]kill|Exceeded \w+ memory limit|(?<!OutOf)MemoryError|can't allocate memory"
)
NO_ROOM = re.compile("No space left on device|Disk quota exceeded")
# What srun says when a job has been given its node, but Slurm does not let it start.
NEVER_BEGAN = re.compile("Unable to (confirm allocation|create step)")
# Transient faults, or faults of a single node, which a retry may avoid.
PASSING = re.compile(
    "Stale file handle|Input/output error|uncorrectable|unspecified launch failure|"
    f"busy or unavailable|Unable to contact slurm|{NEVER_BEGAN.pattern}"
)
CRASHED = re.compile("Segmentation fault|Illegal instruction|Aborted|Floating point exception")
STOPPED_BY = {
    "CANCELLED": "The job was cancelled, as by scancel.",
    "PREEMPTED": "The job was preempted, and Slurm did not requeue it.",
    "NODE_FAIL": "The job's node failed.",
    "BOOT_FAIL": "The job's node did not boot.",
    "UNKNOWN": "The job left Slurm's queue, and its log does not say how it ended.",
}


@dataclass(frozen=True)
class Ending:
    """What Slurm knows of a failed job."""

    state: str  # Slurm's name for it, or REFUSED if sbatch refused the job, or UNKNOWN
    text: str  # the end of Slurm's log, or sbatch's refusal


@dataclass(frozen=True)
class Failure:
    cause: str
    mended_by: Literal["time", "memory", "luck", None] = None  # None if no retry can help


def tail(log: Path) -> str:
    """The end of a log, or "" if there is no log."""
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - TAIL_BYTES))
            return file.read().decode(errors="replace").strip()
    except FileNotFoundError:
        return ""


def diagnose(log: str, ending: Ending | None, disk_fault: str | None = None) -> Failure:
    """Find why a job failed. `log` is the end of the stage's log. A local job has no `ending`.

    `disk_fault` says why the log's folder cannot be written to, in which case the job may not have
    been able to log its error.
    """
    state, slurms = (ending.state, ending.text) if ending else ("FAILED", "")
    if state == "REFUSED":
        return Failure(f"Slurm refused the job. Check `slurm:` in the settings. It said: {slurms}")
    if MISTAKE in log:
        return Failure(log.rpartition(MISTAKE)[2])
    if disk_fault:
        return Failure(disk_fault)
    if state == "TIMEOUT":
        advice = "If that is short, raise slurm.max_minutes or choose another partition."
        return Failure(f"The job reached its time limit. {advice}", "time")
    crash = log.rpartition("Traceback (most recent call last)")[2] if "Traceback" in log else ""
    if state == "OUT_OF_MEMORY" or OUT_OF_MEMORY.search(crash + slurms):
        if not ending:
            return Failure("The job ran out of this machine's memory. Give Snakemake fewer cores.")
        advice = "Ask for more, as with --set-resources train:mem_mb=64000 (fit:mem_mb if linear)."
        return Failure(f"The job ran out of memory. {advice}", "memory")
    if state in STOPPED_BY:
        return Failure(STOPPED_BY[state], "luck")
    if NO_ROOM.search(crash):  # a library may report a full disk in its own type of error
        return Failure(FULL)
    if crash:
        return Failure(_exception(crash), "luck" if PASSING.search(crash) else None)
    if mistake := re.search(f"^{MISTAKE}(.*)", slurms, re.MULTILINE):
        return Failure(mistake[1])
    if signal := CRASHED.search(slurms):
        return Failure(f"The job crashed: {signal[0]}. Does this build of torch fit the node?")
    if log or not ending or "Killed" in slurms:
        return Failure("The job was killed from outside, as when a machine lacks memory.", "luck")
    if not slurms:
        return Failure(
            "The job could not write Slurm's log. Work in a folder that the compute nodes share."
        )
    cause = f"The job stopped before it began: {_first_error(slurms)}"
    return Failure(cause, "luck" if PASSING.search(slurms) else None)


def _exception(traceback: str) -> str:
    """The first unindented line after the frames. Later lines are only general advice."""
    lines = traceback.splitlines()
    return next((line for line in lines[1:] if line[:1].strip()), lines[-1])


def _first_error(text: str) -> str:
    """The first error in `text`. Later ones are mostly echoes from the enclosing processes."""
    if "Traceback (most recent call last)" in text:
        return _exception(text.partition("Traceback (most recent call last)")[2])
    lines = [line.strip() for line in text.splitlines()]
    for place, line in enumerate(lines):
        if re.search("error|exception|fatal|not found|no such|no module|denied", line, re.I):
            return " ".join(lines[place : place + 1 + line.endswith(":")])
    return " ".join(lines[-2:])
