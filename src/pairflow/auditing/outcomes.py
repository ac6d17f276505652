"""Outcomes, the values that are averaged over annotations, and the uncertainty of their means."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from pairflow.data.arrays import Codes, Vector
from pairflow.data.labels import Classes
from pairflow.scoring.intervals import NO_WIDTH
from pairflow.scoring.means import Mean, wilson
from pairflow.weighting.rates import Ratings
from pairflow.weighting.weights import effective_size

POSITIVE_RATE, MEAN_LABEL = "positive rate", "mean label"


@dataclass(frozen=True)
class Outcome:
    name: str
    by_class: Vector  # the value of an annotation of each class

    @property
    def is_share(self) -> bool:
        return self.name != MEAN_LABEL


def class_shares(classes: Classes) -> list[Outcome]:
    ones = np.eye(len(classes.names))
    return [Outcome(f"share of {name}", ones[code]) for code, name in enumerate(classes.names)]


def outcomes(classes: Classes) -> list[Outcome]:
    """The positive rate or the mean label; for unordered classes, each class's share."""
    if classes.binary or classes.ordered:
        return [Outcome(POSITIVE_RATE if classes.binary else MEAN_LABEL, classes.values)]
    return class_shares(classes)


def values_of(outcomes: list[Outcome], labels: Codes) -> Vector:
    """A row per annotation, and a column per outcome."""
    return np.asarray(np.column_stack([outcome.by_class for outcome in outcomes])[labels])


def rates_of(outcomes: list[Outcome], ratings: Ratings) -> Vector:
    return np.array([ratings.rate @ outcome.by_class for outcome in outcomes])


def standard_error(y: Vector, w: Vector, clusters: Codes) -> float:
    """The weighted mean's standard error, with fixed weights, as in `svymean` of R's survey."""
    totals = np.bincount(clusters, w * (y - np.average(y, weights=w)))
    count = np.count_nonzero(np.bincount(clusters, w != 0))
    return (
        float(np.sqrt(count / (count - 1) * (totals @ totals)) / w.sum()) if count > 1 else np.nan
    )


def clustered_variance(residuals: Vector, w: Vector, clusters: Codes) -> tuple[float, float]:
    """The cluster-robust variance of a weighted mean, and its degrees of freedom.

    A heavy cluster pulls the mean towards itself, which shrinks its own residual. Dividing by (1 −
    its share) corrects that (CR2). Heavy clusters also lower the degrees of freedom.
    """
    shares = np.bincount(clusters, w) / w.sum()
    if np.count_nonzero(shares) < 2:
        return np.nan, np.nan
    totals = np.bincount(clusters, w * residuals) / w.sum()
    return float((totals**2 / (1 - shares)).sum()), max(effective_size(shares) - 1, 1)


def with_ends(mean: Mean, place: int, outcome: Outcome) -> dict[str, float]:
    """A mean as `value, low, high`. A share gets Wilson's interval at its effective sample size."""
    value = float(np.clip(mean.value[place], outcome.by_class.min(), outcome.by_class.max()))
    se, freedom = mean.se[place], mean.freedom[place]
    t = stats.t.ppf(0.975, freedom)
    if not outcome.is_share or np.isnan(se):
        return {"value": value, "low": value - t * se, "high": value + t * se}
    spread = max(value * (1 - value), min(se, 0.25))  # the value may be near 0 or 1 only by chance
    # If all labels are equal, be cautious: each annotator counts as one observation.
    size, t = (spread / se**2, t) if se > NO_WIDTH else (mean.annotators, stats.norm.ppf(0.975))
    low, high = wilson(value, size, t)
    return {"value": value, "low": low, "high": high}
