"""Warn of levels with too few annotators, and refuse them if they would decide a rate."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, listed
from pairflow.data.arrays import Codes, Vector
from pairflow.data.crowd import MISSING
from pairflow.data.pool import Pool, most_frequent, shares_by
from pairflow.data.votes import FEW_ANNOTATORS
from pairflow.settings.options import Weighting
from pairflow.weighting.rates import Panel
from pairflow.weighting.weights import effective_clusters, weights_of

# In a pool of at least LEAST_CROWD annotators, a level of one or two people is refused if each
# would gain MOST_GAIN of the total weight, and the level's share would grow over MOST_FACTOR times.
LEAST_CROWD, MOST_GAIN, MOST_FACTOR = 12, 0.2, 4
LEAST_EFFECTIVE_PEOPLE = 2.5


def annotators_per_level(levels: pd.Series, annotators: Codes) -> pd.Series:
    """Count each level's annotators.

    A person counts once, in the level that they reported most often. They count as missing only if
    they never reported a level.
    """
    gave_one = np.bincount(annotators, levels != MISSING) > 0
    counted = ((levels != MISSING) | ~gave_one[annotators]).to_numpy()
    usual = most_frequent(levels[counted], annotators[counted])
    return usual.iloc[np.unique(annotators[counted], return_index=True)[1]].value_counts()


def thin_levels(panel: Panel) -> list[str]:
    """The levels that have few annotators, or in which one or two hold nearly all the weight."""
    pool, votes, thin = panel.pool, panel.as_pool().weights, []
    for name, levels in pool.strata.items():
        for level, count in annotators_per_level(levels, pool.annotators).items():
            if pool.targets[name].get(level):
                size = effective_clusters(pool.annotators, votes * (levels == level).to_numpy())
                if count < FEW_ANNOTATORS or size < LEAST_EFFECTIVE_PEOPLE:
                    thin.append(f"{name} {level}")
    return thin


def warn_of_thin_levels(panel: Panel, notes: Notes) -> None:
    if thin := thin_levels(panel):
        notes.warnings.append(
            f"Too few annotators represent {listed(thin)}: there are fewer than {FEW_ANNOTATORS}, "
            "or one or two did nearly all the work. The population's rate therefore depends on "
            "a few people's habits. Merge levels with --recode, or recruit more annotators."
        )


def require_enough_people(pool: Pool, weights: Vector, work: Vector | None = None) -> None:
    """Refuse weights under which a few people's habits would pass for the population's view.

    `work` is each annotation's weight before adjusting. By default they are all equal.
    """
    if len(pd.unique(pool.annotators)) < LEAST_CROWD:
        return
    for name, levels in pool.strata.items():
        before = shares_by(levels, np.ones(len(weights)) if work is None else work)
        share = shares_by(levels, weights)
        for level in share.index[(share - before >= MOST_GAIN) & (share > MOST_FACTOR * before)]:
            size = effective_clusters(pool.annotators, weights * (levels == level).to_numpy())
            if size < LEAST_EFFECTIVE_PEOPLE and share[level] - before[level] >= size * MOST_GAIN:
                raise InputError(
                    f"{name} {level!r} would get {share[level]:.0%} of the weight, on "
                    f"{before[level]:.1%} of the work and the word of "
                    f"{counted(round(size), 'annotator')}. Recruit more, merge {level!r} into "
                    "another level with --recode, drop it from the population with --where, or "
                    f"leave {name} out of --on."
                )


def require_people_for_rate(panel: Panel) -> None:
    """Apply `require_enough_people` to a rate, where screening items' labels count very little."""
    votes = panel.base_votes(panel.as_pool())
    weights = weights_of(replace(panel.pool, base=votes), Weighting())
    require_enough_people(panel.pool, weights, votes)
