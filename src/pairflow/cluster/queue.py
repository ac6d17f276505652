"""Ask Slurm about its jobs."""

import os
import re
import subprocess
from dataclasses import dataclass

from pairflow.base.errors import InputError

# Variables with these prefixes set a user's default filters, which could hide jobs or partitions
# from us, or keep jobs from being cancelled.
FILTERS = ("SQUEUE_", "SINFO_", "SCANCEL_")
ENDED = {
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE"),
    *("PREEMPTED", "NODE_FAIL", "BOOT_FAIL"),
}
WAITING = {"PENDING", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"}
# Slurm's reasons for a job that is merely waiting for its turn.
ORDINARY_REASON = re.compile(
    "None|Priority|Resources|Nodes required for job are DOWN.*|BeginTime|Dependency|"
    "Prolog|Cleaning|SchedDefer|FedJobLock"
)
ANSWER_SECONDS = 120
LONGEST_PAUSE = 30  # seconds between two questions to Slurm


class NoAnswer(InputError):
    """Slurm's controller is unreachable, or refused the request."""


@dataclass(frozen=True)
class SlurmJob:
    id: str
    state: str  # as Slurm names it, such as PENDING
    reason: str  # why it is pending
    seconds: int  # how long it has run
    comment: str

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED

    @property
    def is_held_back(self) -> bool:
        """Whether it waits for a reason that the user should hear of."""
        return self.state in WAITING and not ORDINARY_REASON.fullmatch(self.reason)


def ask(*command: str, seconds: float | None = None) -> list[str]:
    """The lines that one of Slurm's commands prints."""
    seconds = seconds or ANSWER_SECONDS
    environment = {key: value for key, value in os.environ.items() if not key.startswith(FILTERS)}
    try:
        return subprocess.run(
            command,
            capture_output=True,
            text=True,
            errors="replace",
            check=True,
            env=environment,
            timeout=seconds,
        ).stdout.splitlines()
    except FileNotFoundError:
        raise InputError(
            f"Slurm's {command[0]} is not on the PATH. Start the study on a login node, "
            "or run it here with `--cores N` in place of `--profile slurm`."
        ) from None
    except subprocess.CalledProcessError as error:
        raise NoAnswer(f"Slurm does not answer: {error.stderr.strip()}") from None
    except subprocess.TimeoutExpired:
        raise NoAnswer(f"Slurm's {command[0]} gave no answer in {seconds:g} s.") from None


def jobs_named(
    name: str, *flags: str, of_anyone: bool = False, seconds: float | None = None
) -> dict[str, SlurmJob]:
    """The jobs with this name in any partition, by id.

    Ended jobs are included until Slurm forgets them, after `MinJobAge`. With `of_anyone`, squeue
    fetches every job on the cluster, and not just the user's own.
    """
    query = ["--me"] * (not of_anyone) + [f"--name={name}", "--all", "--sibling", "--states=all"]
    lines = ask("squeue", *query, "--noheader", "--format=%i|%T|%r|%M|%k", *flags, seconds=seconds)
    rows = [line.split("|", 4) for line in lines if line.count("|") >= 4]
    jobs = [
        SlurmJob(id, state, reason, seconds_of(used) or 0, comment)
        for id, state, reason, used, comment in rows
    ]
    return {job.id: job for job in sorted(jobs, key=_liveliness)}


def _liveliness(job: SlurmJob) -> tuple[bool, ...]:
    """A sort key that puts a job's most active copy last.

    Each cluster of a federation lists its own copy of a job. REVOKED does not mean that the job has
    ended, but that another cluster has taken it.
    """
    return job.state != "REVOKED", not job.has_ended, job.state not in WAITING, not job.is_held_back


def pause_after(seconds_waited: float, shortest: float) -> float:
    """Seconds until the next poll. The longer we have waited, the less often we ask."""
    return max(shortest, min(seconds_waited / 5, LONGEST_PAUSE))


def seconds_of(duration: str) -> int | None:
    """Parse Slurm's `[days-][hours:]minutes:seconds`. Returns None for UNLIMITED and the like."""
    days, _, clock = duration.rpartition("-")
    parts = [*reversed(clock.split(":")), "0", "0"][:3] + [days or "0"]
    if not all(part.isdecimal() for part in parts):
        return None
    return sum(int(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=True))
