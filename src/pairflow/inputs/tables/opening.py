"""Open a file, and tell its kind from its content, never from its name."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO, Literal, NamedTuple, cast

import charset_normalizer
import pyarrow.parquet as pq

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.tables.limits import FREELY_UNPACKED_BYTES, MAX_GROWTH

USUAL_ENCODING = "utf-8"  # a CSV or JSON file in this encoding needs no remark
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # the middle two need a byte order mark
GZIP, PARQUET, OLD_OFFICE = b"\x1f\x8b", b"PAR1", b"\xd0\xcf\x11\xe0"
ZIP = (b"PK\x03\x04", b"PK\x05\x06")  # the second is an empty one
CHARACTERS_LOOKED_AT = 2**20
FORMATS = (
    "pairflow reads CSV, TSV, JSON, JSON Lines, Excel and Parquet, also gzipped or alone in a ZIP. "
    "Save the table as one of those, with any text in UTF-8."
)


class File(NamedTuple):
    kind: Literal["parquet", "workbook", "json", "delimited"]
    content: IO[Any]  # bytes for the first two kinds, and text for the others
    about: str  # how a remark names the file


@contextmanager
def opened(path: Path, notes: Notes) -> Iterator[File]:
    if (path := path.expanduser()).is_dir():
        names = some(sorted(entry.name for entry in path.iterdir())) or "nothing"
        raise InputError(f"it is a folder, which holds {names}. Name a file.")
    with path.open("rb") as raw:
        if not raw.seekable():
            raise InputError("it is a pipe, and is read more than once. Save it as a file.")
        try:
            file = _unpacked(raw, path.name, notes)
            _require_modest_growth(file, path.stat().st_size)
            yield _by_kind(file, path.name, notes)
        except MemoryError:
            raise InputError("it does not fit in memory. Split or shorten it.") from None


def _head(file: BinaryIO) -> bytes:
    """The bytes that tell a format. This rewinds the file."""
    file.seek(0)
    head = file.read(4)
    file.seek(0)
    return head


def _unpacked(file: BinaryIO, name: str, notes: Notes) -> BinaryIO:
    """What a gzip or a ZIP of one file holds. Any other file is returned as it is."""
    if _head(file).startswith(GZIP):
        return cast(BinaryIO, gzip.GzipFile(fileobj=file))
    if _head(file) not in ZIP or _is_workbook(archive := zipfile.ZipFile(file)):
        return file
    members = [  # macOS adds hidden files
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    if len(members) != 1 or not _is_plainly_packed(members[0]):
        names = some((member.filename for member in members), 10) or "nothing"
        raise InputError(f"it is a ZIP archive of {names}. {FORMATS}")
    notes.remarks.append(f"{name}: read its one file, {members[0].filename!r}.")
    return cast(BinaryIO, archive.open(members[0]))


def _is_plainly_packed(member: zipfile.ZipInfo) -> bool:
    is_encrypted = member.flag_bits & 1
    return not is_encrypted and member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    parts = r"(?i)/?xl[/\\]workbook\.(xml|bin)|content\.xml"  # Excel's, and OpenDocument's
    return any(re.fullmatch(parts, name) for name in archive.namelist())


def _require_modest_growth(file: BinaryIO, packed: int) -> None:
    """Refuse a small file that would fill the memory, before any of it is held."""
    size = file.seek(0, io.SEEK_END)
    if _head(file) in ZIP:  # a workbook is an archive of its own
        size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
    elif _head(file) == PARQUET:
        parquet = pq.read_metadata(file)
        size = sum(parquet.row_group(n).total_byte_size for n in range(parquet.num_row_groups))
    if size > max(FREELY_UNPACKED_BYTES, MAX_GROWTH * packed):
        raise InputError(
            f"it unpacks to more than {FREELY_UNPACKED_BYTES // 2**20} MiB and {MAX_GROWTH} times "
            "its size, which is past the limit. If it is meant to be so large, give it as plain "
            "CSV or JSON Lines."
        )


def _by_kind(file: BinaryIO, name: str, notes: Notes) -> File:
    if (head := _head(file)) == PARQUET:
        return File("parquet", file, name)
    if head in (OLD_OFFICE, *ZIP):
        return File("workbook", file, name)
    encoding = _encoding(file)
    file.seek(0)
    text = io.TextIOWrapper(file, encoding.replace("utf-8", "utf-8-sig"), newline="")
    top = text.read(CHARACTERS_LOOKED_AT)
    text.seek(0)
    if "\0" in top:
        raise InputError(f"it is no text table. {FORMATS}")
    if encoding == "cp1252":
        notes.warnings.append(f"{name} is not UTF-8, and was read as Windows-1252.")
    is_json = re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', top)
    return File("json" if is_json else "delimited", text, f"{name}: {encoding}")


def _encoding(file: BinaryIO) -> str:
    # With samples of no length, only the bytes decide. The library would otherwise judge how
    # natural the text looks, and take odd but valid UTF-8 for Windows-1252.
    match = charset_normalizer.from_fp(
        file, steps=1, chunk_size=0, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(f"it is no text table. {FORMATS}")
    return match.encoding.replace("_", "-")
