"""Move the pool's values to the population's, as far as the groups really differ.

A regression with a term per system and level estimates the population's values with next to no
bias, but it is as noisy as survey weights are. So each system's shift from the pool is shrunk by
how much of it is noise, as the shifts of all the systems together show.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax

from pairflow.base.errors import InputError
from pairflow.data.arrays import Vector
from pairflow.data.pool import Pool, cells_of
from pairflow.ranking.ballots import Ballots
from pairflow.ranking.estimates import Estimate, Fit, Uncertainty
from pairflow.ranking.pairs import ONE_VOTE, Strengths, chances_of
from pairflow.ranking.ratings import mean_ratings
from pairflow.ranking.regression import Regression
from pairflow.settings.options import Weighting
from pairflow.weighting.comparison import indicators
from pairflow.weighting.weights import weights_of

MOST_TERMS = 5_000
# The true shifts follow a t distribution, whose long tails let a single system differ a lot. Its
# scale has a half-Cauchy prior, in units of the shifts' noise. Both are grids of variances.
SCALES, TAILS = np.geomspace(1e-3, 1e6, 100), np.geomspace(0.1, 1e4, 30)
LOG_SCALE_SHARES = np.log(SCALES**0.5 / (1 + SCALES))
TAIL_SHARES = TAILS**-2 * np.exp(-2 / TAILS)  # for 4 degrees of freedom


def for_population(
    ballots: Ballots, pool: Pool, as_pool: Estimate | Strengths, balanced: Ballots | None
) -> tuple[Estimate, Ballots, Ballots]:
    """The population's values, and the ballots as weighted in those and in their differences.

    If the levels had queues of prompts, they are compared on the `balanced` ballots.
    """
    base = 1 if pool.base is None else pool.base / pool.base.mean()
    weights = weights_of(replace(pool, base=base * ballots.weights), Weighting())
    before = as_pool.chances if isinstance(as_pool, Strengths) else as_pool
    used = balanced or ballots
    after = _unshrunk(replace(used, weights=base * used.weights), pool.strata, weights, as_pool)
    start = _unshrunk(used, pool.strata, ballots.weights, as_pool) if balanced else before
    shift, kept = _shrunk(after - start, ballots)

    def blend(share: float) -> Ballots:
        return replace(ballots, weights=share * weights + (1 - share) * ballots.weights)

    # A mean rating also has the shift that all systems share, which is kept whole.
    in_gaps = blend(kept)
    return before + shift, in_gaps if ballots.are_pairs else blend((kept + 1) / 2), in_gaps


def _unshrunk(
    ballots: Ballots, strata: pd.DataFrame, weights: Vector, pool: Estimate | Strengths
) -> Estimate:
    """The population's values by the regression. The survey `weights` give each cell its share.

    Each term has a prior worth one ballot, or a level with few ballots would give wild values.
    """
    cells, first = cells_of(strata)
    levels = [pd.factorize(column.cat.codes)[0][first] for _, column in strata.items()]
    marks = indicators([np.zeros(len(first), np.intp), *levels])  # a row per cell
    count, terms = len(ballots.systems), marks.shape[1]
    if count * terms > MOST_TERMS:
        raise InputError(
            f"{count:,} systems and {terms - 1} levels need {count * terms:,} terms, and the limit "
            f"is {MOST_TERMS:,}. Name fewer variables in --on, or merge levels with --recode."
        )
    shares = np.bincount(cells, weights) / weights.sum()
    # Each level may also be harsher than the others, or favour one side more.
    design = sparse.hstack([_by_level(ballots.design, marks[cells]), marks[cells]], "csr")
    if isinstance(pool, Strengths):
        centre, side, ridges = pool.of_systems, pool.side, [ONE_VOTE, ONE_VOTE]
        design = design[:, : count * terms] if side is None else design
    else:
        centre, side, ridges = pool.value, None, [1, 1e-6]
    ridge = np.repeat(np.array(ridges, float), [count * terms, design.shape[1] - count * terms])
    model = Regression(ballots, design, ridge, ballots.design @ centre + (side or 0))

    by_cell = centre + marks @ model.coefficients[: count * terms].reshape(terms, count)
    if ballots.are_pairs:
        # A mixture of groups is no Bradley-Terry model, so average chances and not strengths.
        value, slopes = np.zeros(count), np.zeros((terms, count, count))
        for share, strengths, own in zip(shares, by_cell, marks.tolil().rows, strict=True):
            chances, by_strength = chances_of(strengths)
            value += share * chances
            slopes[own] += share * by_strength
        slopes, noise = slopes.reshape(-1, count), 1.0
    else:
        mix = shares @ marks
        value = shares @ by_cell + mix @ model.coefficients[count * terms :]
        slopes = np.vstack([np.kron(mix[:, None], np.eye(count)), np.outer(mix, np.ones(count))])
        noise = float(np.average(model.residuals**2, weights=ballots.weights))
    effects = model.inverse[:, : len(slopes)] @ slopes
    unseen = noise * (effects.T * ridge) @ effects
    found = Estimate.of(
        value, Fit(ballots, design, model.residuals, effects, model.leverage), unseen
    )
    if ballots.are_pairs:
        return found
    # The regression has no term per rater or prompt, so their effects are left in its residuals.
    left = replace(ballots, y=model.residuals)
    allowance = mean_ratings(left) - mean_ratings(left, plain=True)
    return replace(found + allowance, unseen=unseen)


def _by_level(design: sparse.csr_array, marks: sparse.csr_array) -> sparse.csr_array:
    """Each row's Kronecker product: a copy of the design's columns for each of its marks."""
    rows, count = design.shape
    columns = marks.indices.reshape(rows, -1, 1) * count + design.indices.reshape(rows, 1, -1)
    signs = np.broadcast_to(design.data.reshape(rows, 1, -1), columns.shape)
    starts = np.arange(0, columns.size + 1, columns[0].size, dtype=np.int32)
    shape = rows, count * marks.shape[1]
    return sparse.csr_array((signs.ravel(), columns.ravel(), starts), shape)


def _shrunk(shift: Estimate, ballots: Ballots) -> tuple[Estimate, float]:
    """The part of each system's shift that is likely to be real, and the mean share that is kept.

    A shift that all systems share changes no rank, and is kept whole.
    """
    count, shares = len(ballots.systems), ballots.amounts / ballots.amounts.sum()
    centring = np.eye(count) - shares[:, None]
    own = shift @ centring
    unseen = np.diag(own.unseen)
    seen = (Uncertainty.of(own, ballots).of_values().se ** 2 - unseen).clip(0)
    # One system's variance is too noisy to shrink by, so take it from its number of ballots.
    noise = np.nansum(seen * shares) / max(np.isfinite(seen).sum(), 1) / shares + unseen + 1e-300
    kept, doubt = _posterior(own.value, noise)

    level = np.full(count, 1 / count) if ballots.are_pairs else shares  # chances average to ½
    recentring = np.eye(count) - level[:, None]
    found = shift @ (centring * kept @ recentring + level[:, None])
    lost = (recentring.T * doubt) @ recentring * count / (count - 1)
    return replace(found, unseen=found.unseen + lost), float(kept.mean())


def _posterior(shifts: Vector, noise: Vector) -> tuple[Vector, Vector]:
    """The share of each shift to keep, and the variance that is added by not keeping it all."""
    true = np.median(noise) * SCALES[:, None, None] * TAILS[:, None]  # scale × tail × system
    total = true + noise
    densities = np.exp(-(shifts**2) / total / 2) / np.sqrt(total) * TAIL_SHARES[:, None] + 1e-300
    by_scale = densities.sum(axis=1)
    # The shifts are centred, which leaves one fewer than there are systems.
    of_scales = softmax(np.log(by_scale).sum(axis=1) * (1 - 1 / len(shifts)) + LOG_SCALE_SHARES)
    chances = densities / by_scale[:, None] * of_scales[:, None, None]
    kept, square = ((chances * (true / total) ** power).sum(axis=(0, 1)) for power in (1, 2))
    return kept, (kept - square) * noise + (square - kept**2) * shifts**2
