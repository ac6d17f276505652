"""The table that a model trains on: `item, text, split, weight` and a column `p_<class>` per class.

Changing this module's code retrains every run, so keep to what training needs.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

SPLITS = ("train", "dev", "test")
ASKED_DEV = "dev, to predict"  # marks every dev item, even those that a dataset has no label for


def class_columns(table: pd.DataFrame) -> list[str]:
    return [column for column in table.columns.tolist() if column.startswith("p_")]


def distributions(table: pd.DataFrame) -> NDArray[np.float64]:
    # Column by column, since selecting a list of columns costs pandas a millisecond.
    return np.array([table[name].to_numpy() for name in class_columns(table)], np.float64).T


def merge_items(rows: pd.DataFrame) -> pd.DataFrame:
    """Merge to one row per item (and stratum), with weighted class shares and the total weight.

    For any prediction, the result has the same weighted cross-entropy as `rows`.
    """
    keys = ["item", "stratum"] if "stratum" in rows else ["item"]
    places, weights = rows.groupby(keys, sort=False).ngroup().to_numpy(), rows["weight"].to_numpy()
    total = np.bincount(places, weights)
    shares = {
        name: np.bincount(places, weights * rows[name].to_numpy()) / total
        for name in class_columns(rows)
    }
    first = np.unique(places, return_index=True)[1]
    return rows.take(first).assign(weight=total, **shares).reset_index(drop=True)


def spread_over_heads(rows: pd.DataFrame, strata: Sequence[str]) -> pd.DataFrame:
    """Give each stratum its own class columns.

    A row's label goes in its stratum's; the rest are 0.
    """
    rows = rows[rows["stratum"].isin(strata)]
    classes = class_columns(rows)
    by_head = [
        rows[classes].mul(rows["stratum"] == stratum, axis=0).add_suffix(f" of head {head}")
        for head, stratum in enumerate(strata)
    ]
    return pd.concat([rows.drop(columns=["stratum", *classes]), *by_head], axis=1)


def digest(table: pd.DataFrame) -> str:
    """A hash of the table's content.

    Parquet's bytes are no use: they include the writer's version.
    """
    rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return hashlib.sha256("\0".join(table.columns).encode() + rows.tobytes()).hexdigest()
