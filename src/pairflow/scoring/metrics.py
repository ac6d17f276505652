"""Metrics of predicted distributions `q` against reference ones `t`: a row per item.

An item counts for each class by its share `t`, times its weight `w`.
A metric that is undefined is NaN, never 0.
"""

import numpy as np

from pairflow.data.arrays import Vector
from pairflow.data.labels import Classes, calls


def scores(q: Vector, t: Vector, w: Vector, classes: Classes) -> dict[str, float]:
    """Every metric that fits the classes, by name. Two classes are scored by the positive one."""
    biases, (precision, recall, f1) = class_bias(q, t, w), class_scores(q, t, w)
    common = {metric.__name__: metric(q, t, w) for metric in (brier, cross_entropy, accuracy)}
    found = {"mcb": np.abs(biases).sum() / 2}
    if classes.binary:
        found = {"bias": biases[1]} | found | {"acb": total_variation(q, t, w)} | common
        found |= {"precision": precision[1], "recall": recall[1], "f1": f1[1]}
    else:
        found |= {f"bias_{name}": bias for name, bias in zip(classes.names, biases, strict=True)}
        found |= {"total_variation": total_variation(q, t, w)} | common | {"macro_f1": macro(f1)}
        if classes.ordered:
            found["mean_bias"] = biases @ classes.values
            found["wasserstein"] = wasserstein(q, t, w, classes.values)
    return {name: float(value) for name, value in found.items()}


def ratio(top: Vector, bottom: Vector) -> Vector:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bottom > 0, top / bottom, np.nan)


def macro(by_class: Vector) -> Vector:
    """The mean over the classes that are labelled or predicted at all."""
    return ratio(np.nansum(by_class, axis=0), np.isfinite(by_class).sum(axis=0))


def _mean(values: Vector, w: Vector) -> Vector:
    return ratio(w @ values, w.sum())


def class_bias(q: Vector, t: Vector, w: Vector) -> Vector:
    return _mean(q - t, w)


def total_variation(q: Vector, t: Vector, w: Vector) -> Vector:
    """½ Σ |q − t|. With two classes, that is the absolute calibration bias |q − t|."""
    return _mean(np.abs(q - t).sum(axis=1) / 2, w)


def wasserstein(q: Vector, t: Vector, w: Vector, values: Vector) -> Vector:
    """How far probability must move along the scale to turn `q` into `t`."""
    return _mean(np.abs((q - t).cumsum(axis=1)[:, :-1]) @ np.diff(values), w)


def brier(q: Vector, t: Vector, w: Vector) -> Vector:
    """The squared error against the labels that `t` stands for, halved to lie in [0, 1]."""
    return _mean(brier_by_item(q, t), w)


def brier_by_item(q: Vector, t: Vector) -> Vector:
    return np.asarray(((q - t) ** 2 + t * (1 - t)).sum(axis=1) / 2)


def cross_entropy(q: Vector, t: Vector, w: Vector) -> Vector:
    return _mean(-(t * np.log(q.clip(1e-12))).sum(axis=1), w)


def accuracy(q: Vector, t: Vector, w: Vector) -> Vector:
    return _mean((calls(q) * t).sum(axis=1), w)


def class_scores(q: Vector, t: Vector, w: Vector) -> tuple[Vector, Vector, Vector]:
    return precision_recall_f1(w @ (calls(q) * t), w @ calls(q), w @ t)


def precision_recall_f1(
    hits: Vector, called: Vector, actual: Vector
) -> tuple[Vector, Vector, Vector]:
    return ratio(hits, called), ratio(hits, actual), ratio(2 * hits, called + actual)
