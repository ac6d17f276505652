"""Several runs of one model in one job."""

import errno
import gc
import logging
import sys
from pathlib import Path
from typing import Any

from pairflow.base.errors import InputError
from pairflow.settings.study import RunName
from pairflow.stages.train import train

log = logging.getLogger(__name__)


def fit(
    output: Path,
    examples: Path,
    encoder: Path | None,
    runs: dict[Path, tuple[RunName, dict[str, Any]]],
    device: str,
) -> None:
    """Train each of `runs` whose folder is missing, then create `output` as a done marker.

    A run that fails stops no other. The job then ends with an error that names it.
    """
    mistakes: dict[str, list[str]] = {}
    crashes: dict[str, list[str]] = {}
    for folder, (name, arguments) in runs.items():
        if folder.exists():
            continue
        log.info("starting %s", folder)
        try:
            train(folder, examples, encoder, **arguments | {"device": device})
        except InputError as error:
            mistakes.setdefault(str(error), []).append(_in_words(name))
        except Exception as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            log.exception("failed %s", folder)
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            crashes.setdefault(cause, []).append(_in_words(name))
        _free_memory()
    causes = [
        f"{cause} (In the run{'s' * (len(names) > 1)} on {'; '.join(names)}.)"
        for cause, names in (crashes | mistakes).items()
    ]
    if causes:  # a crash may pass on another try, so it must not be taken for a mistake
        raise (RuntimeError if crashes else InputError)(" ".join(causes))
    output.mkdir(parents=True, exist_ok=True)


def _in_words(name: RunName) -> str:
    dataset, replicate, seed = name
    words = f"dataset {dataset!r}" + f", replicate {replicate}" * (replicate > 1)
    return words if seed is None else f"{words}, seed {seed}"


def _free_memory() -> None:
    """A network lies in cycles of references, and would stay on the GPU beside the next one."""
    if torch := sys.modules.get("torch"):
        gc.collect()
        torch.cuda.empty_cache()
