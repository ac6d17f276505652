"""Make sure that no controller or job is working on a study's results."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pairflow.base.errors import InputError
from pairflow.cluster.queue import NoAnswer
from pairflow.cluster.slurm import jobs_left, noted_job_name
from pairflow.operating.activity import local_processes
from pairflow.store.attempts import FOLDER, attempts
from pairflow.store.lock import claim


@contextmanager
def while_idle(results: Path) -> Iterator[None]:
    """Lock the results for the block. Raises an error if a killed controller left jobs running."""
    with claim(results):
        notes = [note for note in attempts(results).values() if not note.failure]
        names = {note.slurm_name for note in notes if note.slurm_name}
        expects_jobs = bool(names)
        if noted := noted_job_name(results):
            names.add(noted)
        for name in sorted(names):
            _require_ended(name, expects_jobs, results)
        if ids := local_processes(results, notes).values():
            raise InputError(
                f"Jobs of this study still run on this machine: {len(ids):,}. Nothing was deleted. "
                f"Wait for them, or end them with: kill {' '.join(sorted(ids))}"
            )
        yield


def _require_ended(name: str, expects_jobs: bool, results: Path) -> None:
    try:
        left = jobs_left(name, results)
    except NoAnswer as error:
        raise InputError(
            f"Jobs of this study may be at work, so nothing was deleted. Try again later. {error}"
        ) from None
    except InputError:  # no Slurm here: the results may have been copied from a cluster
        if expects_jobs:
            raise InputError(
                "Jobs of this study may be at work on Slurm, whose squeue is not on the PATH, so "
                "nothing was deleted. Clean on a login node. If no job is left, or these results "
                f"are a copy, delete {results / FOLDER} first."
            ) from None
        return
    if left:
        raise InputError(
            f"Jobs of this study are still in Slurm's queue: {left:,}. Nothing was deleted. "
            f"Wait for them, or end them with: scancel --name={name}"
        )
