"""What has to hold before jobs are sent to Slurm."""

import fcntl
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from pairflow.errors import InputError

POLL_SECONDS = 10


def _ask(*command: str) -> list[str]:
    try:
        return subprocess.run(
            command, capture_output=True, text=True, check=True
        ).stdout.splitlines()
    except FileNotFoundError:
        raise InputError(
            f"Slurm's {command[0]} is not on the PATH. Start the study on a login node, "
            "or run it here with `--cores N` in place of `--profile slurm`."
        ) from None
    except subprocess.CalledProcessError as error:
        raise InputError(f"Slurm does not answer: {error.stderr.strip()}") from None


def require_partitions(wanted: Mapping[str, str | None]) -> None:
    """`wanted` maps the name of a setting to its value: partitions, joined by commas."""
    known = sorted(set(_ask("sinfo", "--all", "--noheader", "--format=%R")))
    for setting, value in wanted.items():
        for partition in value.split(",") if value else ():
            if partition not in known:
                raise InputError(
                    f"slurm.{setting}: this cluster has no partition {partition!r}. "
                    f"Set it in config/config.yaml to one of: {', '.join(known)}."
                )


def claim(results: Path) -> IO[str]:
    """Be the only controller of `results` while the returned file stays open.

    Unlike Snakemake's lock, this one ends with its process, however that dies.
    """
    results.mkdir(parents=True, exist_ok=True)
    lock = (results / ".lock").open("w")
    try:
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise InputError(
            f"Another Snakemake is working on {results}. Wait for it, or stop it with Ctrl-C."
        ) from None
    except OSError:
        print(f"{results} cannot be locked: start this study once only.", file=sys.stderr)
    return lock


def _orphans(workdir: Path, study: str) -> list[str]:
    # The executor plugin comments each job with its rule and its wildcards.
    comments = tuple(f"rule_{rule}_wildcards_{study}_" for rule in ("train", "fit"))
    rows = (
        line.split("|", 2) for line in _ask("squeue", "--me", "--noheader", "--format=%i|%k|%Z")
    )
    return [row[0] for row in rows if row[1].startswith(comments) and Path(row[-1]) == workdir]


def wait_for_orphans(workdir: Path, study: str) -> bool:
    """Let the jobs of a controller that was killed end, and say whether there were any."""
    if not (jobs := _orphans(workdir, study)):
        return False
    print(
        f"{len(jobs)} jobs from an earlier start are still in the queue. Waiting for them, so that "
        f"no run is done twice. To end them instead: scancel {' '.join(jobs)}",
        file=sys.stderr,
    )
    while _orphans(workdir, study):
        time.sleep(POLL_SECONDS)
    return True
