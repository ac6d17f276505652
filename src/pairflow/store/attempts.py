"""Notes on the jobs that have started and have not succeeded.

They let another process see what is under way, and what failed and why. No result depends on them.
The executor writes the notes of the jobs that it sends to Slurm, and every other job its own.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from pairflow.base.files import hash_text, whole_file
from pairflow.base.note_files import NOTE_NAME, read_note

FOLDER = ".attempts"


@dataclass(frozen=True)
class Attempt:
    """Its paths are relative to the study's results, which may be moved."""

    stage: str  # as its rule is named
    output: str
    log: str
    started: float  # in seconds since 1970: when the job began, or was sent to Slurm
    slurm_name: str | None = None  # that all of one controller's jobs share; None for a local job
    slurm_job: str | None = None  # None until Slurm has taken it
    slurm_log: str | None = None  # absolute
    failure: str | None = None  # the cause, once no retry follows
    runs: Sequence[str] = ()  # the outputs of a batch's runs


def record(results: Path, attempt: Attempt) -> None:
    """A full disk is no error here, since the job itself will report it."""
    with suppress(OSError), whole_file(_note(results, attempt.output)) as scratch:
        scratch.write_text(json.dumps(asdict(attempt)), encoding="utf-8")


def forget(results: Path, output: str) -> None:
    _note(results, output).unlink(missing_ok=True)


def attempts(results: Path) -> dict[Path, Attempt]:
    """By the job's output. One with no failure may be that of a controller that was killed."""
    notes = filter(None, map(read_note, (results / FOLDER).glob(NOTE_NAME)))
    return {results / note["output"]: Attempt(**note) for note in notes}


def _note(results: Path, output: str) -> Path:
    return results / FOLDER / f"{hash_text(output)}.json"
