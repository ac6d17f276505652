"""Open a file, and tell its kind from its content, never from its name."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO, cast

from charset_normalizer import from_fp

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.formats.limits import MAX_BYTES_AT_ONCE, require_within

BLOCK = 2**20
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


class Parquet(NamedTuple):
    content: BinaryIO


class Workbook(NamedTuple):
    content: BinaryIO
    about: str  # how a remark names the file


class Json(NamedTuple):
    content: TextIO
    about: str


class Delimited(NamedTuple):
    content: TextIO
    about: str


@contextmanager
def opened(path: Path, notes: Notes) -> Iterator[Parquet | Workbook | Json | Delimited]:
    with path.expanduser().open("rb") as raw:
        if not raw.seekable():
            raise InputError("it is a pipe, and is read more than once. Save it as a file.")
        file = cast(BinaryIO, gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw)
        magic = file.read(4)
        file.seek(0)
        if magic == b"PAR1":
            yield Parquet(file)
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            if magic.startswith(b"PK"):
                size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
                require_within(size, MAX_BYTES_AT_ONCE, "bytes in a workbook")
                file.seek(0)
            yield Workbook(file, path.name)
        else:
            yield _as_text(file, notes, path.name)


def _as_text(file: BinaryIO, notes: Notes, name: str) -> Json | Delimited:
    encoding = _encoding(file)
    file.seek(0)
    if encoding == "cp1252":
        notes.warnings.append(f"{name} is not UTF-8, and was read as Windows-1252.")
    text = io.TextIOWrapper(file, encoding.replace("utf_8", "utf_8_sig"), newline="")
    top = text.read(BLOCK)
    text.seek(0)
    if "\0" in top:
        raise InputError("it holds NUL bytes, so it is no text table. Save it as CSV in UTF-8.")
    about = f"{name}: {encoding.replace('_', '-')}"
    is_json = re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', top)
    return Json(text, about) if is_json else Delimited(text, about)


def _encoding(file: BinaryIO) -> str:
    # `chunk_size=0` turns the heuristics off, so the first encoding that decodes all bytes wins.
    # The heuristics can mistake UTF-8 with many symbols for Windows-1252.
    matches = from_fp(
        file, steps=1, chunk_size=0, cp_isolation=ENCODINGS, preemptive_behaviour=False
    )
    if (best := matches.best()) is None:
        raise InputError("it is no text table. Save it as CSV in UTF-8.")
    return best.encoding
