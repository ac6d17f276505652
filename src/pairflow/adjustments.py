"""The ways to turn weights into a training set."""

import numpy as np
import pandas as pd

from pairflow.draws import seed_of
from pairflow.errors import InputError
from pairflow.options import Adjustment
from pairflow.weights import Codes, Pool, Vector, cells_of

MAX_ROWS = 100_000_000


def adjusted(
    pool: Pool, weights: Vector, how: Adjustment, draws: Vector, rows: Codes | slice = slice(None)
) -> tuple[Codes, Vector]:
    """How often each of `rows` appears, and its loss weight. `draws` are uniform, one per row."""
    counted = weights if pool.counted is None else weights[pool.counted]
    weights, draws = weights[rows], draws[rows]
    once, plain = np.ones(len(weights), np.int64), np.ones(len(weights))
    if how.adjust in (None, "weight", "mix"):
        return once, weights if how.adjust else plain
    if how.adjust == "resample":
        return _resampled(weights, draws), plain
    if how.adjust == "downsample":
        wanted = (weights / counted.max()).clip(max=1)
    else:  # PAIR: each annotation appears w × K times
        wanted = weights * (how.scale or 1 / counted.min())
    if wanted.sum() > MAX_ROWS:
        raise InputError(
            f"Replication would make {wanted.sum():,.0f} rows, and the limit is {MAX_ROWS:,}. "
            "Use --method weight, or bound the weights with --trim, or lower --scale."
        )
    wanted = wanted.round(9)  # so that float error cannot turn 2 into 1.999… and floor it
    if how.rounding == "nearest":
        return np.floor(wanted + 0.5).astype(np.int64), plain
    return _rounded_by_cell(wanted, cells_of(pool.strata.iloc[rows])[0], draws), plain


def _rounded_by_cell(wanted: Vector, cells: Codes, draws: Vector) -> Codes:
    """Largest remainders over the cells' totals; a cell's extra copies go to drawn rows."""
    fraction, whole = np.modf(wanted)
    remainders, extra = np.modf(np.bincount(cells, fraction).round(6))
    extra[np.argsort(-remainders, kind="stable")[: round(remainders.sum())]] += 1
    # Pareto sampling: a row's chance of an extra copy is close to its fraction.
    with np.errstate(divide="ignore"):
        odds = draws / (1 - draws) * (1 - fraction) / fraction
    rank = pd.Series(odds).groupby(cells).rank(method="first").to_numpy()
    return np.asarray(whole + (rank <= extra[cells]), dtype=np.int64)


def _resampled(weights: Vector, draws: Vector) -> Codes:
    order = np.argsort(draws)  # an order that is the same however the rows were given
    generator = np.random.default_rng(seed_of("resample", draws[order[0]]))
    copies = np.empty(len(weights), np.int64)
    copies[order] = generator.multinomial(len(weights), weights[order] / weights[order].sum())
    return copies
