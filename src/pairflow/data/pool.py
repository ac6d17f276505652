"""Annotations as weighting sees them: their strata, their annotators and the targets."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pairflow.data.arrays import Codes, Mask, Vector


@dataclass(frozen=True)
class Pool:
    """The annotators' levels and the target shares. Each array has an entry per annotation."""

    strata: pd.DataFrame  # a categorical column per margin
    targets: dict[str, dict[str, float]]  # a level with no target keeps its share of the pool
    annotators: Codes
    base: Vector | None = None
    counted: Mask | None = None  # the rows that the weights are fitted to; None means all
    # For rates and scores: the weight of each row's item, or 0 to leave the row out.
    item_weights: Vector | None = None
    by_labels: bool = False  # if true, an item's weight is multiplied by its number of labels
    has_ids: bool = True  # if false, each row is treated as a different annotator

    def where(self, keep: Mask | Codes) -> Self:
        by_row = {
            name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        kept: dict[str, Any] = {name: values[keep] for name, values in by_row.items()}
        return replace(self, strata=self.strata.iloc[keep].reset_index(drop=True), **kept)

    @property
    def counts_for(self) -> Vector:
        return np.ones(len(self.annotators)) if self.item_weights is None else self.item_weights

    @property
    def stands_for_someone(self) -> Mask:
        """False for rows in a level whose target share is 0, as missing levels are by default."""
        stands = np.ones(len(self.strata), bool)
        for name, levels in self.strata.items():
            is_wanted = [self.targets[name].get(level) != 0 for level in levels.cat.categories]
            stands &= np.array(is_wanted, bool)[levels.cat.codes]
        return stands

    def units(self, basis: str) -> Vector:
        """How much each row counts when shares are computed. Rows outside `counted` get 0.

        A row counts 1, or with the basis `annotators`, 1 / its annotator's number of rows.
        """
        units = np.ones(len(self.strata)) if self.counted is None else self.counted.astype(float)
        if basis == "annotators":
            units /= np.bincount(self.annotators, units).clip(1)[self.annotators]
        return units

    def on_basis(self, basis: str) -> Self:
        """With the basis `annotators`, all of a person's rows get their most frequent level."""
        if basis == "annotations":
            return self
        strata = self.strata.apply(lambda levels: most_frequent(levels, self.annotators))
        return replace(self, strata=strata)


def cells_of(strata: pd.DataFrame) -> tuple[Codes, Codes]:
    """Each row's cell (its combination of levels), and one example row of each cell.

    The cells are numbered in the order of the levels.
    """
    cells = np.zeros(len(strata), np.int64)
    for _, levels in strata.items():
        cells = cells * len(levels.cat.categories) + levels.cat.codes.to_numpy()
        if cells.max() > 2**31:
            cells = pd.factorize(cells, sort=True)[0]
    cells, distinct = pd.factorize(cells, sort=True)
    rows = np.empty(len(distinct), np.int64)
    rows[cells] = np.arange(len(cells))
    return cells, rows


def shares_by(levels: pd.Series, mass: Vector) -> pd.Series:
    totals = np.bincount(levels.cat.codes, mass, len(levels.cat.categories))
    return pd.Series(totals / totals.sum(), levels.cat.categories)


def most_frequent(levels: pd.Series, annotators: Codes) -> pd.Series:
    counts = levels.cat.codes.groupby(annotators).value_counts().sort_index()
    best = counts.sort_values(ascending=False, kind="stable").index.to_frame(False, ["who", "code"])
    codes = best.drop_duplicates("who").set_index("who")["code"].reindex(annotators)
    return pd.Series(pd.Categorical.from_codes(codes, dtype=levels.dtype), levels.index)
