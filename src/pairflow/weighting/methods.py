"""The ways to turn weights into a training set.

A method says how often each annotation appears, and what its loss is multiplied by.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.data.arrays import Codes, Vector
from pairflow.data.draws import seed_of
from pairflow.data.pool import cells_of
from pairflow.settings.options import Adjustment

MAX_ROWS = 100_000_000


@dataclass(frozen=True)
class Weighted:
    """A set of annotations that are adjusted together, such as those of one split."""

    weights: Vector
    strata: pd.DataFrame
    draws: Vector  # a uniform random number per annotation
    # The extremes of the weights over all the fitted rows, so that all splits share one scale:
    smallest: float
    largest: float


CopiesAndLossWeights = tuple[Codes, Vector]


def replicate(rows: Weighted, how: Adjustment) -> CopiesAndLossWeights:
    """PAIR: each annotation appears w × K times. By default K = 1 / min(w)."""
    return _rounded(rows.weights * (how.scale or 1 / rows.smallest), rows, how)


def downsample(rows: Weighted, how: Adjustment) -> CopiesAndLossWeights:
    """Each cell keeps the fraction w / max(w) of its annotations."""
    return _rounded((rows.weights / rows.largest).clip(max=1), rows, how)


def weight(rows: Weighted, how: Adjustment) -> CopiesAndLossWeights:
    """Each annotation appears once, and its loss is multiplied by w."""
    return np.ones(len(rows.weights), np.int64), rows.weights


def resample(rows: Weighted, how: Adjustment) -> CopiesAndLossWeights:
    """Draw the same number of annotations with replacement, with probability proportional to w."""
    order = np.argsort(rows.draws)  # this order does not depend on the order of the input rows
    generator = np.random.default_rng(seed_of("resample", rows.draws[order[0]]))
    weights, copies = rows.weights[order], np.empty(len(order), np.int64)
    copies[order] = generator.multinomial(len(order), weights / weights.sum())
    return copies, np.ones(len(order))


METHODS: dict[str, Callable[[Weighted, Adjustment], CopiesAndLossWeights]] = {
    "replicate": replicate,
    "weight": weight,
    "resample": resample,
    "downsample": downsample,
    "mix": weight,  # here the weights set the shares of the model's heads, and not the loss
}


def _rounded(wanted: Vector, rows: Weighted, how: Adjustment) -> CopiesAndLossWeights:
    """Round the `wanted` numbers of copies, which may be fractional, to whole numbers."""
    if wanted.sum() > MAX_ROWS:
        raise InputError(
            f"Replication would make {wanted.sum():,.0f} rows, and the limit is {MAX_ROWS:,}. "
            "Use --method weight, or bound the weights with --trim, or lower --scale."
        )
    wanted = wanted.round(9)  # so that float error cannot turn 2 into 1.999… and floor it
    if how.rounding == "nearest":
        return np.floor(wanted + 0.5).astype(np.int64), np.ones(len(wanted))
    return _rounded_by_cell(wanted, cells_of(rows.strata)[0], rows.draws), np.ones(len(wanted))


def _rounded_by_cell(wanted: Vector, cells: Codes, draws: Vector) -> Codes:
    """Round the cells' totals by largest remainder, then draw the rows that get an extra copy."""
    fraction, whole = np.modf(wanted)
    remainders, extra = np.modf(np.bincount(cells, fraction).round(6))
    extra[np.argsort(-remainders, kind="stable")[: round(remainders.sum())]] += 1
    # Pareto sampling: a row's chance of an extra copy is close to the fractional part it wanted.
    with np.errstate(divide="ignore"):
        odds = draws / (1 - draws) * (1 - fraction) / fraction
    copies = whole.astype(np.int64)
    for cell, places in pd.Series(cells).groupby(cells).indices.items():
        if count := int(extra[cell]):
            copies[places[np.argsort(odds[places], kind="stable")[:count]]] += 1
    return copies
