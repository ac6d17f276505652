"""Labels as distributions: a table has one column `p_<class>` per class, the positive one last."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pairflow.errors import InputError


@dataclass(frozen=True)
class Classes:
    names: list[str]
    ordered: bool

    @classmethod
    def of(cls, labels: pd.Series) -> Self:
        return cls(labels.cat.categories.tolist(), bool(labels.cat.ordered))

    @property
    def binary(self) -> bool:
        """Whether the classes are a negative and a positive one."""
        return self.names == ["0", "1"]

    @property
    def columns(self) -> list[str]:
        return [f"p_{name}" for name in self.names]

    @property
    def values(self) -> NDArray[np.float64]:
        """Where ordered classes lie: at their numbers, or else at 1, 2, 3 and so on."""
        numbers = pd.to_numeric(pd.Series(self.names), errors="coerce").to_numpy(dtype=float)
        return numbers if (np.diff(numbers) > 0).all() else np.arange(1.0, len(self.names) + 1)

    def require_order_for(self, ties: str) -> None:
        if ties != "drop" and not (self.ordered or self.binary):
            raise InputError(
                f"--ties {ties} needs labels with an order. Give --order or --positive."
            )


def class_columns(table: pd.DataFrame) -> list[str]:
    return [column for column in table.columns if column.startswith("p_")]


def distributions(table: pd.DataFrame) -> NDArray[np.float64]:
    return np.asarray(table[class_columns(table)], dtype=np.float64)


def class_totals(
    rows: pd.DataFrame, weights: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    """The weight of each class, a row per category of `item`, from the categorical `label`."""
    items, labels = rows["item"].cat, rows["label"].cat
    shape = len(items.categories), len(labels.categories)
    places = np.ravel_multi_index((items.codes, labels.codes), shape)
    return np.bincount(places, weights, shape[0] * shape[1]).reshape(shape).astype(float)


def majority(shares: NDArray[np.float64], ties: str) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Each row's leading class, or −1 where a tie is dropped; and which rows are tied."""
    leads = np.isclose(shares, shares.max(axis=1, keepdims=True), rtol=0, atol=1e-9)
    tied = leads.sum(axis=1) > 1
    if ties == "positive":
        return shares.shape[1] - 1 - leads[:, ::-1].argmax(axis=1), tied
    return np.where(tied & (ties == "drop"), -1, leads.argmax(axis=1)), tied


def merge_items(rows: pd.DataFrame) -> pd.DataFrame:
    """One row per item (and stratum): the weighted share of each class, and the total weight.

    Its weighted cross-entropy equals that of `rows`, for any prediction.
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
    """A run of class columns per stratum. A row's label stands in its own stratum's run."""
    rows = rows[rows["stratum"].isin(strata)]
    classes = class_columns(rows)
    runs = [
        rows[classes].mul(rows["stratum"] == stratum, axis=0).add_suffix(f" of head {head}")
        for head, stratum in enumerate(strata)
    ]
    return pd.concat([rows.drop(columns=["stratum", *classes]), *runs], axis=1)


def digest(table: pd.DataFrame) -> str:
    """A hash of the table's content. Parquet's bytes would not do: they name the writer."""
    rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return hashlib.sha256("\0".join(table.columns).encode() + rows.tobytes()).hexdigest()
