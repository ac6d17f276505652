"""What is averaged over annotations, and how sure such an average is."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from pairflow.data.arrays import Codes, Vector
from pairflow.data.labels import Classes
from pairflow.weighting.weights import effective_size

POSITIVE_RATE, MEAN_LABEL = "positive rate", "mean label"


@dataclass(frozen=True)
class Outcome:
    name: str
    by_class: Vector  # what an annotation of each class counts for

    @property
    def is_share(self) -> bool:
        return self.name != MEAN_LABEL


def class_shares(classes: Classes) -> list[Outcome]:
    ones = np.eye(len(classes.names))
    return [
        Outcome(f"share of {name}", one_hot)
        for name, one_hot in zip(classes.names, ones, strict=True)
    ]


def outcomes(classes: Classes) -> list[Outcome]:
    """The positive rate or the mean label; for unordered classes, each class's share."""
    if classes.binary or classes.ordered:
        return [Outcome(POSITIVE_RATE if classes.binary else MEAN_LABEL, classes.values)]
    return class_shares(classes)


def standard_error(y: Vector, w: Vector, clusters: Codes) -> float:
    """The weighted mean's standard error, with fixed weights, as in `svymean` of R's survey."""
    totals = np.bincount(clusters, w * (y - np.average(y, weights=w)))
    count = np.count_nonzero(np.bincount(clusters))
    return (
        float(np.sqrt(count / (count - 1) * (totals @ totals)) / w.sum()) if count > 1 else np.nan
    )


def clustered_variance(residuals: Vector, w: Vector, clusters: Codes) -> tuple[float, float]:
    """The variance of a weighted mean, and its degrees of freedom.

    A heavy cluster pulls the mean towards itself and so hides its own residual. Dividing by
    1 − its share corrects that (CR2). Heavy clusters also lower the degrees of freedom.
    """
    shares = np.bincount(clusters, w) / w.sum()
    if np.count_nonzero(shares) < 2:
        return np.nan, np.nan
    totals = np.bincount(clusters, w * residuals) / w.sum()
    return float((totals**2 / (1 - shares)).sum()), max(effective_size(shares) - 1, 1)


def interval(y: Vector, w: Vector, clusters: Codes, is_share: bool) -> tuple[float, float]:
    """95%, clustered. For a share it is Wilson's at the effective size, so it stays in [0, 1]."""
    mean = float(np.average(y, weights=w))
    variance, freedom = clustered_variance(y - mean, w, clusters)
    t = stats.t.ppf(0.975, freedom)
    if not is_share:
        return mean - t * np.sqrt(variance), mean + t * np.sqrt(variance)
    if 0 < mean < 1:
        size = mean * (1 - mean) / max(variance, mean * (1 - mean) / effective_size(w))
    else:  # all labels are equal, so be cautious: count each annotator as one observation
        size = freedom + 1
    middle = mean + t**2 / (2 * size)
    reach = t * np.sqrt(mean * (1 - mean) / size + t**2 / (4 * size**2))
    low, high = np.clip(np.array([middle - reach, middle + reach]) / (1 + t**2 / size), 0, 1)
    return low, high
