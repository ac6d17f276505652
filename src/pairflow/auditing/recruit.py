"""Whom to recruit next: the plan that leaves the most effective annotators after weighting."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from pairflow.auditing.cells import MAX_CELLS, Cells, cells_to_recruit_from
from pairflow.data.arrays import Vector
from pairflow.data.pool import Pool
from pairflow.settings.options import MAX_RECRUITS
from pairflow.weighting.raking import rake_trials

STEPS = 20  # a large plan is built in this many steps, then refined by ever smaller swaps
SHORTLIST = 8
GROWTH = 0.1  # a plan of unknown size grows by this share of the annotators at a time

# A Score rates plans, each a row of recruits per cell. Higher is better, and a negative score means
# that the pool could not be weighted to the population.
Score = Callable[[Vector], Vector]


def effective_annotators(cells: Cells, basis: str, plans: Vector) -> Vector:
    """The effective number of annotators under each plan, after weighting again.

    Each recruit is assumed to label as much as a typical annotator of their cell.
    """
    each = cells.typical_workloads
    annotations, squares = cells.annotations + plans * each, cells.squares + plans * each**2
    units = annotations if basis == "annotations" else cells.people + plans
    weights, met = rake_trials(cells.margins, units)
    with np.errstate(invalid="ignore"):
        size = (weights * annotations).sum(axis=1) ** 2 / (weights**2 * squares).sum(axis=1)
    return np.where(met, size, cells.unweighable_score(plans))


def recruiting_table(pool: Pool, basis: str, recruits: int) -> pd.DataFrame:
    """A row per cell that gets recruits. Each row repeats the whole pool's effective sizes."""
    cells = cells_to_recruit_from(pool.where(pool.stands_for_someone), "--recruit")
    score = partial(effective_annotators, cells, basis)
    plan = best_plan(cells, score, recruits)
    now, then = score(np.array([0 * plan, plan]))
    return cells.table(
        plan,
        effective_annotators_now=now if now > 0 else np.nan,
        effective_annotators_then=then if then > 0 else np.nan,
    )


def best_plan(cells: Cells, score: Score, recruits: int) -> Vector:
    """Add recruits where they help most, then move them between cells while that helps.

    With one variable, each further recruit to a cell gains less, so this finds the best plan. With
    several, it finds a local optimum.
    """
    moves, plan = cells.single_recruits, _filling_empty_levels(cells, score, recruits)
    step = math.ceil(recruits / STEPS)
    while left := recruits - plan.sum():
        plans = plan + min(step, left) * moves
        plan = plans[score(plans).argmax()]
    while step:
        better = _swapped(score, plan, step * moves)
        step, plan = (step // 2, plan) if better is None else (step, better)
    return plan


def smallest_plan(cells: Cells, score: Score, wanted: float) -> Vector | None:
    """Add recruits until the score reaches `wanted`, then remove and move them while it holds.

    Returns None if no plan can be weighted, or if more than `MAX_RECRUITS` would be needed.
    """
    moves, plan = cells.single_recruits, _filling_empty_levels(cells, score, MAX_CELLS)
    if score(np.vstack([plan, plan + moves])).max() < 0:
        plan = moves.sum(axis=0)  # the margins contradict each other unless more cells are filled
    reached, step = score(plan[None])[0], 1
    while reached < wanted:
        step = math.ceil(GROWTH * (cells.people + plan).sum())
        scores = score(plans := plan + step * moves)
        if scores.max() < 0 or plan.sum() > MAX_RECRUITS:
            return None
        plan, reached = plans[scores.argmax()], scores.max()
    while step:
        better = _shrunk(score, plan, step * moves, wanted)
        if better is None:
            better = _swapped(score, plan, step * moves, least_gain=1e-4)
        step, plan = (step // 2, plan) if better is None else (step, better)
    return plan if plan.sum() <= MAX_RECRUITS else None


def _filling_empty_levels(cells: Cells, score: Score, most: int) -> Vector:
    """Fill the empty levels one recruit at a time, since a full step for each would waste some."""
    moves, plan = cells.single_recruits, np.zeros(len(cells.people))
    while plan.sum() < min(most, MAX_CELLS) and score(plan[None])[0] < -1:
        plan += moves[score(plan + moves).argmax()]
    return plan


def _shrunk(score: Score, plan: Vector, moves: Vector, wanted: float) -> Vector | None:
    plans = (plan - moves)[(plan - moves >= 0).all(axis=1)]
    if not len(plans):
        return None
    scores = score(plans)
    return plans[scores.argmax()] if scores.max() >= wanted else None


def _swapped(score: Score, plan: Vector, moves: Vector, least_gain: float = 1e-6) -> Vector | None:
    removable = moves[(plan - moves >= 0).all(axis=1)]
    if not len(removable):
        return None
    gains, losses = (
        changes[np.argsort(-score(plan + changes), kind="stable")[:SHORTLIST]]
        for changes in (moves, -removable)
    )
    plans = np.vstack([plan, (plan + gains[:, None] + losses).reshape(-1, len(plan))])
    scores = score(plans)
    gained = scores.max() > scores[0] + least_gain * abs(scores[0])
    return plans[scores.argmax()] if gained else None
