"""Permutation tests of whether groups differ more than random groups of these annotators would.

The levels are shuffled among annotators, not annotations, so the tests hold for any workloads.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from pairflow.data.arrays import Codes, Vector
from pairflow.data.draws import seed_of
from pairflow.estimating.variances import sum_of_squares, totals

ENOUGH_EXTREMES = 10
ROUNDS = 8  # each round at least halves the error in a level's shift
MOST_ANNOTATIONS = 50_000  # in a larger pool, `on_single_items` samples about this many

Statistic = Callable[[Codes], float]  # its argument is each annotator's level


def p_value(statistic: Statistic, levels: Codes, most_draws: int) -> float:
    """Besag and Clifford's sequential permutation test, which stops early if p is clearly large."""
    generator, extremes = np.random.default_rng(seed_of("chance")), 0
    observed = statistic(levels)
    bar = observed - 1e-9 * (1 + abs(observed))  # a tie counts, even after rounding
    for draw in range(1, most_draws + 1):
        extremes += statistic(generator.permutation(levels)) >= bar
        if extremes == ENOUGH_EXTREMES:
            return extremes / draw
    return (extremes + 1) / (most_draws + 1)


def on_average(items: Codes, annotators: Codes, y: Vector, likeness: float) -> Statistic:
    """A test statistic for how far apart the groups' means are, on the same items.

    `likeness` is the variance between annotators divided by the variance of the noise. The larger
    it is, the less extra weight an annotator gets for having many labels.
    """
    workloads = np.bincount(annotators)
    weights = workloads / (1 + likeness * workloads)
    item_means = totals(items, y) / np.bincount(items)[:, None]
    leans = totals(annotators, y - item_means[items]) / workloads[:, None]
    weighted = weights[:, None] * (leans - np.average(leans, axis=0, weights=weights))
    return lambda levels: sum_of_squares(levels, weighted, weights)


def on_single_items(items: Codes, annotators: Codes, y: Vector, weights: Vector) -> Statistic:
    """A test statistic for whether the groups see individual items differently.

    A label's peers are the other labels from its level on the same item. The statistic measures how
    well the peers predict the gap between that label and the other levels' labels of the item. They
    can do so only if the level has its own view of the item.

    The `weights`, from `undoing_shifts`, remove the differences in the levels' overall rates. No
    label is its own peer, and the sum is divided by its standard error over items, so a level does
    not score higher merely because its labels vary more.
    """
    sizes = np.bincount(items)
    usable = np.random.default_rng(seed_of("items")).permutation(np.flatnonzero(sizes > 2))
    ends = np.cumsum(sizes[usable])
    rows = np.isin(items, usable[ends - sizes[usable] < MOST_ANNOTATIONS])
    if not rows.any():
        return lambda levels: 0.0
    items, annotators, weights = pd.factorize(items[rows])[0], annotators[rows], weights[rows]
    weighted, sizes = weights[:, None] * y[rows], np.bincount(items)[items]
    item_weights, item_sums = np.bincount(items, weights), totals(items, weighted)

    def statistic(by_annotator: Codes) -> float:
        levels = by_annotator[annotators]
        cells = pd.factorize(items * (int(levels.max()) + 1) + levels)[0]
        counts = np.bincount(cells)[cells]
        used = np.flatnonzero((counts > 1) & (counts < sizes))
        if not len(used):
            return 0.0
        cell, item, level, own = cells[used], items[used], levels[used], weights[used]
        cell_weight = np.bincount(cell, own)[cell]
        parts = np.zeros(len(used))
        for column, of_items in zip(weighted[used].T, item_sums.T, strict=True):
            cell_sum = np.bincount(cell, column)[cell]
            gaps = column * (item_weights[item] - cell_weight) - own * (of_items[item] - cell_sum)
            gaps /= sizes[used]
            peers = (cell_sum - column) / (cell_weight - own)
            # Centring here cancels any error in the estimate of a level's shift.
            mass = np.abs(gaps)
            centres = np.bincount(level, mass * peers) / (np.bincount(level, mass) + 1e-12)
            parts += (peers - centres[level]) * gaps
        by_item = np.bincount(item, parts)
        return float(by_item.sum() / np.sqrt(by_item @ by_item + 1e-12))

    return statistic


def undoing_shifts(items: Codes, levels: Codes, labels: Codes) -> Vector:
    """A weight per annotation, by its level and label, that undoes each level's shift in log odds.

    Take two labels of one item that come from different levels and disagree. Under these weights,
    each is equally likely to be the one that chose a given class, whatever the item. This is the
    Mantel–Haenszel estimating equation.
    """
    cells, names = pd.factorize(items * (width := int(levels.max()) + 1) + levels)
    item, level = np.divmod(names, width)
    counts = totals(cells, np.eye(labels.max() + 1)[labels])
    sizes, by_level = np.bincount(items)[item, None], totals(level, counts)
    weights = np.ones(by_level.shape)
    for _ in range(ROUNDS):
        own = counts * weights[level]
        others = (totals(item, own)[item] - own) / sizes
        chose = totals(level, own * (others.sum(axis=1, keepdims=True) - others))
        passed = totals(level, others * (own.sum(axis=1, keepdims=True) - own))
        # Take the fourth root, since an odds ratio involves four weights and all move at once.
        weights *= ((passed + 0.5) / (chose + 0.5)) ** 0.25
        weights /= np.average(weights, axis=1, weights=by_level, keepdims=True)
    return np.asarray(weights[levels, labels])
