"""Do groups differ by more than any groups of these annotators would? Permutation tests.

The levels are dealt out to the annotators anew, so a test holds whatever their workloads.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from pairflow.data.arrays import Codes, Vector
from pairflow.data.draws import seed_of
from pairflow.estimating.variances import sum_of_squares, totals

ENOUGH_EXTREMES = 10
MOST_ANNOTATIONS = 50_000  # of a larger pool, the test on single items takes so many

Statistic = Callable[[Codes], float]  # of each annotator's level


def p_value(statistic: Statistic, levels: Codes, most_draws: int) -> float:
    """Besag and Clifford's sequential test, which stops as soon as chance is a fair explanation."""
    generator, extremes = np.random.default_rng(seed_of("chance")), 0
    observed = statistic(levels)
    for draw in range(1, most_draws + 1):
        extremes += statistic(generator.permutation(levels)) >= observed - 1e-9 * (
            1 + abs(observed)
        )
        if extremes == ENOUGH_EXTREMES:
            return extremes / draw
    return (extremes + 1) / (most_draws + 1)


def on_average(items: Codes, annotators: Codes, y: Vector, likeness: float) -> Statistic:
    """How far the groups' means lie apart, on the same items.

    `likeness` is the annotators' variance over the noise's: it says how much a workload tells.
    """
    workloads = np.bincount(annotators)
    weights = workloads / (1 + likeness * workloads)
    leans = totals(annotators, _less_means(y, items)) / workloads[:, None]
    weighted = weights[:, None] * (leans - np.average(leans, axis=0, weights=weights))
    return lambda levels: sum_of_squares(levels, weighted, weights)


def on_single_items(items: Codes, annotators: Codes, y: Vector) -> Statistic:
    """The variance between groups within items, less what each item's own variance makes expected.

    That expectation follows the levels that rated the item, so quotas per item do not count.
    """
    y = _less_means(_less_means(_less_means(y, items), annotators), items)
    sizes = np.bincount(items)
    usable = np.random.default_rng(seed_of("items")).permutation(np.flatnonzero(sizes > 2))
    ends = np.cumsum(sizes[usable])
    rows = np.isin(items, usable[ends - sizes[usable] < MOST_ANNOTATIONS])
    if not rows.any():
        return lambda levels: 0.0
    items, annotators, y = pd.factorize(items[rows])[0], annotators[rows], y[rows]
    sizes = np.bincount(items)
    spread = np.bincount(items, (y**2).sum(axis=1)) / (sizes - 1)

    def statistic(levels: Codes) -> float:
        width = int(levels.max()) + 1
        cells, names = pd.factorize(items * width + levels[annotators])
        between = sum_of_squares(cells, y)
        groups = np.bincount(names // width)
        variance = spread**2 @ ((groups - 1) * (sizes - groups) / (sizes - 1))
        return float((between - spread @ (groups - 1)) / np.sqrt(variance + 1e-12))

    return statistic


def _less_means(y: Vector, codes: Codes) -> Vector:
    return np.asarray(y - (totals(codes, y) / np.bincount(codes)[:, None])[codes])
