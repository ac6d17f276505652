"""How two groups differ on the items that both rated."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from pairflow.auditing.groups import Groups
from pairflow.auditing.outcomes import Outcome, clustered_variance
from pairflow.data.arrays import Codes, Vector
from pairflow.data.crowd import MISSING
from pairflow.data.votes import Votes, shared_items

KEYS = ["variable", "group_a", "group_b", "outcome", "items"]
FOUND = ["difference", "error", "freedom"]


def differences_table(votes: Groups, outcomes: list[Outcome], weights: Vector) -> pd.DataFrame:
    """A row per pair of levels and outcome. `weights` has each item's weight, by item code."""
    rows = []
    for variable, levels in votes.items():
        for a, b in combinations((level for level in levels if level != MISSING), 2):
            shared = shared_items(levels[a], levels[b])
            for outcome in outcomes:
                found = _difference((levels[a], levels[b]), shared, outcome.by_class, weights)
                rows.append((variable, a, b, outcome.name, len(shared[0]), *found))
    table = pd.DataFrame(rows, columns=KEYS + FOUND)
    difference, error, freedom = (table.pop(name).astype(float) for name in FOUND)
    reach, p = stats.t.ppf(0.975, freedom) * error, 2 * stats.t.sf(abs(difference / error), freedom)
    return table.assign(difference=difference, low=difference - reach, high=difference + reach, p=p)


def _difference(
    pair: tuple[Votes, Votes], shared: tuple[Codes, Codes], values: Vector, weights: Vector
) -> tuple[float, float, float]:
    """The mean over items of (a's mean − b's mean), its standard error and its degrees of freedom.

    This is a mean over pairs of annotations, one from each group, so it is clustered two ways: by
    a's annotator and by b's. The variance is the sum of those two variances, minus the variance of
    the single pairs, which both include.
    """
    if not (items := len(shared[0])):
        return np.nan, np.nan, np.nan
    counts = [group.counts[rows] for group, rows in zip(pair, shared, strict=True)]
    sizes = [group_counts.sum(axis=1) for group_counts in counts]
    means = [group_counts @ values / size for group_counts, size in zip(counts, sizes, strict=True)]
    w = weights[pair[0].items[shared[0]]]
    difference = float(np.average(means[0] - means[1], weights=w))
    sides = []
    expectations = [means[1] + difference, means[0] - difference]
    for group, rows, size, expected in zip(pair, shared, sizes, expectations, strict=True):
        among_shared = np.full(len(group.items), -1)
        among_shared[rows] = np.arange(items)
        places = among_shared[group.places]
        used = places >= 0
        residuals = values[group.labels[used]] - expected[places[used]]
        sides.append(
            clustered_variance(residuals, (w / size)[places[used]], group.annotators[used])
        )
    variances, freedoms = np.array(sides).T
    within = sum(c @ values**2 / n - m**2 for c, n, m in zip(counts, sizes, means, strict=True))
    squares = within + (means[0] - means[1] - difference) ** 2
    of_pairs = w**2 @ (squares / (sizes[0] * sizes[1])) / w.sum() ** 2
    variance = np.maximum(variances.sum() - of_pairs, variances.max())
    if not variance > 1e-18:
        return difference, np.nan, np.nan
    return difference, np.sqrt(variance), variances.sum() ** 2 / (variances**2 / freedoms).sum()
