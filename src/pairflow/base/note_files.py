"""The small JSON files in which pairflow keeps notes for itself."""

from pathlib import Path
from typing import Any

from pairflow.base.files import read_json

NOTE_NAME = "[0-9a-f]" * 16 + ".json"  # a glob for the notes that are named by a hash


def read_note(path: Path) -> dict[str, Any] | None:
    """A note's content, or None if it is missing or damaged, as after a purge or a full disk."""
    try:
        note = read_json(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return note if isinstance(note, dict) else None
