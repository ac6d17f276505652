"""Estimate how the levels of annotators differ, on the same items wherever possible."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from pairflow.data.arrays import Codes, Mask, Vector
from pairflow.weighting.weights import effective_size

# A contrast of levels is estimated within items if at least ENOUGH_WITHIN of its variance lies
# within items, or if it rests on an effective number of ENOUGH_ITEMS items. This keeps a few
# screening items from deciding the comparison.
ENOUGH_WITHIN, ENOUGH_ITEMS = 0.25, 30
# A level counts as compared "on the same items" if at most this share of its contrast with the pool
# is estimated between items.
MOST_BETWEEN = 0.1
ROUNDING = 1e-11


def grouping_matrix(codes: Codes, weights: Vector | None = None) -> sparse.csc_array:
    """The matrix for which `matrix @ values` sums the rows of `values` that share a code."""
    shape = int(codes.max()) + 1, len(codes)
    entries = np.ones(len(codes)) if weights is None else weights
    return sparse.csc_array((entries, codes, np.arange(len(codes) + 1)), shape)


def indicators(terms: list[Codes], counts: Sequence[int] = ()) -> sparse.csr_array:
    """One-hot encode each term, side by side, with a row per annotation.

    Give `counts`, the number of codes of each term, if a term's highest codes may be unused.
    """
    starts = np.cumsum([0, *(counts or [int(codes.max()) + 1 for codes in terms])])
    columns = (np.column_stack(terms) + starts[:-1].astype(np.int32)).ravel()
    rows = np.arange(0, len(columns) + 1, len(terms), dtype=np.int32)
    return sparse.csr_array((np.ones(len(columns)), columns, rows), (len(terms[0]), starts[-1]))


class Comparison:
    """A regression on the annotators' levels, with a fixed effect per item.

    `marks` is the design matrix: it has a row per annotation, with a 1 in the column of each of its
    levels. If too few items are shared to estimate a contrast of levels within items, it is
    estimated across items, as survey weights do. That is unbiased only if the items were assigned
    to annotators at random.
    """

    def __init__(self, items: Codes, strata: pd.DataFrame, votes: Vector) -> None:
        """`votes` has each annotation's weight in the pool's rate. The votes sum to 1."""
        self.items, self.votes = items, votes
        levels = [column.array for _, column in strata.items()]
        self.marks = indicators([of.codes for of in levels], [len(of.categories) for of in levels])
        self.mean = votes @ self.marks
        self.by_item = grouping_matrix(items, votes)
        mass = np.bincount(items, votes).astype(float)
        self.item_means = (
            grouping_matrix(items, votes / _or_one(mass)[items]) @ self.marks
        ).tocsr()
        self.products = _products(self.marks, votes)
        covariance = self.products - np.outer(self.mean, self.mean)
        inside = np.subtract(self.products, _products(self.item_means, mass))
        # Find contrasts that have variance 1, and are uncorrelated both within items and overall.
        variances, axes = np.linalg.eigh(covariance)
        axes = axes[:, variances > ROUNDING] / np.sqrt(variances[variances > ROUNDING])
        shares_within, turned = np.linalg.eigh(axes.T @ inside @ axes)
        contrasts = axes @ turned
        is_shown = np.array(list(map(self._is_shown, contrasts.T, shares_within)), bool)
        shown, others = contrasts[:, is_shown], contrasts[:, ~is_shown]
        self.within = (shown / shares_within[is_shown]) @ shown.T
        self.between = others @ others.T

    @property
    def assumes_random_items(self) -> bool:
        return bool(self.between.any())

    @property
    def on_same_items(self) -> Mask:
        """Which levels are compared with the pool within items. Use it with one variable only."""
        gaps = np.eye(len(self.mean)) - self.mean
        whole = 1 / _or_one(self.mean) - 1
        across = ((gaps @ self.between) * gaps).sum(axis=1)
        return np.asarray((self.mean > 0) & (across <= MOST_BETWEEN * whole + ROUNDING))

    @cached_property
    def leverage(self) -> Vector:
        """Each annotation's leverage. With one variable, that is its share of its level's votes."""
        inverse = np.linalg.pinv(self.products, ROUNDING, hermitian=True)
        columns = self.marks.indices.reshape(len(self.votes), -1).T
        return np.asarray(self.votes * sum(inverse[a, b] for a in columns for b in columns))

    def weights(self, shares: Vector) -> Vector:
        """The regression weights that move the pool's shares of the levels to `shares`.

            w = v + v x̃′(Σ v x̃ x̃′)⁺(P − Σ v x)

        Here v is the votes, x is the marks, x̃ is x minus its mean on the item, and P is `shares`.
        Each level's weights sum to its share in P, and each item's weights to the item's votes.
        """
        gap = shares - self.mean
        across = self.between @ gap
        moved = self.within_items(gap) + self.marks @ across - self.mean @ across
        return np.asarray(self.votes * (1 + moved))

    def within_items(self, gaps: Vector) -> Vector:
        """Compute x̃′(Σ v x̃ x̃′)⁺ gaps, in the notation of `weights`."""
        steps = self.within @ gaps
        return np.asarray(self.marks @ steps - (self.item_means @ steps)[self.items])

    def slopes(self, y: Vector, across_items: bool = True) -> Vector:
        """The regression coefficients, with a row per level and a column per column of `y`."""
        by_level, by_item = self.marks.T @ (self.votes[:, None] * y), self.by_item @ y
        found = self.within @ (by_level - self.item_means.T @ by_item)
        if across_items:
            found += self.between @ (by_level - np.outer(self.mean, by_item.sum(axis=0)))
        return np.asarray(found)

    def leans(self, slopes: Vector, shares: Vector) -> Vector:
        """Each annotation's lean: the effect of its levels, minus the mean effect at `shares`."""
        return np.asarray(self.marks @ slopes - shares @ slopes)

    def _is_shown(self, contrast: Vector, share_within: float) -> bool:
        if not ROUNDING**0.5 < share_within < ENOUGH_WITHIN:
            return share_within >= ENOUGH_WITHIN
        inside = self.marks @ contrast - (self.item_means @ contrast)[self.items]
        return effective_size(self.by_item @ inside**2) >= ENOUGH_ITEMS


def _products(rows: sparse.csr_array, weights: Vector) -> Vector:
    return np.asarray((rows.T @ (sparse.diags_array(weights) @ rows)).toarray())


def _or_one(totals: Vector) -> Vector:
    return np.where(totals > 0, totals, 1)
