"""Post-stratification and raking. A cell is a combination of one level of each variable."""

import numpy as np
import pandas as pd

from pairflow.data.arrays import Codes, Mask, Vector

# A margin describes one variable: each cell's level of it, and each level's target share.
Margin = tuple[Codes, Vector]

CONVERGED = 1e-13
MAX_ROUNDS = 5_000
# Raking converges slowly if two margins nearly coincide, as when the same people skipped two
# questions. `rake_trials` rakes thousands of pools, so it stops sooner and accepts a wider gap.
TRIAL_ROUNDS, TRIAL_GAP = 200, 1e-4


def post_stratify(target: Vector, pool: Vector) -> Vector:
    """w = P / S: each level's share of the population over its share of the pool."""
    return np.divide(target, pool, out=np.ones_like(pool), where=pool > 0)


@np.errstate(over="ignore", invalid="ignore")  # impossible margins drive the weights to extremes
def rake(margins: list[Margin], shares: Vector, rounds: int = MAX_ROUNDS) -> tuple[Vector, Vector]:
    """Post-stratify on each margin in turn, until all the targets are met.

    Several pools are raked at once. `shares` has a row per pool and a column per cell, and each
    margin's targets have a row per pool. Returns the cells' weights, and each pool's largest
    remaining gap to a target.
    """
    weights, gaps = np.ones_like(shares), np.zeros(len(shares))
    unsettled = np.arange(len(shares))
    for _ in range(rounds):
        if not unsettled.size:
            break
        factors, start, gap = weights[unsettled], shares[unsettled], np.zeros(len(unsettled))
        for levels, all_targets in margins:
            targets = all_targets[unsettled]
            achieved = totals_by_level(levels, factors * start, targets.shape[1])
            gap = np.maximum(gap, np.abs(achieved - targets).max(axis=1))
            factors *= post_stratify(targets, achieved)[:, levels]
        weights[unsettled], gaps[unsettled] = factors, gap
        unsettled = unsettled[gap >= CONVERGED]
    return weights, gaps


def totals_by_level(levels: Codes, amounts: Vector, level_count: int) -> Vector:
    """Sum each row of `amounts` over the cells of each level.

    This avoids a matrix product, whose last bit depends on the processor. A weight that differed in
    its last bit would change the keys of runs, and so retrain them.
    """
    places = levels + level_count * np.arange(len(amounts))[:, None]
    totals = np.bincount(places.ravel(), amounts.ravel(), len(amounts) * level_count)
    return np.asarray(totals, dtype=float).reshape(len(amounts), level_count)


def margins_of(cells: pd.DataFrame, targets: dict[str, dict[str, float]]) -> list[Margin]:
    """The margins for `rake_trials`. A level with no target gets NaN, and keeps its pool share."""
    margins = []
    for name, levels in cells.items():
        names = levels.cat.categories.union(list(targets[name]), sort=False)
        target = pd.Series(targets[name]).reindex(names).to_numpy()
        margins.append((levels.cat.codes.to_numpy(), target / np.nansum(target)))
    return margins


def rake_trials(margins: list[Margin], sizes: Vector) -> tuple[Vector, Mask]:
    """Rake many hypothetical pools, each a row of cell sizes.

    Returns the cells' weights, and which pools met the margins.
    """
    shares = sizes / sizes.sum(axis=1, keepdims=True)
    filled, met = [], np.ones(len(sizes), bool)
    for levels, target in margins:
        present, has_target = totals_by_level(levels, shares, len(target)), np.isfinite(target)
        met &= (present[:, has_target] > 0).all(axis=1)
        room = present[:, has_target].sum(axis=1, keepdims=True)
        filled.append((levels, np.where(has_target, target * room, present)))
    weights = np.ones_like(shares)
    possible = [(levels, targets[met]) for levels, targets in filled]
    weights[met], gaps = rake(possible, shares[met], TRIAL_ROUNDS)
    met[met] = gaps < TRIAL_GAP
    return weights, met
