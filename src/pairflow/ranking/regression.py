"""A weighted regression of the ballots with a ridge: linear for ratings, and logistic for pairs."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.special import expit

from pairflow.data.arrays import Codes, Vector
from pairflow.data.draws import seed_of
from pairflow.ranking.ballots import Ballots

MOST_STEPS, SETTLED = 100, 1e-7
LONGEST_STEP = 2  # in logits; Newton's method overshoots where a chance is near 0 or 1


class Regression:
    def __init__(
        self, ballots: Ballots, design: sparse.csr_array, ridge: Vector, offsets: Vector
    ) -> None:
        """Equal rows of `design` must have equal `offsets`. They are fitted as one row."""
        self.weights = ballots.weights
        self.rows, first = _distinct_rows(design)
        self.x, offsets = design[first], offsets[first]
        weights = np.bincount(self.rows, ballots.weights)
        totals = np.bincount(self.rows, ballots.weights * ballots.y)
        self.coefficients = np.zeros(design.shape[1])
        for _ in range(MOST_STEPS):
            fitted = self.x @ self.coefficients + offsets
            self.slopes = np.ones(len(fitted))
            if ballots.are_pairs:
                fitted = expit(fitted)
                self.slopes = fitted * (1 - fitted)
            information = (
                self.x.T @ (sparse.diags_array(weights * self.slopes) @ self.x)
            ).toarray()
            information[np.diag_indices_from(information)] += ridge
            self.factor = linalg.cho_factor(information, overwrite_a=True)
            gradient = (totals - weights * fitted) @ self.x - ridge * self.coefficients
            step = linalg.cho_solve(self.factor, gradient)
            moved = np.abs(self.x @ step).max()
            self.coefficients += step / max(moved / LONGEST_STEP * ballots.are_pairs, 1)
            if moved < SETTLED * max(np.abs(fitted).max(), 1):
                break
        self.residuals: Vector = ballots.y - fitted[self.rows]

    @cached_property
    def inverse(self) -> Vector:
        return np.asarray(linalg.cho_solve(self.factor, np.eye(len(self.coefficients))))

    @property
    def leverage(self) -> Vector:
        """Each ballot's w x′H⁻¹x. Every row of the design has the same number of entries."""
        count = self.x.shape[0]
        columns, signs = self.x.indices.reshape(count, -1).T, self.x.data.reshape(count, -1).T
        entries = list(zip(columns, signs, strict=True))
        forms = sum(s * t * self.inverse[a, b] for a, s in entries for b, t in entries)
        return np.asarray(self.weights * (self.slopes * forms)[self.rows])


def _distinct_rows(design: sparse.csr_array) -> tuple[Codes, Codes]:
    """Each row's number among the distinct rows, and one example of each.

    A row is known by its product with random 62-bit numbers, which is far faster than sorting.
    """
    keys = np.random.default_rng(seed_of("rows")).integers(2**62, size=design.shape[1])
    rows, distinct = pd.factorize(design.astype(np.int64) @ keys)
    first = np.empty(len(distinct), np.intp)
    first[rows] = np.arange(len(rows))
    return rows, first
