"""Ask Slurm about its jobs."""

import os
import subprocess
from dataclasses import dataclass

from pairflow.base.errors import InputError

# A user's defaults for these would hide jobs or partitions, or spare them from being cancelled.
FILTERS = ("SQUEUE_", "SINFO_", "SCANCEL_")
ENDED = {
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE"),
    *("PREEMPTED", "NODE_FAIL", "BOOT_FAIL", "REVOKED"),
}
ANSWER_SECONDS = 120


class NoAnswer(InputError):
    """Slurm's controller is away, or refused the question."""


@dataclass(frozen=True)
class SlurmJob:
    id: str
    state: str  # as Slurm names it, such as PENDING
    reason: str  # why it is pending
    seconds: int  # that it has run
    comment: str

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED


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


def jobs_named(name: str, *flags: str, seconds: float | None = None) -> dict[str, SlurmJob]:
    """By id, in any partition. Ended jobs are there until Slurm forgets them, after `MinJobAge`."""
    query = ["--all", "--states=all", "--noheader", "--format=%i|%T|%r|%M|%k", f"--name={name}"]
    lines = ask("squeue", *query, *flags, seconds=seconds)
    rows = [line.split("|", 4) for line in lines if line.count("|") >= 4]
    return {
        id: SlurmJob(id, state, reason, seconds_of(used) or 0, comment)
        for id, state, reason, used, comment in rows
    }


def seconds_of(duration: str) -> int | None:
    """Of `[days-][hours:]minutes:seconds`, as Slurm prints times. None for UNLIMITED and such."""
    days, _, clock = duration.rpartition("-")
    parts = [*reversed(clock.split(":")), "0", "0"][:3] + [days or "0"]
    if not all(part.isdecimal() for part in parts):
        return None
    return sum(int(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=True))
