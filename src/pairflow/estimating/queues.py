"""What an item's mix of annotators says about the item, if groups rated different sets of items.

Such a set is called a queue, as when one team reviews flagged comments and another the rest.
"""

import numpy as np
from scipy import sparse

from pairflow.data.arrays import Codes, Vector
from pairflow.estimating.variances import totals
from pairflow.weighting.comparison import indicators

TINY = 1e-9


def queue_effects(items: Codes, levels: list[Codes], y: Vector) -> Vector:
    """For each item and class: the effect of the item's mix of levels, beyond the levels' leans.

    A level's lean is measured within items. If items were assigned at random, the same lean shows
    between items, so any excess between items belongs to the items themselves (Mundlak's approach).
    An excess that chance could explain is set to 0.
    """
    sizes = np.bincount(items)
    if not levels:
        return np.zeros((len(sizes), y.shape[1]))
    x, y = indicators(levels), y - y.mean(axis=0)
    mix = sparse.diags_array(1 / sizes) @ indicators([items]).T @ x
    centre, means = x.mean(axis=0), totals(items, y) / sizes[:, None]
    contrasts, between = _contrasts(
        _products(x, centre, np.ones(len(y))), _products(mix, centre, sizes.astype(float))
    )
    residuals = y - means[items]
    excess = contrasts.T @ (mix.T @ (sizes[:, None] * means)) / between[:, None]
    excess -= contrasts.T @ (x.T @ residuals) / (1 - between[:, None])
    spread = _products(mix, centre, sizes**2 * (means**2).sum(axis=1))
    variance = (contrasts * (spread @ contrasts)).sum(axis=0) / between**2
    variance += (residuals**2).sum() / max(len(y) - len(sizes), 1) / (1 - between)
    # The threshold is two standard errors, and higher if many contrasts could stand out by chance.
    by_chance = (4 + 2 * np.log(max(len(between), 1))) * variance
    kept = np.maximum(1 - by_chance / ((excess**2).sum(axis=1) + TINY), 0)
    slopes = contrasts @ (kept[:, None] * excess)
    return np.asarray(mix @ slopes - centre @ slopes)


def _products(x: sparse.csr_array, centre: Vector, weights: Vector) -> Vector:
    """Σ weight (x − centre)(x − centre)ᵀ, expanded so that `x` stays sparse."""
    crossed = np.outer(weights @ x, centre)
    squares = (x.T @ x.multiply(weights[:, None])).toarray()
    return np.asarray(squares - crossed - crossed.T + weights.sum() * np.outer(centre, centre))


def _contrasts(total: Vector, between_items: Vector) -> tuple[Vector, Vector]:
    """Uncorrelated contrasts of levels, and the share of each one's variance between items.

    A contrast is kept only if it varies both within and between items, as the two are compared.
    """
    values, vectors = np.linalg.eigh(total)
    real = values > TINY * max(values.max(), 1)
    whitened = vectors[:, real] / np.sqrt(values[real])
    shares, turns = np.linalg.eigh(whitened.T @ between_items @ whitened)
    usable = (shares > TINY) & (shares < 1 - TINY)
    return whitened @ turns[:, usable], shares[usable]
