"""What has to hold before jobs are sent to Slurm, and what its refusals mean."""

import math
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

from pairflow.base.errors import InputError
from pairflow.base.files import whole_file
from pairflow.cluster.queue import NoAnswer, ask, jobs_named, pause_after, seconds_of
from pairflow.store import attempts

SHORTEST_PAUSE = 5
JOB_NAME_FILE = ".slurm-job-name"
# What sbatch says when the same call will succeed later.
NOT_NOW = re.compile(
    "(Max|Grp)SubmitJob|MaxJobCount|temporarily un(able|available)|Rate limit exceeded|"
    "Required partition not available|System submissions disabled"
)
SLURM_IS_AWAY = re.compile(
    "Unable to contact slurm controller|Socket timed out|Zero Bytes were transmitted|"
    "Transport endpoint|Connection (refused|reset|timed out)|standby mode|Unexpected message"
)


def partition_minutes() -> dict[str, float]:
    """Each partition's time limit, also of those that are hidden. The default's is under "" too."""
    minutes = {"": math.inf}
    for line in ask("sinfo", "--all", "--noheader", "--format=%P %l"):
        name, limit = line.split()
        minutes[name.removesuffix("*")] = (seconds_of(limit) or math.inf) / 60
        if name.endswith("*"):
            minutes[""] = minutes[name[:-1]]
    return minutes


def longest_in(partitions: str, setting: str, known: dict[str, float]) -> float:
    """The minutes that a job may ask for. `partitions`, joined by commas, is `setting`'s value."""
    for partition in partitions.split(","):
        if partition not in known:
            raise InputError(
                f"slurm.{setting}: this cluster has no partition {partition!r}. "
                "Set it, in config/config.yaml or a --configfile, to one of: "
                f"{', '.join(sorted(filter(None, known)))}."
            )
    return max(known[partition] for partition in partitions.split(","))


def note_job_name(results: Path, name: str) -> None:
    """So that the next controller can find this one's jobs, however this one ends."""
    if noted_job_name(results) != name:
        with whole_file(results / JOB_NAME_FILE) as scratch:
            scratch.write_text(name)


def noted_job_name(results: Path) -> str:
    """Empty if there is none."""
    with suppress(FileNotFoundError):
        return (results / JOB_NAME_FILE).read_text()
    return ""


def forget_job_name(results: Path, name: str) -> None:
    """Another name stays: its jobs may still be there."""
    if noted_job_name(results) == name:
        (results / JOB_NAME_FILE).unlink(missing_ok=True)


def has_colleagues_jobs(results: Path) -> bool:
    """Whether another user wrote a note on jobs, so that some may be theirs."""
    for note in [results / JOB_NAME_FILE, *(results / attempts.FOLDER).glob("*.json")]:
        with suppress(FileNotFoundError):
            if note.stat().st_uid != os.getuid():
                return True
    return False


def outlast_earlier_jobs(results: Path) -> None:
    """Wait for the jobs of a controller that did not see them end."""
    if not (name := noted_job_name(results)):
        return
    if left := jobs_left(name, results):
        print(
            f"Jobs from an earlier start are still in the queue: {left}. Waiting for them, so that "
            f"no run is done twice. To end them instead: scancel --name={name}",
            file=sys.stderr,
        )
    began = time.monotonic()
    while left:
        time.sleep(pause_after(time.monotonic() - began, SHORTEST_PAUSE))
        try:
            left = jobs_left(name, results)
        except NoAnswer:
            continue
    forget_job_name(results, name)


def jobs_left(name: str, results: Path) -> int:
    jobs = jobs_named(name, of_anyone=has_colleagues_jobs(results))
    return sum(not job.has_ended for job in jobs.values())
