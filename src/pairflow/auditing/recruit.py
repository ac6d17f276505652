"""Whom to recruit next: the plan that leaves the most effective annotators after weighting."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.data.arrays import Codes, Vector
from pairflow.data.pool import Pool, cells_of
from pairflow.weighting.raking import Margin, margins_of, rake_trials

MAX_CELLS = 1000
STEPS = 20  # a large plan is built in this many parts, then refined by ever smaller swaps
SHORTLIST = 8


@dataclass(frozen=True)
class Cells:
    """The pool's annotators and their workloads, by cell.

    A recruit is assumed to do as much as a typical annotator of their cell, which adds one to
    its effective annotators. In an empty cell, they do as much as a typical one of the pool.
    """

    margins: list[Margin]
    people: Vector
    annotations: Vector
    squares: Vector  # Σ (an annotator's annotations)²
    basis: str

    def sizes(self, plans: Vector) -> Vector:
        """Effective annotators under each plan, weighed anew.

        If no weights reach the population: −1, minus the target shares of the empty levels.
        """
        typical = self.squares.sum() / self.annotations.sum()
        each = np.where(self.people > 0, self.squares / self.annotations.clip(1), typical)
        annotations, squares = self.annotations + plans * each, self.squares + plans * each**2
        units = annotations if self.basis == "annotations" else self.people + plans
        weights, met = rake_trials(self.margins, units)
        with np.errstate(invalid="ignore"):
            size = (weights * annotations).sum(axis=1) ** 2 / (weights**2 * squares).sum(axis=1)
        lacking = sum(
            (units @ np.eye(len(target))[levels] == 0) @ np.nan_to_num(target)
            for levels, target in self.margins
        )
        return np.where(met, size, -1 - lacking)


def recruiting_table(pool: Pool, basis: str, recruits: int) -> pd.DataFrame:
    """A row per cell that is to grow. The effective sizes are of the whole pool, so they repeat."""
    first = np.unique(pool.annotators, return_index=True)[1]
    people = pool.on_basis("annotators").strata.iloc[first]
    workloads = np.bincount(pool.annotators)[pool.annotators[first]]
    both = pd.concat([people.astype("str"), _possible_cells(people, pool)]).astype("category")
    cell_codes, cell_rows = cells_of(both)
    if len(cell_rows) > MAX_CELLS:
        raise InputError(
            f"--recruit would choose among {len(cell_rows):,} cells, "
            f"and the limit is {MAX_CELLS:,}. Name fewer variables in --on."
        )
    levels, person_cells = both.iloc[cell_rows].reset_index(drop=True), cell_codes[: len(people)]
    sums = (
        np.bincount(person_cells, workloads**power, len(cell_rows)).astype(float)
        for power in range(3)
    )
    cells = Cells(margins_of(levels, pool.targets), next(sums), next(sums), next(sums), basis)
    # Nobody can be recruited for a level that is missing, or that the population lacks.
    targeted = np.all([np.isfinite(target[codes]) for codes, target in cells.margins], axis=0)
    plan = best_plan(cells, np.flatnonzero(targeted), recruits)
    now, then = cells.sizes(np.array([0 * plan, plan]))
    table = pd.DataFrame(
        {
            "variable": ":".join(levels),
            "level": [":".join(cell) for cell in levels.itertuples(index=False)],
            "annotators": cells.people.astype(int),
            "recruit": plan.astype(int),
            "effective_annotators_now": now if now > 0 else np.nan,
            "effective_annotators_then": then if then > 0 else np.nan,
        }
    )
    return table[plan > 0].sort_values("recruit", ascending=False, kind="stable", ignore_index=True)


def _possible_cells(people: pd.DataFrame, pool: Pool) -> pd.DataFrame:
    """Every crossing of the population's levels, where margins that share a variable agree."""
    if math.prod(map(len, pool.targets.values())) > 100 * MAX_CELLS:
        raise InputError(
            "--recruit has too many cells to choose from. Name fewer variables in --on."
        )
    cells = pd.MultiIndex.from_product(map(list, pool.targets.values()), names=list(people))
    table, seen = cells.to_frame(index=False), dict[str, pd.Series]()
    agree = pd.Series(True, table.index)
    for name, levels in table.items():
        parts = (
            levels.str.split(":", n=name.count(":"), expand=True)
            if ":" in name
            else levels.to_frame()
        )
        for variable, (_, part) in zip(name.split(":"), parts.items(), strict=False):
            agree &= seen.setdefault(variable, part) == part
    return table[agree]


def best_plan(cells: Cells, open_cells: Codes, recruits: int) -> Vector:
    """Add recruits where they help most, then move them between cells while that helps.

    On one margin the gain of each further recruit to a cell falls, so this is the best plan.
    On several it is one that no tried move improves.
    """
    moves, plan = np.eye(len(cells.people))[open_cells], np.zeros(len(cells.people))
    # Fill empty levels one recruit at a time, since a whole step for each would waste recruits.
    while plan.sum() < min(recruits, MAX_CELLS) and cells.sizes(plan[None])[0] < -1:
        plan += moves[cells.sizes(plan + moves).argmax()]
    step = math.ceil(recruits / STEPS)
    while left := recruits - plan.sum():
        plans = plan + min(step, left) * moves
        plan = plans[cells.sizes(plans).argmax()]
    while step:
        better = _swapped(cells, plan, step * moves)
        step, plan = (step // 2, plan) if better is None else (step, better)
    return plan


def _swapped(cells: Cells, plan: Vector, moves: Vector) -> Vector | None:
    removable = moves[(plan - moves >= 0).all(axis=1)]
    if not len(removable):
        return None
    gains, losses = (
        changes[np.argsort(-cells.sizes(plan + changes), kind="stable")[:SHORTLIST]]
        for changes in (moves, -removable)
    )
    plans = np.vstack([plan, (plan + gains[:, None] + losses).reshape(-1, len(plan))])
    sizes = cells.sizes(plans)
    return plans[sizes.argmax()] if sizes.max() > sizes[0] + 1e-6 * abs(sizes[0]) else None
