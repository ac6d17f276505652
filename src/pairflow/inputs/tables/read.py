"""From a file of any kind to a table."""

import gc
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.places import errors_headed
from pairflow.inputs.tables.cells import column_key, per_value
from pairflow.inputs.tables.delimited import ROWS_AT_ONCE, Pieces, read_delimited, read_workbook
from pairflow.inputs.tables.habits import PLAIN, Habits
from pairflow.inputs.tables.headers import told_apart
from pairflow.inputs.tables.json_cells import is_structured
from pairflow.inputs.tables.json_records import read_json
from pairflow.inputs.tables.limits import MAX_CELL_CHARACTERS, MAX_COLUMNS, MAX_ROWS, require_within
from pairflow.inputs.tables.opening import USUAL_ENCODING, opened

Table: TypeAlias = pd.DataFrame | Path | str


def name_of(source: Table) -> str:
    return str(source) if isinstance(source, Path | str) else "the table"


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Parsed JSON has no cycles, and looking for them takes a third of the time to read it."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_collecting()
def read_table(
    source: Table, known: Collection[str], notes: Notes, habits: Habits = PLAIN
) -> pd.DataFrame:
    """Cells of text files stay text. `known` holds keys of columns that the header may name."""
    pieces, rows = [], 0
    for piece in read_pieces(source, known, notes, habits):
        pieces.append(piece)
        with reading(source):
            require_within(rows := rows + len(piece), MAX_ROWS, "rows")
    table = pd.concat(pieces, ignore_index=True)
    lacking = set(table).difference(set.intersection(*map(set, pieces)))
    table = table.fillna(dict.fromkeys(lacking, ""))
    return table.set_axis(told_apart(list(table), notes), axis=1)


def read_pieces(
    source: Table, known: Collection[str], notes: Notes, habits: Habits = PLAIN
) -> Pieces:
    """Like `read_table`, but some thousands of rows at a time."""
    if not isinstance(source, pd.DataFrame | Path | str):
        raise InputError(f"Give one table here, and not a {type(source).__name__}.")
    is_frame, any_rows = isinstance(source, pd.DataFrame), False
    with reading(source):
        for piece in [_from_frame(source)] if is_frame else _read(source, known, habits, notes):
            require_within(piece.shape[1], MAX_COLUMNS, "columns")
            names = [str(name).strip().lstrip("\ufeff") for name in piece]
            piece = piece.set_axis(told_apart(names, notes), axis=1)
            for _, column in piece.items():
                if column.dtype == "str":
                    _require_short(pa.array(column.array))
            if not piece.empty:
                any_rows = True
                yield piece
        if not any_rows:
            raise InputError("it has no rows. Check that it is the whole export.")


def _require_short(texts: pa.Array | pa.ChunkedArray) -> None:
    # Bytes are much quicker to count than characters, and are never fewer.
    if (pc.max(pc.binary_length(texts)).as_py() or 0) > MAX_CELL_CHARACTERS:
        longest = pc.max(pc.utf8_length(texts)).as_py()
        require_within(longest, MAX_CELL_CHARACTERS, "characters in a cell")


@contextmanager
def reading(source: Table) -> Iterator[None]:
    with errors_headed(f"Cannot read {name_of(source)}"):
        try:
            yield
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{cause}. Check the path, and that the file is whole.") from None


def stack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Stack tables by column name. Each column keeps its first spelling."""
    if len(tables) == 1:
        return tables[0].reset_index(drop=True)
    names: dict[str, str] = {}
    keys = [table.columns.map(column_key) for table in tables]
    shared = {key for of_table in keys for key in of_table[of_table.duplicated()]}  # Q1_1 and Q11

    def first_spelling(name: str) -> str:
        return names.setdefault(name if column_key(name) in shared else column_key(name), name)

    tables = [original.rename(columns=first_spelling) for original in tables]
    for name in names.values():
        holders = [table for table in tables if name in table]
        if len(holders) < len(tables) or len({str(table[name].dtype) for table in holders}) > 1:
            for table in holders:  # as text, since pandas would turn whole numbers into floats
                if not is_structured(table[name]):
                    table[name] = per_value(table[name], str).astype("str")
    return pd.concat(tables, ignore_index=True)


def _from_frame(table: pd.DataFrame) -> pd.DataFrame:
    named_index = any(name and name not in table for name in table.index.names)
    return table.reset_index(drop=not named_index)


def _read(source: Path | str, known: Collection[str], habits: Habits, notes: Notes) -> Pieces:
    with opened(Path(source), notes) as (kind, content, about):
        if kind == "parquet":
            yield from _from_parquet(content)
        elif kind == "workbook":
            yield from read_workbook(content, known, habits, notes, about)
        elif kind == "json":
            if not about.endswith(USUAL_ENCODING):
                notes.remarks.append(f"{about}, JSON.")
            yield from read_json(content, habits, notes)
        else:
            yield from read_delimited(content, known, habits, notes, about)


def from_arrow(table: pa.Table) -> pd.DataFrame:
    # Nulls would otherwise make whole numbers floats, and change a type from piece to piece.
    types = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    types |= {pa.int32(): pd.Int32Dtype(), pa.int16(): pd.Int16Dtype(), pa.int8(): pd.Int8Dtype()}
    types |= {pa.bool_(): pd.BooleanDtype(), pa.date32(): pd.ArrowDtype(pa.date32())}
    return table.to_pandas(
        types_mapper=types.get, integer_object_nulls=True, maps_as_pydicts="lossy"
    )


def _from_parquet(file: IO[bytes]) -> Pieces:
    parquet = pq.ParquetFile(file)
    require_within(parquet.metadata.num_rows, MAX_ROWS, "rows")
    indices = (parquet.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    # pandas stores an index that is a range as three numbers.
    ranges = [index for index in indices if isinstance(index, dict) and index["name"]]
    done = 0
    for batch in parquet.iter_batches(ROWS_AT_ONCE):
        piece = from_arrow(pa.Table.from_batches([batch]))
        for index in ranges:
            whole = pd.RangeIndex(index["start"], index["stop"], index["step"], name=index["name"])
            piece.index = whole[done : done + len(piece)]
        done += len(piece)
        yield _from_frame(piece)
