"""Files and folders that appear whole or not at all."""

import hashlib
import json
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

MANIFEST = ".written.json"  # `whole_folder` writes this list of the folder's files and sizes


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Write atomically: yield a scratch path, which replaces `path` if the block succeeds.

    A file that is replaced keeps its group and its permissions, and a link to it stays a link.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    earlier = path.stat() if path.is_file() else None
    path = path.resolve() if earlier else path
    scratch = _hidden(path)
    try:
        if earlier:
            scratch.touch(mode=0o600)  # so that others cannot read it while it is written
        yield scratch
        for written in [scratch, *scratch.rglob("*")]:
            _flush(written)
        if earlier:
            copy_access(earlier, scratch)
        if scratch.is_dir():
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
        sizes = {name: (scratch / name).stat().st_size for name in files_in(scratch)}
        (scratch / MANIFEST).write_text(json.dumps(sizes), encoding="utf-8")


def whole_files(folder: Path, files: Mapping[str, bytes], replacing: Iterable[str]) -> None:
    """Write files that belong together. Those in `replacing` are removed once all are written."""
    with ExitStack() as stack:
        for name, content in reversed(list(files.items())):  # so that they appear in order
            stack.enter_context(whole_file(folder / name)).write_bytes(content)
        for name in reversed(list(replacing)):
            if not (folder / name).is_symlink():
                (folder / name).unlink(missing_ok=True)


def files_in(folder: Path) -> list[str]:
    """The names of all files and links, at any depth. No link is followed."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def remove_folder(path: Path) -> None:
    """Rename the folder before deleting it, so a kill cannot leave half of it under its name."""
    if path.exists():
        shutil.rmtree(path.rename(_hidden(path)))


def copy_access(earlier: os.stat_result, path: Path) -> None:
    mode = stat.S_IMODE(earlier.st_mode)
    try:
        os.chown(path, -1, earlier.st_gid)
    except OSError:  # we are not in that group, so do not grant its rights to our own
        mode &= ~stat.S_IRWXG
    with suppress(OSError):  # some file systems have no permissions
        path.chmod(mode)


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
