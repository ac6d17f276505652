"""If a user's file is where pairflow has to write, it is moved aside and never deleted."""

import os
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from pairflow.base.files import remove_folder
from pairflow.store.written import users_files

FOLDER = "set-aside"


def set_aside(paths: Iterable[Path], results: Path) -> dict[Path, Path]:
    """Move `paths` into a dated folder, keeping their relative paths. Returns their new places."""
    folder = results / FOLDER / f"{time.strftime('%Y-%m-%d')}-{uuid.uuid4().hex[:6]}"
    moved = {path: folder / path.relative_to(results) for path in paths}
    for path, place in moved.items():
        _move(path, place)
    return moved


@contextmanager
def making_way(outputs: Iterable[Path], results: Path) -> Iterator[None]:
    """Remove keyed folders so that the block can remake them, then put the user's files back."""
    moved: dict[Path, Path] = {}
    try:
        for output in outputs:
            moved |= vacate(output, results)
        yield
    finally:
        put_back(moved, results)


def vacate(output: Path, results: Path) -> dict[Path, Path]:
    """Remove a keyed folder, after setting the user's files aside. Returns their new places."""
    is_folder = output.is_dir() and not output.is_symlink()
    users = users_files(output) if is_folder else [output] * os.path.lexists(output)
    moved = set_aside(users, results)
    remove_folder(output)
    return moved


def put_back(moved: Mapping[Path, Path], results: Path) -> None:
    """Move files back to where they were. A file stays aside if its old name is now taken."""
    for path, place in moved.items():
        with suppress(OSError):
            if not os.path.lexists(path):
                _move(place, path)
                remove_empty_parents(place, results)


def remove_empty_parents(path: Path, results: Path) -> None:
    with suppress(OSError):
        for parent in path.relative_to(results).parents[:-1]:
            (results / parent).rmdir()


def _move(path: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, place)
