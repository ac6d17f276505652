"""The 95% interval of each item's share, from its estimate and its variance."""

import numpy as np
from scipy.special import betainc, betaincinv

from pairflow.data.arrays import Vector

TAIL = 0.025
LEAST_COUNT = 0.25  # the least pseudo-count on each side, as an estimate near 0 or 1 was clipped


def share_intervals(share: Vector, variance: Vector) -> tuple[Vector, Vector]:
    """Intervals from Beta distributions with the mean `share` and, on average, this `variance`.

    The linear model's variance is the same at any share. A Beta's variance shrinks towards shares
    of 0 and 1, as it must.
    """
    size = np.maximum(np.mean(share * (1 - share)) / variance - 1, 1)
    yes, no = size * share, size * (1 - share)
    low, high = 1 - _upper_end(no, yes), _upper_end(yes, no)
    return np.minimum(low, share), np.maximum(high, share)


def _upper_end(yes: Vector, no: Vector) -> Vector:
    """The upper end of each interval.

    If few items have a share above ½, the density above ½ is boosted as if half of them did.
    Otherwise the intervals would reach 95% coverage on the many items near 0, and miss the few high
    ones that matter.
    """
    rate = max(betainc(no + 1e-9, yes + 1e-9, 0.5).mean(), 1 / (len(yes) + 1))
    boost = max((1 - rate) / rate, 1)
    yes, no = np.maximum(yes, LEAST_COUNT), np.maximum(no, LEAST_COUNT)
    above = betainc(no, yes, 0.5)
    # Find the tail of the boosted distribution, and convert it to a tail of the Beta itself.
    tail = TAIL * (1 + (boost - 1) * above)
    tail = np.maximum(tail / boost, tail - (boost - 1) * above)
    return np.asarray(betaincinv(yes, no, 1 - tail))
