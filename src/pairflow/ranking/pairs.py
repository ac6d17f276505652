"""Bradley-Terry strengths from side-by-side votes, and the chances of winning that they give.

In that model, the first of a pair wins with the chance expit(its strength − the other's + side).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from pairflow.base.errors import InputError
from pairflow.base.prose import some
from pairflow.data.arrays import Codes, Mask, Vector
from pairflow.ranking.ballots import UNANIMOUS_DOUBT, Ballots
from pairflow.ranking.estimates import Estimate, Fit
from pairflow.ranking.regression import MOST_STEPS, SETTLED, Regression

ONE_VOTE = 0.25  # the information in one vote between equals
NO_PRIOR = 1e-8  # only fixes the strengths' mean, which the votes leave open
# The side's advantage is fitted only if this share of the votes shows a pair in its rarer order.
LEAST_SWAPPED = 0.05
ELO_MEAN, ELO_SCALE = 1000, 400 / np.log(10)


@dataclass(frozen=True)
class Strengths:
    of_systems: Vector
    side: float | None  # the first side's advantage, if the votes can show it
    chances: Estimate

    @classmethod
    def of(cls, ballots: Ballots, near: "Strengths | None" = None) -> Self:
        """The maximum-likelihood fit. Where none exists, the fit with a prior worth one vote.

        A group's few votes always get that prior, centred on the fit of everyone (`near`).
        """
        count = len(ballots.systems)
        has_side = near.side is not None if near else _shows_the_side(ballots)
        sides = sparse.csr_array(np.ones((len(ballots.y), int(has_side))))
        design = sparse.hstack([ballots.design, sides], "csr")
        centre, side = (near.of_systems, near.side) if near else (np.zeros(count), None)
        is_outside = _outside_the_core(_strong_sets(_wins(ballots)))
        prior = ONE_VOTE if near or is_outside.any() else NO_PRIOR
        offsets = ballots.design @ centre + (side or 0)
        model = Regression(ballots, design, np.full(design.shape[1], prior), offsets)
        strengths = centre + model.coefficients[:count]
        value, slopes = chances_of(strengths)
        effects = model.inverse[:, :count] @ slopes
        doubts = ONE_VOTE * np.where(is_outside, UNANIMOUS_DOUBT, 1)
        unseen = (effects[:count].T * doubts) @ effects[:count]
        chances = Estimate.of(value, Fit(ballots, design, model.residuals, effects), unseen)
        return cls(
            strengths, (side or 0) + float(model.coefficients[-1]) if has_side else None, chances
        )


def chances_of(strengths: Vector) -> tuple[Vector, Vector]:
    """Each system's mean chance against the others on even sides, and its slopes by strength."""
    wins = expit(np.subtract.outer(strengths, strengths))
    slopes, others = wins * (1 - wins), len(strengths) - 1
    return (wins.sum(axis=1) - 0.5) / others, (np.diag(slopes.sum(axis=1)) - slopes) / others


def elo_of(chances: Vector) -> tuple[Vector, Vector]:
    """The Elo ratings that give these chances, and their slopes by the chances.

    For the pool they are the fitted strengths. A mixture of groups has no strengths of its own.
    """
    strengths = np.zeros(len(chances))
    for _ in range(MOST_STEPS):
        found, slopes = chances_of(strengths)
        inverse = np.linalg.inv(slopes + NO_PRIOR * np.eye(len(chances)))
        inverse -= inverse.mean(axis=1, keepdims=True)
        step = (chances - found - NO_PRIOR * strengths) @ inverse
        strengths += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < SETTLED:
            break
    return ELO_MEAN + ELO_SCALE * strengths, ELO_SCALE * inverse


def _shows_the_side(ballots: Ballots) -> bool:
    """If the order is fixed, or lists the winner first, it says nothing of the side shown."""
    first, second = ballots.shown.T
    count = len(ballots.systems)
    orders = np.bincount(first * count + second, minlength=count**2).reshape(count, count)
    swapped = np.minimum(orders, orders.T).sum() / 2
    return bool(swapped >= LEAST_SWAPPED * len(first)) and {0, 1} <= set(pd.unique(ballots.y))


def _wins(ballots: Ballots) -> sparse.csr_array:
    """Who beat or tied with whom."""
    winners, losers = np.vstack(
        [ballots.shown[ballots.y > 0], ballots.shown[ballots.y < 1, ::-1]]
    ).T
    shape = (len(ballots.systems),) * 2
    return sparse.csr_array((np.ones(len(winners)), (winners, losers)), shape)


def _strong_sets(wins: sparse.csr_array) -> Codes:
    """Each system's set. Within a set, a chain of wins leads from each system to each other."""
    return np.asarray(connected_components(wins, connection="strong")[1])


def _outside_the_core(sets: Codes) -> Mask:
    """The core is the set that holds a majority of the systems, if any does.

    The likelihood has a maximum only if the core holds all the systems (Ford, 1957).
    """
    return np.asarray(np.bincount(sets)[sets] <= len(sets) / 2)


def one_sided(ballots: Ballots) -> dict[str, list[str]]:
    """The systems that "never lost" to any of the rest, and those that "never won" against them."""
    sets = _strong_sets(wins := _wins(ballots))
    is_outside = _outside_the_core(sets)
    winners, losers = (sets[side] for side in wins.nonzero())
    found = {
        name: ballots.systems[is_outside & ~np.isin(sets, ends[winners != losers])].tolist()
        for name, ends in {"never lost": losers, "never won": winners}.items()
    }
    return {name: systems for name, systems in found.items() if systems}


def require_connected(ballots: Ballots) -> None:
    count, sets = connected_components(_wins(ballots), directed=False)
    if count > 1:
        rest = sets != np.bincount(sets).argmax()
        raise InputError(
            f"No chain of comparisons links {some(ballots.systems[rest])} to "
            f"{some(ballots.systems[~rest])}, so they cannot be ranked together. Collect votes "
            f"between them, or rank each of the {count} sets from a file of its own."
        )
