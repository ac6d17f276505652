"""Files and folders that appear whole or not at all."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = _hidden(path)
    try:
        yield scratch
        for written in [scratch, *scratch.rglob("*")]:
            _flush(written)
        if path.is_dir():
            remove_folder(path)
        scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    with whole_file(path) as scratch:
        scratch.mkdir()
        yield scratch


def whole_files(folder: Path, files: Mapping[str, bytes], replacing: Iterable[str]) -> None:
    """Write files that belong together. The old ones are removed once the new are written."""
    with ExitStack() as stack:
        for name, content in reversed(list(files.items())):  # so the last one appears last
            stack.enter_context(whole_file(folder / name)).write_bytes(content)
        for name in reversed(list(replacing)):
            (folder / name).unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Like `whole_folder`, for a job that also writes files under names that carry no key.

    Removes the job's earlier folders first, or they would mark overwritten files as up to date.
    """
    remove_folder(path.parent)
    with whole_folder(path) as scratch:
        yield scratch


def remove_folder(path: Path) -> None:
    """Rename it first, so that a kill cannot leave a half-deleted folder under its name."""
    if path.exists():
        shutil.rmtree(path.rename(_hidden(path)))


def _hidden(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex[:8]}.unfinished{path.suffix}")


def _flush(path: Path) -> None:
    # A rename can reach the disk before the data does, and nodes do lose power.
    if path.is_file():
        with path.open("rb") as file:
            os.fsync(file.fileno())


def write_json(path: Path, content: Any) -> None:
    with whole_file(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
