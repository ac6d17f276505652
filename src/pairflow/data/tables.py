"""Fast storage for the tables that stages pass on. A study with many replicates has thousands.

Encoding a column of ids or texts takes longer than all the arithmetic on it. So a categorical
column is stored as its codes, and its categories go into a file that the folder's tables share.
"""

import hashlib
import json
from functools import lru_cache
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

CATEGORIES = "categories"  # the folder of those files, and the metadata key that lists them


def save_table(path: Path, table: pd.DataFrame) -> None:
    """Save the table without its index. The write is not atomic, so call it in `whole_folder`."""
    columns, files = {}, {}
    for name, column in table.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            files[name] = _save_categories(path.parent / CATEGORIES, column.dtype)
        columns[name] = pa.array(column.array.codes if name in files else column)
    stored = pa.table(columns, metadata={CATEGORIES: json.dumps(files)})
    pq.write_table(stored, path, compression="lz4", use_dictionary=False, write_statistics=False)


def load_table(path: Path) -> pd.DataFrame:
    """Read a file of `save_table`, or plain Parquet, with less overhead than `pd.read_parquet`."""
    with pq.ParquetFile(path) as file:
        stored = file.read(use_threads=False)
    files = json.loads((stored.schema.metadata or {}).get(CATEGORIES.encode(), "{}"))
    if not files:
        return stored.to_pandas(use_threads=False)
    columns = {
        name: pd.Categorical.from_codes(
            column.to_numpy(), dtype=_load_categories(path.parent / CATEGORIES / files[name])
        )
        if name in files
        else column.to_numpy()
        for name, column in zip(stored.column_names, stored.columns, strict=True)
    }
    return pd.DataFrame(columns)


def _save_categories(folder: Path, kind: pd.CategoricalDtype) -> str:
    batch = pa.record_batch({"ordered" if kind.ordered else "unordered": kind.categories.array})
    content = hashlib.sha256(batch.schema.serialize())
    content.update(batch.serialize())
    if not (path := folder / f"{content.hexdigest()[:16]}.parquet").exists():
        folder.mkdir(exist_ok=True)
        pq.write_table(pa.table(batch), path)
    return path.name


@lru_cache(maxsize=16)  # safe, since such a file is named by its content
def _load_categories(path: Path) -> pd.CategoricalDtype:
    ((order, categories),) = load_table(path).items()
    return pd.CategoricalDtype(pd.Index(categories.array), ordered=order == "ordered")
