"""Metrics of predicted distributions `q` against reference distributions `t`.

An item counts towards each class by its share `t` of that class times its weight `w`. Every metric
is a function of sums over items, so it is cheap to recompute without one item or annotation. An
undefined metric is NaN, never 0.
"""

from typing import Any

import numpy as np

from pairflow.data.arrays import Vector
from pairflow.data.labels import Classes, calls

Terms = dict[str, Vector]


def scores(q: Vector, t: Vector, w: Vector, classes: Classes) -> dict[str, float]:
    """Every metric that fits the classes, by name. `q` and `t` have a row per item."""
    terms = terms_by_item(q.T, calls(q).T, t.T * w, classes)
    return {name: value.item() for name, value in scores_of(summed(terms), classes).items()}


def as_reported(found: dict[str, Any], q: Vector, totals: Vector) -> dict[str, Any]:
    """Empty the cross-entropy if it is really infinite: a label that occurs has probability 0."""
    is_infinite = totals[q <= 0].round(12).any()
    return found | {"cross_entropy": np.nan * found["cross_entropy"]} if is_infinite else found


def terms_by_item(q: Vector, called: Vector, actual: Vector, classes: Classes) -> Terms:
    """What each item adds to the sums. Arguments have a row per class and a column per item.

    `called` is one-hot, and `actual` is t × w.
    """
    w = actual.sum(axis=0)
    excess = q * w - actual
    # Negative weights can push an item's share outside [0, 1]. Sums stay correct, but distances do
    # not, so the shares are clipped for those. The same goes for a `q` averaged over annotators.
    error = _clipped(q) if (q < 0).any() else q
    error = error - _clipped(np.divide(actual, w, out=q.astype(float), where=w != 0))
    terms = {
        "actual": actual,
        "called": called * w,
        "hits": called * actual,
        "excess": excess,
        # ½ Σ |q − t|. With two classes, that is the absolute calibration bias |q − t|.
        "total_variation": w * np.abs(error).sum(axis=0) / 2,
        # The mean squared error against labels drawn from `t`, halved to lie in [0, 1].
        "brier": ((q * (excess - actual)).sum(axis=0) + w) / 2,
        "cross_entropy": -(actual * np.log(q.clip(1e-12))).sum(axis=0),
    }
    if classes.ordered and not classes.binary:
        # How far probability must move along the scale to turn `q` into `t`.
        terms["wasserstein"] = w * (np.diff(classes.values) @ np.abs(error.cumsum(axis=0)[:-1]))
    for name, cost in costs(classes).items():
        terms[name] = (cost @ called * actual).sum(axis=0)
    return terms


def costs(classes: Classes) -> Terms:
    """LeWiDi's measures per annotator: what it costs to call one class if the label is another."""
    found = {"error_rate": 1 - np.eye(len(classes.names))}
    if classes.ordered and not classes.binary:
        values = classes.values
        # LeWiDi divides by the scale's number of points: 6 for a scale from 1 to 6, and not 5.
        size = np.ptp(values) + np.diff(values).min()
        found["normalised_absolute_distance"] = np.abs(values[:, None] - values) / size
    return found


def _clipped(shares: Vector) -> Vector:
    shares = shares.clip(0)
    return np.asarray(shares / shares.sum(axis=0).clip(1))


def summed(terms: Terms) -> Terms:
    return {name: term.sum(axis=-1, keepdims=True) for name, term in terms.items()}


def scores_of(sums: Terms, classes: Classes) -> dict[str, Vector]:
    """The metrics for each column of `sums`. A binary task is scored on its positive class."""
    total = sums["actual"].sum(axis=0)

    def mean(name: str) -> Vector:
        return ratio(sums[name], total)

    biases = mean("excess")
    by_class = precision_recall_f1(sums["hits"], sums["called"], sums["actual"])
    precision, recall, f1 = (values.clip(0, 1) for values in by_class)
    common = {name: mean(name).clip(0) for name in ("brier", "cross_entropy")}
    common["accuracy"] = mean("hits").sum(axis=0).clip(0, 1)
    lewidi = {"manhattan": 2 * mean("total_variation")}
    lewidi |= {name: mean(name).clip(0, 1) for name in costs(classes)}
    found = {"mcb": np.abs(biases).sum(axis=0) / 2}
    if classes.binary:
        found = {"bias": biases[1]} | found | {"acb": mean("total_variation")} | common
        return found | {"precision": precision[1], "recall": recall[1], "f1": f1[1]} | lewidi
    found |= {f"bias_{name}": bias for name, bias in zip(classes.names, biases, strict=True)}
    found |= {"total_variation": mean("total_variation")} | common | {"macro_f1": macro(f1)}
    if classes.ordered:
        found |= {"mean_bias": classes.values @ biases, "wasserstein": mean("wasserstein")}
    return found | lewidi


def ratio(top: Vector, bottom: Vector) -> Vector:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bottom > 0, top / bottom, np.nan)


def macro(by_class: Vector) -> Vector:
    """The mean over the classes that are labelled or predicted at all."""
    return ratio(np.nansum(by_class, axis=0), np.isfinite(by_class).sum(axis=0))


def brier_by_item(q: Vector, t: Vector) -> Vector:
    return np.asarray(((q - t) ** 2 + t * (1 - t)).sum(axis=1) / 2)


def precision_recall_f1(
    hits: Vector, called: Vector, actual: Vector
) -> tuple[Vector, Vector, Vector]:
    return ratio(hits, called), ratio(hits, actual), ratio(2 * hits, called + actual)
