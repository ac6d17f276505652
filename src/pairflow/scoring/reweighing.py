"""How a score would move if the pool were weighed again without an annotation.

Raking gives w = base × exp(x·λ), where x marks an annotation's levels. Leaving an annotation out
moves λ, and with it the score. This is that change to first order, which is how survey
statistics treats calibrated weights (Deville and Särndal, 1992).
"""

import numpy as np
import pandas as pd
from scipy import sparse

from pairflow.data.arrays import Codes, Vector
from pairflow.data.pool import Pool, cells_of


def grouping_matrix(codes: Codes) -> sparse.csc_array:
    """`matrix @ values` sums the rows of `values` that share a code."""
    shape = int(codes.max()) + 1, len(codes)
    return sparse.csc_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), shape)


class Reweighing:
    def __init__(self, pool: Pool, basis: str, weights: Vector) -> None:
        """`weights` are those that meet the pool's targets."""
        pool, units = pool.on_basis(basis), pool.units(basis)
        self.cells, first = cells_of(pool.strata)
        self.by_cell = grouping_matrix(self.cells)
        margins = [
            _margin(levels, pool.targets[name]) for name, levels in pool.strata.iloc[first].items()
        ]
        self.levels, self.targets = (np.hstack(parts) for parts in zip(*margins, strict=True))
        before = units if pool.base is None else units * pool.base
        self.before, self.after = before / before.sum(), units * weights / (units @ weights)
        self.inverse = self._inverse(self.after)

    def change(self, influence: Vector) -> Vector:
        """What to add to the annotations' influence on scores, given that under fixed weights."""
        slopes = self.inverse @ self.levels.T @ (self.by_cell @ influence)
        owed, given = ((part @ slopes)[self.cells] for part in (self.targets, self.levels))
        return np.asarray(self.before[:, None] * owed - self.after[:, None] * given)

    def leverage(self, shares: Vector) -> Vector:
        """On one margin, this is each annotation's part of its level's `shares`."""
        by_cell = ((self.levels @ self._inverse(shares)) * self.levels).sum(axis=1)
        return np.asarray(shares * by_cell[self.cells])

    def _inverse(self, shares: Vector) -> Vector:
        products = (self.levels.T * (self.by_cell @ shares)) @ self.levels
        return np.linalg.pinv(products, rcond=1e-10, hermitian=True)


def _margin(levels: pd.Series, target: dict[str, float]) -> tuple[Vector, Vector]:
    """A row per cell and a column per level: where its weight is, and where it should go.

    A level with no target keeps its own share.
    """
    marks = np.eye(len(levels.cat.categories))[levels.cat.codes]
    shares = np.array([target.get(level, 0) for level in levels.cat.categories])
    has_target = levels.isin(list(target)).to_numpy()[:, None]
    return marks, np.where(has_target, shares / (shares.sum() or 1), marks)
