"""The areas under the ROC and precision-recall curves, for two classes.

An item counts as `t` positives and `1 − t` negatives, times its weight. The areas depend on the
items' order, so they are no functions of sums like the other metrics, and a study lacks them.
"""

import numpy as np

from pairflow.data.arrays import Vector
from pairflow.scoring.influence import ROUNDING, Influence, influence_of_gradients
from pairflow.weighting.comparison import grouping_matrix
from pairflow.weighting.rates import Ratings


def influence_on_areas(scores: Vector, ratings: Ratings) -> Influence:
    """`roc_auc` and `pr_auc`. `scores` has each item's probability of the positive class."""
    _, ranks = np.unique(-scores, return_inverse=True)  # tied items share a rank, and 0 is the top
    negative, positive = grouping_matrix(ranks).dot(ratings.totals).T
    if min(negative.sum(), positive.sum()) < ROUNDING:
        negative = positive = np.full(len(positive), np.nan)
    (roc, by_roc), (pr, by_pr) = _roc(negative, positive), _pr(negative, positive)
    values = {"roc_auc": np.clip(roc, 0, 1), "pr_auc": np.clip(pr, 0, 1)}
    return influence_of_gradients(values, np.dstack([by_roc, by_pr])[:, ranks], ratings)


def _roc(negative: Vector, positive: Vector) -> tuple[float, Vector]:
    """The chance that a positive outranks a negative, a tie being half, and its gradient."""
    positives_above = (positive.cumsum() - positive / 2) / positive.sum()
    negatives_below = 1 - (negative.cumsum() - negative / 2) / negative.sum()
    area = positive @ negatives_below / positive.sum()
    gradient = (positives_above - area) / negative.sum(), (negatives_below - area) / positive.sum()
    return area, np.array(gradient)


def _pr(negative: Vector, positive: Vector) -> tuple[float, Vector]:
    """Average precision, which is the mean precision at the positives' ranks, and its gradient."""
    called = (negative + positive).cumsum()
    per_call = np.divide(1, called, out=np.zeros(len(called)), where=called > ROUNDING)
    unclipped = positive.cumsum() * per_call
    precision = unclipped.clip(0, 1)  # negative weights can push it outside
    area = positive @ precision / positive.sum()
    # A further label changes the precision at its own rank, and at each lower one.
    pulls = positive * per_call * (np.abs(unclipped - precision) < 1e-6)
    changes = pulls * np.array([-precision, 1 - precision])
    gradient = changes[:, ::-1].cumsum(axis=1)[:, ::-1]
    gradient[1] += precision - area
    return area, gradient / positive.sum()
