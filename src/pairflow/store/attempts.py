"""Notes on the jobs that have started and have not succeeded.

They let another process see what is running, and what failed and why. No result depends on them.
The executor writes the notes for jobs that it sends to Slurm. Other jobs write their own.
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
    """One attempt at a job. Paths are relative to the study's results, since those may be moved."""

    stage: str  # the name of its rule
    output: str
    log: str
    started: float  # in seconds since 1970: when the job began, or was sent to Slurm
    slurm_name: str | None = None  # the name shared by one controller's jobs; None if local
    slurm_job: str | None = None  # the job's id; None until Slurm has accepted it
    slurm_log: str | None = None  # an absolute path
    failure: str | None = None  # the cause, set once there will be no more retries
    runs: Sequence[str] = ()  # the outputs of a batch's runs


def record(results: Path, attempt: Attempt) -> None:
    """Write the attempt's note.

    A full disk is ignored here, since the job itself will report it.
    """
    with suppress(OSError), whole_file(_note(results, attempt.output)) as scratch:
        scratch.write_text(json.dumps(asdict(attempt)), encoding="utf-8")


def forget(results: Path, output: str) -> None:
    _note(results, output).unlink(missing_ok=True)


def attempts(results: Path) -> dict[Path, Attempt]:
    """The attempts, by their job's output.

    An attempt with no failure is not always running: its controller may have been killed.
    """
    notes = filter(None, map(read_note, (results / FOLDER).glob(NOTE_NAME)))
    return {results / note["output"]: Attempt(**note) for note in notes}


def _note(results: Path, output: str) -> Path:
    return results / FOLDER / f"{hash_text(output)}.json"
