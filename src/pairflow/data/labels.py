"""A task's classes, and each item's class totals, majority label and predicted class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.data.arrays import Codes, Mask, Vector

# A model's predictions: the items, the predicted classes (one-hot), and the probabilities if any.
Predictions = tuple[pd.Index, Vector, Vector | None]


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
    def values(self) -> Vector:
        """Each class's value: its name if the names are increasing numbers, else 1, 2, 3, …"""
        numbers = pd.to_numeric(pd.Series(self.names), errors="coerce").to_numpy(dtype=float)
        return numbers if (np.diff(numbers) > 0).all() else np.arange(1.0, len(self.names) + 1)

    def require_order_for(self, ties: str) -> None:
        if ties != "drop" and not (self.ordered or self.binary):
            raise InputError(
                f"--ties {ties} needs labels with an order. Give --order or --positive."
            )


def class_totals(rows: pd.DataFrame, weights: Vector | None = None) -> Vector:
    """Each item's weighted count of each class, from the categorical columns `item` and `label`."""
    items, labels = rows["item"].array, rows["label"].array
    shape = len(items.categories), len(labels.categories)
    return totals_of_codes(items.codes, labels.codes, weights, shape)


def totals_of_codes(
    items: Codes, labels: Codes, weights: Vector | None, shape: tuple[int, int]
) -> Vector:
    places = np.ravel_multi_index((items, labels), shape)
    return np.bincount(places, weights, shape[0] * shape[1]).reshape(shape).astype(float)


def majority(shares: Vector, ties: str) -> tuple[Codes, Mask]:
    """Each row's most frequent class (−1 if it is a tie to be dropped), and which rows tie."""
    leads = np.isclose(shares, shares.max(axis=1, keepdims=True), rtol=0, atol=1e-9)
    tied = leads.sum(axis=1) > 1
    if ties == "positive":
        return shares.shape[1] - 1 - leads[:, ::-1].argmax(axis=1), tied
    return np.where(tied & (ties == "drop"), -1, leads.argmax(axis=1)), tied


def calls(q: Vector) -> Vector:
    """The likeliest class of each item, one-hot. With two classes, a positive needs q > 0.5."""
    return np.asarray(np.eye(q.shape[1])[q.argmax(axis=1)])
