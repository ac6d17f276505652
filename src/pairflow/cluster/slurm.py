"""Checks to make before jobs are sent to Slurm, and what Slurm's refusals mean."""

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
    """Each partition's time limit, hidden ones included. The key "" has the default's."""
    minutes = {"": math.inf}
    for line in ask("sinfo", "--all", "--noheader", "--format=%P %l"):
        name, limit = line.split()
        minutes[name.removesuffix("*")] = (seconds_of(limit) or math.inf) / 60
        if name.endswith("*"):
            minutes[""] = minutes[name[:-1]]
    return minutes


def longest_in(partitions: str, setting: str, known: dict[str, float]) -> float:
    """The most minutes that a job may ask for in any of the comma-separated `partitions`.

    `setting` is the name of the setting that lists them, for the error message.
    """
    for partition in partitions.split(","):
        if partition not in known:
            raise InputError(
                f"slurm.{setting}: this cluster has no partition {partition!r}. "
                "Set it, in config/config.yaml or a --configfile, to one of: "
                f"{', '.join(sorted(filter(None, known)))}."
            )
    return max(known[partition] for partition in partitions.split(","))


def note_job_name(results: Path, name: str) -> None:
    """Record the jobs' name, so that the next controller can find them even after a kill."""
    if noted_job_name(results) != name:
        with whole_file(results / JOB_NAME_FILE) as scratch:
            scratch.write_text(name)


def noted_job_name(results: Path) -> str:
    """The recorded job name, or "" if there is none."""
    with suppress(FileNotFoundError):
        return (results / JOB_NAME_FILE).read_text()
    return ""


def forget_job_name(results: Path, name: str) -> None:
    """Remove the record only if it has this name: jobs of another name may still be running."""
    if noted_job_name(results) == name:
        (results / JOB_NAME_FILE).unlink(missing_ok=True)


def has_colleagues_jobs(results: Path) -> bool:
    """Whether another user wrote any of the notes on jobs, and so may own some of the jobs."""
    for note in [results / JOB_NAME_FILE, *(results / attempts.FOLDER).glob("*.json")]:
        with suppress(FileNotFoundError):
            if note.stat().st_uid != os.getuid():
                return True
    return False


def outlast_earlier_jobs(results: Path) -> None:
    """Wait for any jobs that an earlier controller left in the queue."""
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
