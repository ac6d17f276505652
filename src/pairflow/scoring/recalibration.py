"""Recalibration: add a constant per class to the logits, so the mean prediction matches a rate."""

import numpy as np
from scipy import optimize, special

from pairflow.base.errors import InputError
from pairflow.data.arrays import Vector

CLOSE_ENOUGH = 1e-6


def fit_shift(q: Vector, weights: Vector, rate: Vector) -> Vector:
    """Find the b for which the weighted mean of softmax(log q + b) equals `rate`, with b[0] = 0.

    `q` has a row per item and a column per class. That mean minus `rate` is the gradient of the
    convex function that is minimised here, so there is at most one solution.
    """
    weights, shift = weights / weights.sum(), np.zeros(len(rate))
    possible = weights @ q > 0  # no shift can raise a chance of 0
    with np.errstate(divide="ignore"):
        logits, rate = np.log(q[weights != 0][:, possible]), rate[possible] / rate[possible].sum()
    weights = weights[weights != 0]
    if possible.sum() < 2:
        return shift

    def value_and_gradient(free: Vector) -> tuple[float, Vector]:
        shifted = logits + np.append(0, free)
        value = weights @ special.logsumexp(shifted, axis=1) - free @ rate[1:]
        return value, (weights @ special.softmax(shifted, axis=1) - rate)[1:]

    def hessian(free: Vector) -> Vector:
        p = special.softmax(logits + np.append(0, free), axis=1)[:, 1:]
        return np.asarray(np.diag(weights @ p) - (weights[:, None] * p).T @ p)

    start = np.zeros(len(rate) - 1)
    options = {"gtol": 1e-12, "maxiter": 100, "max_trust_radius": 10}
    found = optimize.minimize(
        value_and_gradient, start, jac=True, hess=hessian, method="trust-exact", options=options
    )
    if not np.abs(found.jac).max() < CLOSE_ENOUGH:
        raise InputError(
            "No shift brings the mean prediction to the population's rate, since too many "
            "probabilities are exactly 0 or 1. Give them unrounded."
        )
    shift[possible] = np.append(0, found.x)
    return shift


def weighted_rate(totals: Vector) -> Vector:
    """Each class's share, given `totals`: each item's weighted count of each class.

    A class with no annotations counts as half an item, since a rate of 0 would need an infinite
    shift.
    """
    by_class = totals.sum(axis=0)
    by_class = np.where(by_class > 0, by_class, 0.5 * totals.sum() / totals.any(axis=1).sum())
    return np.asarray(by_class / by_class.sum())


def rate_for_held_out(q: Vector, totals: Vector, other_totals: Vector) -> Vector:
    """The target for the mean of `q` on a few held-out items, given the labels of similar items.

    The held-out items' rate differs by chance from the rate of all items. Part of that difference
    comes from their texts, and the model should follow it; the rest is noise in their labels. So
    this uses the regression estimator of double sampling:

        rate = all + slope × (held out − all)

    The slope is that of the predictions on the labels. With no other items, the result is the
    held-out items' own rate.
    """
    own_rate, overall = weighted_rate(totals), weighted_rate(np.vstack([totals, other_totals]))
    mass = totals.sum(axis=1)
    q, totals, mass = q[mass > 0], totals[mass > 0], mass[mass > 0]
    labels = totals / mass[:, None] - own_rate
    predictions = q - np.average(q, axis=0, weights=mass)
    spread = mass @ (labels**2).sum(axis=1)
    slope = mass @ (labels * predictions).sum(axis=1) / spread if spread else 0.0
    return np.asarray(overall + np.clip(slope, 0, 1) * (own_rate - overall))
