"""From a file of any kind to a table. The kind is told from the content, never from the name."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import IO, TypeAlias, cast

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from charset_normalizer import from_bytes

from pairflow.errors import InputError
from pairflow.notes import Notes
from pairflow.reading.grids import read_delimited, read_workbook
from pairflow.reading.limits import MAX_BYTES_AT_ONCE, MAX_CELL_CHARACTERS, MAX_ROWS, require_within
from pairflow.reading.nested import read_json
from pairflow.spelling import column_key, per_value

Table: TypeAlias = pd.DataFrame | Path | str

BLOCK = 2**20
OTHER_ENCODINGS = ["utf_16", "utf_32", "cp1252"]


def name_of(source: Table) -> str:
    return "the table" if isinstance(source, pd.DataFrame) else str(source)


def read_table(source: Table, known: Collection[str], notes: Notes) -> pd.DataFrame:
    """Cells of text files stay text. `known` holds keys of columns that the header may name."""
    if not isinstance(source, pd.DataFrame | Path | str):
        raise InputError(f"A table must be a DataFrame or a path, not a {type(source).__name__}.")
    try:
        table = (
            _from_frame(source) if isinstance(source, pd.DataFrame) else _read(source, known, notes)
        )
        table = table.set_axis([str(name).strip().lstrip("\ufeff") for name in table], axis=1)
        keys = table.columns.map(column_key)
        if keys.has_duplicates:
            twice = table.columns[keys.duplicated()][0]
            raise InputError(f"it has two columns named {twice!r}. Rename one.")
        if table.empty:
            raise InputError("it has no rows. Check that it is the whole export.")
        for _, column in table.select_dtypes("str").items():
            require_within(column.str.len().max(), MAX_CELL_CHARACTERS, "characters in a cell")
    except InputError as error:
        raise InputError(f"Cannot read {name_of(source)}: {error}") from None
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"Cannot read {name_of(source)}: {cause}. Check the path, and that the file is whole."
        ) from None
    return table


def stack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """By column name, as the first table to have a column spells it."""
    names: dict[str, str] = {}
    tables = [
        t.rename(columns=lambda name: names.setdefault(column_key(name), name)) for t in tables
    ]
    for name in names.values():
        holders = [table for table in tables if name in table]
        if len(holders) < len(tables) or len({str(table[name].dtype) for table in holders}) > 1:
            for table in holders:  # as text, since pandas would turn whole numbers into floats
                table[name] = per_value(table[name], str).astype("str")
    return pd.concat(tables, ignore_index=True)


def _from_frame(table: pd.DataFrame) -> pd.DataFrame:
    named_index = any(name and name not in table for name in table.index.names)
    return table.reset_index(drop=not named_index)


def _read(source: Path | str, known: Collection[str], notes: Notes) -> pd.DataFrame:
    path = Path(source).expanduser()
    with path.open("rb") as raw:
        if not raw.seekable():
            raise InputError("it is a pipe, and is read more than once. Save it as a file.")
        file = cast(
            IO[bytes], gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        )
        magic = file.read(4)
        file.seek(0)
        if magic == b"PAR1":
            require_within(pq.read_metadata(file).num_rows, MAX_ROWS, "rows")
            # Whole numbers beside nulls would otherwise become floats.
            types = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
            return _from_frame(pq.read_table(file).to_pandas(types_mapper=types.get))
        if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            if magic.startswith(b"PK"):
                size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
                require_within(size, MAX_BYTES_AT_ONCE, "bytes in a workbook")
                file.seek(0)
            table, sheet = read_workbook(file, known, notes)
            notes.remarks.append(f"{path.name}: read the sheet {sheet!r}.")
            return table

        encoding = _encoding(file)
        if encoding == "cp1252":
            notes.warnings.append(f"{path.name} is not UTF-8, and was read as Windows-1252.")
        text = io.TextIOWrapper(file, encoding, newline="")
        top = text.read(BLOCK)
        text.seek(0)
        if "\0" in top:
            raise InputError("it holds NUL bytes, so it is no text table. Save it as CSV in UTF-8.")
        if re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', top):
            notes.remarks.append(f"{path.name}: JSON in {encoding.removesuffix('-sig')}.")
            return read_json(text, notes)
        table, separator = read_delimited(text, known, notes)
        notes.remarks.append(
            f"{path.name}: {encoding.removesuffix('-sig')}, separated by {separator!r}."
        )
        return table


def _encoding(file: IO[bytes]) -> str:
    try:
        for _ in codecs.iterdecode(iter(lambda: file.read(BLOCK), b""), "utf-8"):
            pass
        return "utf-8-sig"
    except UnicodeDecodeError:
        file.seek(0)
        best = from_bytes(file.read(), cp_isolation=OTHER_ENCODINGS, threshold=1).best()
        if best is None:
            raise InputError("it is no text table. Save it as CSV in UTF-8.") from None
        return best.encoding
    finally:
        file.seek(0)
