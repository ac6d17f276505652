"""Write a table as CSV, JSON Lines or Parquet, a piece at a time."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from pairflow.base.errors import InputError
from pairflow.base.files import whole_file
from pairflow.data.arrays import Codes
from pairflow.formats.cells import per_value

SUFFIXES = [".csv", ".jsonl", ".parquet"]
ROWS_AT_ONCE = 100_000
JSON_LINES = {
    "orient": "records",
    "lines": True,
    "force_ascii": False,
    "double_precision": 15,
    "date_format": "iso",
}


def require_writable(path: Path, inputs: list[Path]) -> None:
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise InputError(f"--out {path} must be a file that ends in {', '.join(SUFFIXES)}.")
    if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
        raise InputError(f"--out {path} is one of the inputs. Choose another name.")


def write_pieces(path: Path, pieces: Iterable[pd.DataFrame], like: pd.DataFrame) -> int:
    """Returns the number of rows written. `like` has the pieces' columns and types."""
    suffix, written = path.suffix.lower(), 0

    def storable(rows: pd.DataFrame) -> pd.DataFrame:
        lists = [name for name in rows if suffix == ".csv" and rows[name].dtype == object]
        return rows.assign(**{name: per_value(rows[name], str).astype("str") for name in lists})

    try:
        with whole_file(path) as scratch, scratch.open("wb") as file, ExitStack() as stack:
            if suffix != ".jsonl":
                schema = pa.Schema.from_pandas(
                    storable(like), preserve_index=False
                ).remove_metadata()
                kind = pyarrow.csv.CSVWriter if suffix == ".csv" else pyarrow.parquet.ParquetWriter
                writer = stack.enter_context(kind(file, schema))
            # One piece is encoded while the next is made.
            thread = stack.enter_context(ThreadPoolExecutor(1))
            writing = thread.submit(lambda: None)
            for piece in map(storable, pieces):
                written += len(piece)
                if suffix == ".jsonl":
                    file.write(piece.to_json(**JSON_LINES).encode())
                else:
                    table = pa.Table.from_pandas(piece, schema, preserve_index=False, nthreads=1)
                    writing.result()
                    writing = thread.submit(writer.write_table, table)
            writing.result()
    except UnicodeError:
        raise InputError(f"{path} cannot hold a column of bytes. Write .parquet.") from None
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InputError(
            f"{path} cannot hold a column of mixed types ({error}). Write .jsonl."
        ) from None
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"Cannot write {path}: {cause}. Choose another --out.") from None
    return written


def repeated(rows: pd.DataFrame, copies: Codes) -> Iterator[pd.DataFrame]:
    for start in range(0, len(rows), ROWS_AT_ONCE):
        # Arrow joins a column's chunks to take from it, so take from a slice and not the whole.
        block = rows.iloc[start : start + ROWS_AT_ONCE]
        places = np.repeat(np.arange(len(block)), copies[start : start + ROWS_AT_ONCE])
        for first in range(0, len(places), ROWS_AT_ONCE):
            yield block.take(places[first : first + ROWS_AT_ONCE])
