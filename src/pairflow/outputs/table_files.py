"""Write a table as CSV, JSON Lines or Parquet, a piece at a time."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from pairflow.base.errors import InputError
from pairflow.base.files import whole_file
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.data.arrays import Codes
from pairflow.inputs.tables.cells import as_text, per_value
from pairflow.inputs.tables.json_cells import (
    NESTED,
    JsonCell,
    is_structured,
    json_text,
    plain,
    restored,
)

SUFFIXES = [".csv", ".jsonl", ".parquet"]
ROWS_AT_ONCE = 100_000
NO_ONE_TYPE = (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError)
JSON_LINES = {
    "orient": "records",
    "lines": True,
    "force_ascii": False,
    "double_precision": 15,
    "date_format": "iso",
}
Pieces = Iterable[pd.DataFrame]
Storable = Callable[[pd.DataFrame], pd.DataFrame]  # converts a piece to types that Arrow can hold


def require_writable(path: Path, inputs: list[Path]) -> None:
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise InputError(f"--out {path} must be a file that ends in {', '.join(SUFFIXES)}.")
    if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
        raise InputError(f"--out {path} is one of the inputs. Choose another name.")


def write_pieces(path: Path, pieces: Pieces, like: pd.DataFrame, notes: Notes) -> int:
    """Returns the number of rows written. `like` has the pieces' columns and types."""
    suffix = path.suffix.lower()
    try:
        with whole_file(path) as scratch, scratch.open("wb") as file:
            if suffix == ".jsonl":
                written = 0
                for piece in pieces:
                    file.write(_json_lines(piece).encode())
                    written += len(piece)
                return written
            if suffix == ".csv":
                return _by_arrow(pyarrow.csv.CSVWriter, file, map(_for_csv, pieces), _for_csv(like))
            like, storable = _for_parquet(like, notes)
            return _by_arrow(pyarrow.parquet.ParquetWriter, file, map(storable, pieces), like)
    except UnicodeError:
        raise InputError(f"{path} cannot hold a column of bytes. Write .parquet.") from None
    except NO_ONE_TYPE as error:
        raise InputError(
            f"{path} cannot hold a column of mixed types ({error}). Write .jsonl."
        ) from None
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"Cannot write {path}: {cause}. Choose another --out.") from None


def _by_arrow(kind: type, file: BinaryIO, pieces: Pieces, like: pd.DataFrame) -> int:
    """Write the pieces with an Arrow writer, which encodes one piece while the next is made."""
    schema, written = pa.Schema.from_pandas(like, preserve_index=False).remove_metadata(), 0
    with kind(file, schema) as writer, ThreadPoolExecutor(1) as thread:
        writing = thread.submit(lambda: None)
        for piece in pieces:
            table = pa.Table.from_pandas(piece, schema, preserve_index=False, nthreads=1)
            writing.result()
            writing = thread.submit(writer.write_table, table)
            written += len(piece)
        writing.result()
    return written


def _json_lines(rows: pd.DataFrame) -> str:
    rows, from_json = restored(rows)
    if not from_json and not any(is_structured(rows[name]) for name in rows):
        return str(rows.to_json(**JSON_LINES))  # much faster, but it would round nested floats
    columns = [rows[name] if name in from_json else map(plain, rows[name]) for name in rows]
    records = (dict(zip(rows, values, strict=True)) for values in zip(*columns, strict=True))
    return "".join(json_text(record) + "\n" for record in records)


def _cell_text(cell: object) -> str:
    value = cell.value if isinstance(cell, JsonCell) else cell
    return json_text(plain(value)) if isinstance(value, NESTED) else as_text(cell)


def _as_texts(rows: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    def texts(column: pd.Series) -> pd.Series:
        if is_structured(column):
            return pd.Series(map(_cell_text, column), column.index, "str")
        return per_value(column, str).astype("str")

    return rows.assign(**{name: texts(rows[name]) for name in names})


def _for_csv(rows: pd.DataFrame) -> pd.DataFrame:
    objects = (name for name in rows if rows[name].dtype == object or is_structured(rows[name]))
    return _as_texts(rows, objects)


def _for_parquet(like: pd.DataFrame, notes: Notes) -> tuple[pd.DataFrame, Storable]:
    """Choose the columns' types. A column of JSON values of mixed types is written as text."""
    like, from_json = restored(like)
    blank = [name for name in from_json if like[name].isna().all()]
    if mixed := [name for name in from_json if not _fits_parquet(like[name])]:
        notes.warnings.append(
            f"No single Parquet type fits the values of {some(mixed)}, so they were written as "
            "text. To keep their types, write a .jsonl file."
        )
    like = like.astype(dict.fromkeys([*mixed, *blank], "str"))

    def storable(piece: pd.DataFrame) -> pd.DataFrame:
        # If no row of this piece has the object `a`, only its blank flattened columns `a.b` remain.
        rows = restored(piece)[0].reindex(columns=like.columns)
        return _as_texts(rows, mixed)

    return like, storable if from_json else lambda rows: rows


def _fits_parquet(column: pd.Series) -> bool:
    try:
        empty = pa.table({"values": pa.array(column.tolist())}).slice(0, 0)
        pyarrow.parquet.write_table(empty, pa.BufferOutputStream())
    except NO_ONE_TYPE:
        return False
    return True


def repeated(rows: pd.DataFrame, copies: Codes) -> Iterator[pd.DataFrame]:
    for start in range(0, len(rows), ROWS_AT_ONCE):
        # Arrow joins all of a column's chunks before `take`, so take from a small slice.
        block = rows.iloc[start : start + ROWS_AT_ONCE]
        places = np.repeat(np.arange(len(block)), copies[start : start + ROWS_AT_ONCE])
        for first in range(0, len(places), ROWS_AT_ONCE):
            yield block.take(places[first : first + ROWS_AT_ONCE])
