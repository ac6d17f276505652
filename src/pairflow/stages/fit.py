"""Several runs of one model in one job."""

import gc
import logging
import sys
from pathlib import Path
from typing import Any

from pairflow.base.disk import disk_fault
from pairflow.base.errors import InputError
from pairflow.base.prose import listed
from pairflow.settings.study import RunName
from pairflow.stages.train import train

log = logging.getLogger(__name__)


def fit(
    examples: Path,
    encoder: Path | None,
    runs: dict[Path, tuple[RunName, dict[str, Any]]],
    device: str,
) -> None:
    """Train each of `runs` whose folder is missing.

    If a run fails, the others still go on. The job then ends with an error that names that run.
    """
    failed: dict[str, list[RunName]] = {}  # by cause
    has_crashed = False
    for folder, (name, arguments) in runs.items():
        if folder.exists():
            continue
        log.info("starting %s", folder)
        arguments["device"] = device
        try:
            train(folder, examples, encoder, **arguments)
        except InputError as error:
            log.error("failed %s: %s", folder, error)
            failed.setdefault(str(error), []).append(name)
        except Exception as error:
            if disk_fault(error):
                raise
            log.exception("failed %s", folder)
            first_line = str(error).strip().partition("\n")[0]
            failed.setdefault(f"{type(error).__name__}: {first_line}", []).append(name)
            has_crashed = True
        _free_memory()
    if failed:  # a crash may not recur on a retry, so do not report it as a user's mistake
        raise (RuntimeError if has_crashed else InputError)(
            " ".join(
                f"{_subject(names, len(runs))} failed: {cause.rstrip('.')}."
                for cause, names in failed.items()
            )
        )


def _subject(names: list[RunName], of_all: int) -> str:
    """Name the failed runs, unless all failed: the final report can then merge the jobs' errors."""
    if len(names) == of_all > 1:
        return "Every run of the job"
    return f"The run{'s' * (len(names) > 1)} on {listed(map(_in_words, names))}"


def _in_words(name: RunName) -> str:
    dataset, replicate, seed = name
    parts = [f"replicate {replicate}"] * (replicate > 1) + [f"seed {seed}"] * (seed is not None)
    return f"dataset {dataset!r}" + (f" ({', '.join(parts)})" if parts else "")


def _free_memory() -> None:
    """Collect the last network, whose reference cycles would keep it on the GPU beside the next."""
    if torch := sys.modules.get("torch"):
        gc.collect()
        torch.cuda.empty_cache()
