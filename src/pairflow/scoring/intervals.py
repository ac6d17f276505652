"""95% intervals of scores and of their differences, over items, annotators and training runs.

The variance uses two-way clustering, by item and by annotator (Cameron, Gelbach and Miller, 2011).
Both parts include the noise of single labels, so that noise is subtracted once.
"""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit, stdtrit

from pairflow.data.arrays import Vector
from pairflow.scoring.influence import Influence
from pairflow.weighting.rates import Ratings

NO_WIDTH = 1e-10
DISTANCES = ["acb", "total_variation", "manhattan", "wasserstein"]
AREAS = ["roc_auc", "pr_auc"]
HIGHEST = {"cross_entropy": np.inf, "wasserstein": np.inf, "manhattan": 2}  # for the others, 1

Block = dict[str, Any]


class Annotators:
    """The annotators as clusters, with the corrections needed for the variance between them."""

    def __init__(self, *draws: Ratings) -> None:
        """All the `draws` must hold the same annotations. Only their weights may differ."""
        self.by_person, self.by_pair = draws[0].layout.by_person, draws[0].layout.by_pair
        shares = np.mean([self.by_person @ draw.scored_weights for draw in draws], axis=0)
        leverage = np.mean([self.by_person @ _leverage(draw) for draw in draws], axis=0)
        self.count = int(np.count_nonzero(shares))
        # Each annotator pulls their level's mean towards themselves, which shrinks their residual.
        # The CR2 correction undoes that. A level's only annotator has no residual at all, and is
        # assumed to vary as much as the others.
        seen = leverage < 1 - 1e-6
        self.seen, self.leverage = seen, leverage
        squares = shares[seen].round(12) ** 2  # weights that cancel leave a rounding error
        self.factors, self.freedom = np.full(len(shares), np.nan), 1.0
        if squares.any():
            self.factors = np.divide(1, 1 - leverage, out=np.zeros(len(shares)), where=seen)
            self.factors *= shares @ shares / squares.sum()
            self.freedom = max(squares.sum() ** 2 / (squares**2 @ (1 / (1 - leverage[seen]))), 1)

    def variance(self, by_annotation: Vector) -> tuple[Vector, Vector]:
        """The variance between annotators, and the part of it that is noise in single labels."""
        noise = self.by_pair @ by_annotation
        between = self.factors @ (self.by_person @ by_annotation) ** 2
        return between, np.einsum("ij,ij->j", noise, noise)


def _leverage(ratings: Ratings) -> Vector:
    return ratings.comparison.leverage if ratings.comparison else ratings.layout.votes


def standard_errors(score: Influence, annotators: Annotators | None) -> tuple[Vector, Vector]:
    """Each metric's standard error, and its degrees of freedom by Satterthwaite's approximation."""
    draws, by_item = len(score.values), score.by_item.mean(axis=0)
    variance = (squares := by_item**2).sum(axis=0)
    # `doubt` is Satterthwaite's denominator: the sum of each variance component squared over its
    # degrees of freedom. The items' component has few of those if a few items dominate it.
    items = np.maximum(np.count_nonzero(squares, axis=0), 2)
    doubt = np.maximum(
        variance**2 / (items - 1), ((squares**2).sum(axis=0) - variance**2 / items) / 2
    )
    if annotators:
        between, noise = annotators.variance(score.by_annotation)
        variance = variance + np.maximum(between - noise, 0)
        doubt = doubt + (between > noise) * between**2 / annotators.freedom
    if draws > 1:
        # Draws also differ because their test items differ. That is counted above, so subtract it.
        between = score.values.var(axis=0, ddof=1) / draws
        noise = score.by_item.var(axis=0, ddof=1).sum(axis=0) / draws
        training = np.maximum(between - noise, 0)
        variance, doubt = variance + training, doubt + training**2 / (draws - 1)
    with np.errstate(invalid="ignore"):
        return np.sqrt(variance), np.maximum(np.nan_to_num(variance**2 / doubt), 1)


