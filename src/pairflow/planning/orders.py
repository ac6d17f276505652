"""The controller's orders to the jobs that it sends away.

Snakemake reads the workflow again on the node, perhaps hours later. A job that planned again
there would be lost to any edit of the study or its data, even one that leaves its own run alone.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pairflow.base.files import hash_text, read_json, write_json
from pairflow.base.note_files import NOTE_NAME
from pairflow.planning.job import Job
from pairflow.planning.resources import Workload
from pairflow.settings.recipes import RECIPES

FOLDER = ".orders"


@dataclass(frozen=True)
class Input:
    stage: str
    output: Path


@dataclass(frozen=True)
class SentJob:
    """As much of a `Job` as its rule asks for on the node."""

    output: Path
    needs: list[Input]
    workload: Workload  # a rough one: requests are worked out again there, to no effect
    content: dict[str, Any]

    def order(self) -> str:
        return json.dumps(self.content)


def send(results: Path, name: Sequence[str], job: Job) -> None:
    """`name` is the job's stage and its rule's wildcards."""
    note = {
        "output": str(job.output),
        "needs": [(need.stage, str(need.output)) for need in (*job.inputs, *job.unhashed_inputs)],
        "recipes": [recipe.model_dump(mode="json") for recipe, _ in job.workload[:1]],
        "order": json.loads(job.order()),
    }
    write_json(_note(results, name), note)


def received(results: Path, name: Sequence[str], device: str) -> SentJob | None:
    """Only the node knows that it is one, and so which `device` its runs must use."""
    if not (path := _note(results, name)).exists():
        return None
    note = read_json(path)
    if "device" in (arguments := note["order"]["arguments"]):
        arguments["device"] = device
    return SentJob(
        Path(note["output"]),
        [Input(stage, Path(output)) for stage, output in note["needs"]],
        [(RECIPES[recipe["kind"]](**recipe), {}) for recipe in note["recipes"]],
        note["order"],
    )


def discard(results: Path) -> None:
    with suppress(OSError):
        for note in list((results / FOLDER).glob(NOTE_NAME)):
            note.unlink()
        (results / FOLDER).rmdir()


def _note(results: Path, name: Sequence[str]) -> Path:
    return results / FOLDER / f"{hash_text('/'.join(name))}.json"
