"""What has to hold before jobs are sent to Slurm."""

import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from pairflow.base.errors import InputError
from pairflow.base.files import whole_file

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
                    "Set it, in config/config.yaml or a --configfile, to one of: "
                    f"{', '.join(known)}."
                )


def take_over(results: Path, job_name: str) -> bool:
    """Wait for the previous controller's jobs to end, then record this controller's job name.

    Returns whether any were still queued, as happens when that controller was killed.
    """
    note = results / ".slurm-job-name"
    earlier = note.read_text() if note.exists() else job_name
    squeue = ["squeue", "--all", "--noheader", "--format=%i", f"--name={earlier}"]
    if orphans := _ask(*squeue):
        print(
            f"{len(orphans)} jobs from an earlier start are still in the queue. Waiting for them, "
            f"so that no run is done twice. To end them instead: scancel --name={earlier}",
            file=sys.stderr,
        )
        while _ask(*squeue):
            time.sleep(POLL_SECONDS)
    with whole_file(note) as scratch:
        scratch.write_text(job_name)
    return bool(orphans)
