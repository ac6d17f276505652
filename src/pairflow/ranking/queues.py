"""Whether groups of raters had the same prompts. If not, a prompt's topic may pass for a taste."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pairflow.data.arrays import Codes
from pairflow.ranking.ballots import Ballots, crossed
from pairflow.weighting.comparison import ENOUGH_WITHIN, ROUNDING

# Groups have queues if two raters of a prompt are this much more often of one group than by chance.
LEAST_KAPPA = 0.1
LEAST_OVERLAP = 1e-3  # keeps a system that had no shared prompt in the fit


class Sharing(NamedTuple):
    is_too_little: bool  # to compare the groups on the same prompts
    balanced: Ballots | None  # if the groups have queues: weighted so that all have like prompts


def sharing_of(ballots: Ballots, groups: Codes) -> Sharing:
    """Each ballot's overlap weight is the other groups' share of its prompt."""
    weights, both = ballots.weights, ballots.clusters.both
    of_prompt = np.bincount(ballots.prompts, weights)[ballots.prompts]
    cells = crossed(ballots.prompts, groups)
    overlap = 1 - np.bincount(cells, weights)[cells] / of_prompt
    mixing = 1 - ((np.bincount(groups, weights) / weights.sum()) ** 2).sum()
    if not ballots.has_prompts or mixing < ROUNDING:
        return Sharing(False, None)
    found = np.average(overlap, weights=weights) / mixing
    by_chance = np.average(1 - both.T @ (both @ weights) / of_prompt, weights=weights)
    if found < ENOUGH_WITHIN or found > (1 - LEAST_KAPPA) * by_chance:
        return Sharing(bool(found < ENOUGH_WITHIN), None)
    weights = weights * overlap.clip(LEAST_OVERLAP)
    # The priors are in ballots, so let the weights sum to the effective number of those.
    return Sharing(False, replace(ballots, weights=weights * weights.sum() / (weights @ weights)))
