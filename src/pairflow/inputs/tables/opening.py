"""Open a file, and tell its kind from its content, never from its name."""

import codecs
import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO, cast

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.tables.limits import (
    MAX_BYTES_AT_ONCE,
    MAX_PARQUET_GROWTH,
    require_modest_growth,
    require_within,
)
from pairflow.inputs.tables.unpacked_sizes import parquet_sizes, workbook_sizes
from pairflow.inputs.tables.unread_formats import (
    TELLING_LENGTH,
    WORD,
    refuse_json_below_text,
    refuse_unread_format,
)

BLOCK = 2**20
ENCODINGS = ["utf-8", "utf-32", "utf-16", "cp1252"]  # the middle two need a byte order mark
GZIP, PARQUET, OLD_OFFICE = b"\x1f\x8b", b"PAR1", b"\xd0\xcf\x11\xe0"
ZIP = (b"PK\x03\x04", b"PK\x05\x06")  # the second is an empty one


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
    if (path := path.expanduser()).is_dir():
        names = some(sorted(entry.name for entry in path.iterdir())) or "nothing"
        raise InputError(f"it is a folder, which holds {names}. Name a file.")
    with path.open("rb") as raw:
        if not raw.seekable():
            raise InputError("it is a pipe, and is read more than once. Save it as a file.")
        try:
            yield _by_kind(_unpacked(raw, path.name, notes), path, notes)
        except MemoryError:
            raise InputError("it does not fit in memory. Split or shorten it.") from None


def _head(file: BinaryIO) -> bytes:
    file.seek(0)
    head = file.read(TELLING_LENGTH)
    file.seek(0)
    return head


def _unpacked(file: BinaryIO, name: str, notes: Notes) -> BinaryIO:
    """What a gzip or a ZIP of one file holds. Any other file is returned as it is."""
    if _head(file).startswith(GZIP):
        return cast(BinaryIO, gzip.GzipFile(fileobj=file))
    if not _head(file).startswith(ZIP) or _is_workbook(archive := zipfile.ZipFile(file)):
        return file
    members = _files_in(archive)
    if len(members) != 1 or not _is_plainly_packed(members[0]):
        raise _not_a_table(archive)
    notes.remarks.append(f"{name}: read its one file, {members[0].filename!r}.")
    return cast(BinaryIO, archive.open(members[0]))


def _files_in(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Without folders, and the hidden files that macOS adds."""
    return [
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]


def _is_plainly_packed(member: zipfile.ZipInfo) -> bool:
    is_encrypted = member.flag_bits & 1
    return not is_encrypted and member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    parts = r"(?i)/?xl[/\\]workbook\.(xml|bin)|content\.xml"  # Excel's, and OpenDocument's
    return any(re.fullmatch(parts, name) for name in archive.namelist()) and all(
        map(_is_plainly_packed, archive.infolist())
    )


def _not_a_table(archive: zipfile.ZipFile) -> InputError:
    if "word/document.xml" in archive.namelist():
        return InputError(f"it is {WORD}")
    names = some((member.filename for member in _files_in(archive)), 10) or "nothing"
    return InputError(f"it is a ZIP archive of {names}. Unpack it, and name the table.")


def _by_kind(file: BinaryIO, path: Path, notes: Notes) -> Parquet | Workbook | Json | Delimited:
    head, packed = _head(file), path.stat().st_size
    if not head.startswith((PARQUET, OLD_OFFICE, *ZIP)):
        refuse_unread_format(head.decode("latin-1"))
        return _as_text(file, _encoding(file, packed), path.name, notes)
    require_modest_growth(file.seek(0, io.SEEK_END), packed)
    if head.startswith(PARQUET):
        for size in accumulate(parquet_sizes(file)):
            require_modest_growth(size, packed, MAX_PARQUET_GROWTH)
    elif head.startswith(ZIP):
        _check_workbook(zipfile.ZipFile(file), packed)
    elif _is_old_word(file):
        raise InputError(f"it is {WORD}")
    file.seek(0)
    return Parquet(file) if head.startswith(PARQUET) else Workbook(file, path.name)


def _check_workbook(archive: zipfile.ZipFile, packed: int) -> None:
    if not _is_workbook(archive):
        raise _not_a_table(archive)
    declared = sum(member.file_size for member in archive.infolist())
    require_within(declared, MAX_BYTES_AT_ONCE, "bytes in a workbook")
    for size in accumulate(workbook_sizes(archive)):
        require_modest_growth(size, packed)


def _is_old_word(file: BinaryIO) -> bool:
    """.doc and .xls share a container, which names its streams in UTF-16."""
    file.seek(0)
    content = file.read()
    word, excel = (name.encode("utf-16-le") in content for name in ("WordDocument", "Workbook"))
    return word and not excel


def _encoding(file: BinaryIO, packed: int) -> str:
    """The first that decodes the whole file, of which only a block is held at a time."""
    for encoding in ENCODINGS:
        file.seek(0)
        with suppress(UnicodeError):
            for _ in codecs.iterdecode(iter(lambda: file.read(BLOCK), b""), encoding):
                require_modest_growth(file.tell(), packed)
            return encoding
    raise InputError("it is no text table. Save it as CSV in UTF-8.")


def _as_text(file: BinaryIO, encoding: str, name: str, notes: Notes) -> Json | Delimited:
    file.seek(0)
    text = io.TextIOWrapper(file, encoding.replace("utf-8", "utf-8-sig"), newline="")
    top = text.read(BLOCK)
    text.seek(0)
    refuse_unread_format(top)
    if "\0" in top:
        raise InputError("it holds NUL bytes, so it is no text table. Save it as CSV in UTF-8.")
    if encoding == "cp1252":
        notes.warnings.append(f"{name} is not UTF-8, and was read as Windows-1252.")
    if re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', top):
        return Json(text, f"{name}: {encoding}")
    refuse_json_below_text(top)
    return Delimited(text, f"{name}: {encoding}")
