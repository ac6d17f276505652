"""Labels as distributions: a table has one column `p_<class>` per class, the positive one last."""

import hashlib

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def class_columns(table: pd.DataFrame) -> list[str]:
    return [column for column in table.columns if column.startswith("p_")]


def distributions(table: pd.DataFrame) -> NDArray[np.float64]:
    return np.asarray(table[class_columns(table)], dtype=np.float64)


def merge_items(rows: pd.DataFrame) -> pd.DataFrame:
    """One row per item: the weighted share of each class, and the item's total weight.

    Its weighted cross-entropy equals that of `rows`, for any prediction.
    """
    classes = class_columns(rows)
    mass = rows[classes].mul(rows["weight"], axis=0).assign(weight=rows["weight"])
    totals = mass.groupby(rows["item"], sort=False).sum()
    totals[classes] = totals[classes].div(totals["weight"], axis=0)
    items = rows.drop(columns=["weight", *classes]).drop_duplicates("item")
    return items.join(totals, on="item")[rows.columns].reset_index(drop=True)


def digest(table: pd.DataFrame) -> str:
    """A hash of the table's content. Parquet's bytes would not do: they name the writer."""
    rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return hashlib.sha256("\0".join(table.columns).encode() + rows.tobytes()).hexdigest()