def intervals(
    score: Influence, annotators: Annotators | None, baseline: Influence | None = None
) -> Block:
    """The columns `metric, value, low, high, se` for `score`, or for `score` minus `baseline`."""
    gap = score - baseline if baseline else score
    metrics, value = np.array(score.metrics), gap.values.mean(axis=0)
    se, freedom = standard_errors(gap, annotators)
    reach = reach_of(se, freedom)
    ends = np.array([value - reach, value + reach])
    is_bias, mcb = np.char.startswith(metrics, "bias"), metrics == "mcb"
    if mcb.any():
        gaps = sums = value[is_bias], reach[is_bias]
        if baseline:
            total = score.only(names := metrics[is_bias].tolist()) + baseline.only(names)
            sums = total.values.mean(axis=0), reach_of(*standard_errors(total, annotators))
        low, high = value[mcb] + _reach_of_sizes(gaps, sums)
        ends[:, mcb] = np.minimum(ends[0, mcb], low), np.maximum(ends[1, mcb], high)
        # Two absolute biases cannot differ by more than the signed biases do.
        gap_size, gap_reach = (np.abs(part).sum() / min(is_bias.sum(), 2) for part in gaps)
        bound = np.maximum(np.abs(value[mcb]), gap_size) + gap_reach
        ends[:, mcb] = ends[:, mcb].clip(-bound, bound)
    # Drop intervals of zero width: 3 hits of 3 have no jackknife variance, but prove little.
    ends[:, ~(ends[1] - ends[0] > NO_WIDTH)] = np.nan
    if not baseline:
        ends = _within_bounds(metrics, value, ends)
    return {"metric": metrics, "value": value, "low": ends[0], "high": ends[1], "se": se}


def _within_bounds(metrics: NDArray[np.str_], value: Vector, ends: Vector) -> Vector:
    # Distances are skewed, since an unusual pool raises them whichever way it leans. So their
    # intervals are formed on the log scale.
    skewed = np.isin(metrics, DISTANCES) & (value > ends[1] - value)
    ends[:, skewed] = value[skewed] * np.exp(ends[:, skewed] / value[skewed] - 1)
    # An area varies less the nearer it is to 1, so its interval is formed on the logit scale.
    area = value[is_area := np.isin(metrics, AREAS) & (value > 0) & (value < 1)]
    ends[:, is_area] = expit(logit(area) + (ends[:, is_area] - area) / (area * (1 - area)))
    is_signed = np.char.find(metrics, "bias") >= 0
    return np.where(is_signed, ends, ends.clip(0, [HIGHEST.get(name, 1) for name in metrics]))


def reach_of(se: Vector, freedom: Vector, comparisons: int = 1) -> Vector:
    """Half the width of a 95% interval, widened for several `comparisons` (Bonferroni)."""
    return np.asarray(stdtrit(freedom, 1 - 0.025 / comparisons) * se)


def _reach_of_sizes(gaps: tuple[Vector, Vector], sums: tuple[Vector, Vector]) -> Vector:
    """How far |a| − |b| may fall and rise, given the value and half-width of a − b and of a + b.

    A standard error would treat the signs of the biases a and b as known. With several classes, the
    results are summed and halved, as in `mcb`.
    """

    def size_gap(gap_step: int, sum_step: int) -> Vector:
        gap, total = gaps[0] + gap_step * gaps[1], sums[0] + sum_step * sums[1]
        return np.asarray((np.abs(total + gap) - np.abs(total - gap)) / 2)

    corners = np.array([size_gap(*steps) for steps in product([-1, 1], repeat=2)]) - size_gap(0, 0)
    reach = np.array([corners.min(axis=0).sum(), corners.max(axis=0).sum()])
    return np.asarray(reach / min(len(gaps[0]), 2))


def as_table(blocks: list[Block]) -> pd.DataFrame:
    """Stack blocks into one table. A block is a result of `intervals`, plus constant columns."""
    columns = {
        name: [np.broadcast_to(block[name], len(block["metric"])) for block in blocks]
        for name in blocks[0]
    }
    return pd.DataFrame({name: np.concatenate(parts) for name, parts in columns.items()})
