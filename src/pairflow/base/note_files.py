"""The small JSON files in which pairflow keeps notes for itself."""

from pathlib import Path
from typing import Any

from pairflow.base.files import read_json

NOTE_NAME = "[0-9a-f]" * 16 + ".json"  # as a glob: a note that is named by a hash


def read_note(path: Path) -> dict[str, Any] | None:
    """None if it is gone or damaged, as a purge, a full disk or a broken copy may leave it."""
    try:
        note = read_json(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return note if isinstance(note, dict) else None
