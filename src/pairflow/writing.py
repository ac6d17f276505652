"""Write a training set as CSV, JSON Lines or Parquet, a piece at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from pairflow.errors import InputError
from pairflow.files import whole_file
from pairflow.spelling import per_value
from pairflow.weights import Codes

SUFFIXES = [".csv", ".jsonl", ".parquet"]
ROWS_AT_ONCE = 100_000


def require_writable(path: Path, inputs: list[Path]) -> None:
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise InputError(f"--out {path} must be a file that ends in {', '.join(SUFFIXES)}.")
    if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
        raise InputError(f"--out {path} is one of the inputs. Choose another name.")


def write_rows(path: Path, rows: pd.DataFrame, copies: Codes) -> None:
    suffix = path.suffix.lower()
    if suffix == ".csv":  # it has no place for lists
        rows = rows.assign(**{n: per_value(rows[n], str) for n in rows if rows[n].dtype == object})
    schema = pa.Schema.from_pandas(rows, preserve_index=False).remove_metadata()
    try:
        with whole_file(path) as scratch, scratch.open("wb") as file:
            if suffix == ".jsonl":
                options = {"force_ascii": False, "double_precision": 15, "date_format": "iso"}
                for piece in _pieces(rows, copies):
                    file.write(piece.to_json(orient="records", lines=True, **options).encode())
                return
            kind = pyarrow.csv.CSVWriter if suffix == ".csv" else pyarrow.parquet.ParquetWriter
            with kind(file, schema) as writer:
                for piece in _pieces(rows, copies):
                    writer.write_table(pa.Table.from_pandas(piece, schema, preserve_index=False))
    except UnicodeError:
        raise InputError(f"{path} cannot hold a column of bytes. Write .parquet.") from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from None


def _pieces(rows: pd.DataFrame, copies: Codes) -> Iterator[pd.DataFrame]:
    for start in range(0, len(rows), ROWS_AT_ONCE):
        # Arrow joins a column's chunks to take from it, so take from a slice and not the whole.
        block = rows.iloc[start : start + ROWS_AT_ONCE]
        places = np.repeat(np.arange(len(block)), copies[start : start + ROWS_AT_ONCE])
        for first in range(0, len(places), ROWS_AT_ONCE):
            yield block.take(places[first : first + ROWS_AT_ONCE])
