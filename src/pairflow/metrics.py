"""Metrics of predicted probabilities `q` against reference probabilities `t`, one per item.

An item counts as `t` positives and `1 − t` negatives, times its weight `w`.
A metric that is undefined is NaN, never 0.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
THRESHOLD = 0.5


def _ratio(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom > 0 else np.nan


def _mean(values: Vector, w: Vector) -> float:
    return _ratio((values * w).sum(), w.sum())


def bias(q: Vector, t: Vector, w: Vector) -> float:
    return _mean(q - t, w)


def mcb(q: Vector, t: Vector, w: Vector) -> float:
    """Mean calibration bias: |mean(q) − mean(t)|."""
    return abs(bias(q, t, w))


def acb(q: Vector, t: Vector, w: Vector) -> float:
    """Absolute calibration bias: mean |q − t|."""
    return _mean(np.abs(q - t), w)


def brier(q: Vector, t: Vector, w: Vector) -> float:
    """The squared error against the labels that `t` stands for: (q − t)² + t (1 − t)."""
    return _mean(t * (1 - q) ** 2 + (1 - t) * q**2, w)


def cross_entropy(q: Vector, t: Vector, w: Vector) -> float:
    q = q.clip(1e-12, 1 - 1e-12)
    return _mean(-t * np.log(q) - (1 - t) * np.log1p(-q), w)


def accuracy(q: Vector, t: Vector, w: Vector) -> float:
    return _mean(np.where(q > THRESHOLD, t, 1 - t), w)


def precision(q: Vector, t: Vector, w: Vector) -> float:
    return _mean(t, w * (q > THRESHOLD))


def recall(q: Vector, t: Vector, w: Vector) -> float:
    return _mean((q > THRESHOLD).astype(float), w * t)


def f1(q: Vector, t: Vector, w: Vector) -> float:
    called = w * (q > THRESHOLD)
    return _ratio(2 * (called * t).sum(), called.sum() + (w * t).sum())


METRICS: list[Callable[[Vector, Vector, Vector], float]] = [
    *(bias, mcb, acb, brier, cross_entropy),
    *(accuracy, precision, recall, f1),
]
