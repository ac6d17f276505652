"""Call one stage, as a rule's command asks.

The rule passes the marker files of the inputs and of the output as flags. All other arguments are
in the order, a dict that the planner wrote for this job.
"""

import argparse
import logging
import os
import sys
import time
import traceback
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import validate_call

from pairflow.base.code_hashes import code_hash, covered_modules, templates_hash
from pairflow.base.disk import disk_fault
from pairflow.base.errors import CHANGED_MEANWHILE, MISTAKE, InputError
from pairflow.base.files import remove_folder, sha256
from pairflow.base.revisions import encoder_revision
from pairflow.base.warm_start import Request
from pairflow.cluster import node
from pairflow.cluster.failures import diagnose, tail
from pairflow.settings.wording import for_study
from pairflow.store import attempts
from pairflow.store.layout import write_marker
from pairflow.store.publishing import publish
from pairflow.store.set_aside import making_way
from pairflow.store.written import is_whole

VALUES_PER_FLAG: dict[Any, Any] = {int: None, Path: None, Path | None: "?", list[Path]: "*"}


class _InAStudysWords(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return for_study(super().format(record))


def load(request: Request) -> None:
    """Import all the code that the job's key covers, and hash it at the same moment.

    If the files are edited while the server runs, the hash still describes the code it imported.
    """
    for module in [*covered_modules(*request["order"]["modules"]), _module_of(request["stage"])]:
        import_module(module)


def run(request: Request) -> int:
    """Returns the exit status. The job's note tells `status` that it runs, or why it failed."""
    handler = logging.StreamHandler()
    handler.setFormatter(_InAStudysWords("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("pairflow").setLevel(logging.INFO)
    order, log = request["order"], Path(request["log"])
    results, attempt = Path(order["results"]), _attempt(order, log)
    keeps_its_note = node.FOLLOWED_VARIABLE not in os.environ
    if keeps_its_note:
        attempts.record(results, attempt)
    status = _exit_status(request)
    if not status:
        attempts.forget(results, attempt.output)
    elif keeps_its_note:
        attempts.record(results, replace(attempt, failure=diagnose(tail(log), None).cause))
    return status


def _attempt(order: dict[str, Any], log: Path) -> attempts.Attempt:
    def within_results(path: str | Path) -> str:
        return os.path.relpath(path, order["results"])

    slurm = os.environ if node.is_on_a_node() else {}
    return attempts.Attempt(
        order["rule"],
        within_results(order["output"]),
        within_results(log),
        time.time(),
        slurm.get("SLURM_JOB_NAME"),
        slurm.get("SLURM_JOB_ID"),
        runs=list(map(within_results, order["made_once"] or ())),
    )


def _exit_status(request: Request) -> int:
    """Run the stage. A user's mistake is printed as one message, with no traceback."""
    try:
        run_stage(request["stage"], request["flags"], request["order"])
    except InputError as error:
        print(f"{MISTAKE}{for_study(str(error), request['order']['given'])}", file=sys.stderr)
        return 2
    except Exception as error:
        fault = disk_fault(error)
        print(f"{MISTAKE}{fault}" if fault else traceback.format_exc(), file=sys.stderr)
        return 1
    return 0


def _module_of(stage: str) -> str:
    return f"pairflow.stages.{stage}"


def run_stage(name: str, flags: Sequence[str], order: dict[str, Any]) -> None:
    stage = getattr(import_module(_module_of(name)), name)
    results, output, arguments = Path(order["results"]), Path(order["output"]), order["arguments"]
    marker, inputs = _parse(stage, flags, arguments)
    # The job's key was computed for the planned paths, so the rule must pass those.
    absent = [path for path in order["inputs"] if path not in flags]
    if absent or not marker.is_relative_to(results):
        raise InputError(
            f"The rule did not pass {[*absent, output][0]} to {name}. In a module, change no "
            "rule's paths: set `results` in place of a `prefix`."
        )
    if "device" in arguments:
        arguments = arguments | {"device": node.device_for(arguments["device"])}
    if due := _due(output, order["made_once"]):
        _require_planned_code(order)
        with making_way(due, results):
            with _unchanged(order["given"], output):
                validate_call(stage)(**inputs, **arguments)
            if order["publishes"]:  # now, so that the user's own files, set aside, are not copied
                publish(name, output, results)
    write_marker(marker)


def _due(output: Path, made_once: dict[str, list[str]] | None) -> list[Path]:
    """The folders to make. A whole run or download is spared, whatever Snakemake was told."""
    if made_once is None:
        return [output]
    return [Path(name) for name, vital in made_once.items() if not is_whole(Path(name), vital)]


def _require_planned_code(order: dict[str, Any]) -> None:
    renders = "pairflow.reporting.rendering" in covered_modules(*order["modules"])
    if code_hash(*order["modules"]) != order["code_hash"] or (
        renders and templates_hash() != order["templates_hash"]
    ):
        raise InputError(CHANGED_MEANWHILE)


@contextmanager
def _unchanged(given: dict[str, str], output: Path) -> Iterator[None]:
    """Refuse, and remove `output`, if a user's file changed between planning and the job's end."""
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
    """When a file, or each file of a folder, was last written. This shows an undone edit too."""
    files = path.glob("[!.]*") if path.is_dir() else [path]
    return {file: file.stat().st_mtime_ns for file in files if file.is_file()}


def _parse(
    stage: Callable[..., None], flags: Sequence[str], ordered: Collection[str]
) -> tuple[Path, dict[str, Any]]:
    """The output's marker, and each parameter that the order leaves open: inputs, or threads."""
    parser = argparse.ArgumentParser(stage.__name__, allow_abbrev=False)
    parser.add_argument("--output", required=True, type=Path)
    for name, kind in get_type_hints(stage).items():
        if name not in [*ordered, "return"]:
            convert = int if kind is int else os.path.dirname  # a marker lies in its result
            parser.add_argument(
                f"--{name}", required=True, nargs=VALUES_PER_FLAG[kind], type=convert
            )
    parsed = vars(parser.parse_args(flags))
    return parsed.pop("output"), parsed
