"""PAIR: each annotation appears w × K times, rounded."""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pairflow.errors import InputError

MAX_ROWS = 50_000_000


def copies(
    cells: pd.Series,
    weights: pd.Series,
    draws: NDArray[np.float64],
    rounding: Literal["exact", "nearest"] = "exact",
    scale: float | None = None,
) -> pd.Series:
    """How often each annotation appears, given the weight of each cell.

    `scale` is K; by default the smallest weight becomes 1. `nearest` rounds each annotation, as
    the paper does. `exact` rounds each cell's total, by largest remainders, and hands the cell's
    extra copies to the annotations with the lowest `draws`.
    """
    # Rounded, so that float error cannot turn 2 into 1.999… and floor it.
    wanted = (weights * (scale or 1 / weights.min())).round(9)
    sizes = cells.value_counts().sort_index()
    totals = wanted[sizes.index] * sizes
    if totals.sum() > MAX_ROWS:
        raise InputError(
            f"Replication would make {totals.sum():,.0f} rows, and the limit is {MAX_ROWS:,}. "
            "Use `adjust: weight`, or a smaller `scale`."
        )
    if rounding == "nearest":
        return cells.map((wanted + 0.5) // 1).astype(int)
    rows = totals // 1
    spare = round(totals.sum() - rows.sum())
    rows[(totals - rows).nlargest(spare).index] += 1
    rank = pd.Series(draws, cells.index).groupby(cells).rank(method="first")
    return (cells.map(rows // sizes) + (rank <= cells.map(rows % sizes))).astype(int)
