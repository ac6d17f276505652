"""Call one stage, as a rule's command asks.

The rule gives the paths. The order, which the planner wrote, holds all other arguments.
"""

import argparse
import logging
import re
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import validate_call

from pairflow.base.code_hashes import code_hash, covered_modules, templates_hash
from pairflow.base.disk import disk_fault
from pairflow.base.errors import CHANGED_MEANWHILE, MISTAKE, InputError
from pairflow.base.files import remove_folder, sha256
from pairflow.base.publishing import publish
from pairflow.base.revisions import encoder_revision
from pairflow.base.warm_start import Request
from pairflow.settings.options import Adjustment, Grouping, Weighting
from pairflow.settings.source import Source

FLAGS = [name for kind in (Source, Weighting, Adjustment, Grouping) for name in kind.model_fields]
VALUES_PER_FLAG: dict[Any, Any] = {int: None, Path: None, Path | None: "?", list[Path]: "*"}


def load(request: Request) -> None:
    """Import all the code that the job's key covers, and read it for its hash at the same time.

    So a server that outlives an edit still knows which code it holds.
    """
    for module in [*covered_modules(*request["order"]["modules"]), _module_of(request["stage"])]:
        import_module(module)


def run(request: Request) -> int:
    """Returns the exit status. A user's mistake ends in one message."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("pairflow").setLevel(logging.INFO)
    try:
        run_stage(request["stage"], request["flags"], request["order"])
    except InputError as error:
        print(f"{MISTAKE}{_with_keys_for_flags(str(error))}", file=sys.stderr)
        return 2
    except OSError as error:
        if not (fault := disk_fault(error)):
            raise
        print(f"{MISTAKE}{fault}", file=sys.stderr)
        return 1
    return 0


def _module_of(stage: str) -> str:
    return f"pairflow.stages.{stage}"


def run_stage(name: str, flags: Sequence[str], order: dict[str, Any]) -> None:
    stage = getattr(import_module(_module_of(name)), name)
    renders = "pairflow.reporting.rendering" in covered_modules(*order["modules"])
    if code_hash(*order["modules"]) != order["code_hash"] or (
        renders and templates_hash() != order["templates_hash"]
    ):
        raise InputError(CHANGED_MEANWHILE)
    # The job's key was computed for the planned paths, so the rule must pass those.
    if absent := [path for path in order["paths"] if path not in flags]:
        raise InputError(
            f"The rule did not pass {absent[0]} to {name}. If that was deleted, start again. "
            "In a module, change no rule's paths: set `results` in place of a `prefix`."
        )
    paths = _paths(stage, flags, order["arguments"])
    with _unchanged(order["given"], Path(paths["output"])):
        validate_call(stage)(**paths, **order["arguments"])
    if results := order["published_in"]:
        publish(name, Path(paths["output"]), Path(results))


@contextmanager
def _unchanged(given: dict[str, str], output: Path) -> Iterator[None]:
    """Let `output` stand only if the user's files were, all along, those that its key names."""
    before = {name: _last_changes(Path(name)) for name in given}
    for name, key in given.items():
        hashed = encoder_revision if Path(name).is_dir() else sha256
        if not before[name] or hashed(Path(name)) != key:
            raise InputError(f"{name} changed after the study was planned. Start it again.")
    yield
    if changed := [name for name in given if _last_changes(Path(name)) != before[name]]:
        remove_folder(output)
        raise InputError(f"{changed[0]} changed while it was read. Start the study again.")


def _last_changes(path: Path) -> dict[Path, int]:
    """Of a file, or of a folder's files. These times also show an edit that was put back."""
    files = path.glob("[!.]*") if path.is_dir() else [path]
    return {file: file.stat().st_mtime_ns for file in files if file.is_file()}


def _paths(
    stage: Callable[..., None], flags: Sequence[str], ordered: Collection[str]
) -> dict[str, Any]:
    """Each of the stage's parameters that the order leaves open is a flag: paths, or threads."""
    parser = argparse.ArgumentParser(stage.__name__, allow_abbrev=False)
    for name, kind in get_type_hints(stage).items():
        if name not in [*ordered, "return"]:
            parser.add_argument(f"--{name}", required=True, nargs=VALUES_PER_FLAG[kind])
    return vars(parser.parse_args(flags))


def _with_keys_for_flags(message: str) -> str:
    """The library's messages name the command line's flags; a study file has keys for them."""
    message = message.replace("--method weight", "`adjust: weight`")
    flags = "|".join(name.replace("_", "-") for name in FLAGS)
    # Users' values are quoted, and stay as they are.
    return re.sub(
        rf"(?<![\w'\"-])--({flags})\b", lambda flag: f"`{flag[1].replace('-', '_')}`", message
    )
