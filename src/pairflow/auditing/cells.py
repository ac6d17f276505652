"""The cells (combinations of levels) that a pool can recruit from, and their present members."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.data.arrays import Codes, Vector
from pairflow.data.pool import Pool, cells_of
from pairflow.weighting.raking import Margin, margins_of

MAX_CELLS = 1000


@dataclass(frozen=True)
class Cells:
    """The pool's annotators and their workloads, by cell."""

    variable: str
    names: list[str]
    margins: list[Margin]
    of_rows: Codes  # each annotation's cell, which is its annotator's most frequent one
    people: Vector
    annotations: Vector
    squares: Vector  # Σ (an annotator's annotations)²

    @property
    def typical_workloads(self) -> Vector:
        """For each cell, the number of annotations that adds one effective annotator.

        An empty cell gets the value of the whole pool.
        """
        of_pool: float = self.squares.sum() / self.annotations.sum()
        return np.where(self.people > 0, self.squares / self.annotations.clip(1), of_pool)

    @property
    def single_recruits(self) -> Vector:
        """The plans that add one person to one cell, except in levels that the population lacks."""
        targeted = np.all([np.isfinite(target[codes]) for codes, target in self.margins], axis=0)
        return np.asarray(np.eye(len(self.names))[targeted])

    def unweighable_score(self, plans: Vector) -> Vector:
        """A score for plans that cannot be weighted: −1 minus their empty levels' target shares."""
        people, score = self.people + plans, np.full(len(plans), -1.0)
        for levels, target in self.margins:
            score -= (people @ np.eye(len(target))[levels] == 0) @ np.nan_to_num(target)
        return score

    def table(self, plan: Vector, **columns: Vector | float) -> pd.DataFrame:
        """A row per cell that gets recruits, the largest number first."""
        table = pd.DataFrame(
            {"variable": self.variable, "level": self.names}
            | {"annotators": self.people.astype(int), "recruit": plan.astype(int)}
            | columns
        )[plan > 0]
        return table.sort_values("recruit", ascending=False, kind="stable", ignore_index=True)


def cells_to_recruit_from(pool: Pool, flag: str, work: Vector | None = None) -> Cells:
    """Group the annotators into cells, and add the population's cells that are still empty.

    `flag` is named in the error if there are too many cells. `work` is each annotation's weight in
    the pool. `pool` must have no row in a level whose target is 0.
    """
    _, first, who = np.unique(pool.annotators, return_index=True, return_inverse=True)
    workloads, targets = np.bincount(who, work), pool.targets.items()
    wanted = {name: {level: s for level, s in shares.items() if s} for name, shares in targets}
    pool = replace(pool, targets=wanted)
    if math.prod(map(len, pool.targets.values())) > 100 * MAX_CELLS:
        raise InputError(f"{flag} has too many cells to choose from. Name fewer variables in --on.")
    people = pool.on_basis("annotators").strata.iloc[first]
    both = pd.concat([people.astype("str"), _possible_cells(people, pool)]).astype("category")
    cell_codes, cell_rows = cells_of(both)
    if len(cell_rows) > MAX_CELLS:
        raise InputError(
            f"{flag} would choose among {len(cell_rows):,} cells, "
            f"and the limit is {MAX_CELLS:,}. Name fewer variables in --on."
        )
    levels, person_cells = both.iloc[cell_rows].reset_index(drop=True), cell_codes[: len(people)]
    names = [":".join(cell) for cell in levels.itertuples(index=False)]
    sums = (
        np.bincount(person_cells, workloads**power, len(cell_rows)).astype(float)
        for power in range(3)
    )
    margins = margins_of(levels, pool.targets)
    return Cells(":".join(levels), names, margins, person_cells[who], *sums)


def _possible_cells(people: pd.DataFrame, pool: Pool) -> pd.DataFrame:
    """All combinations of the population's levels in which margins agree on a shared variable."""
    cells = pd.MultiIndex.from_product(map(list, pool.targets.values()), names=list(people))
    table, seen = cells.to_frame(index=False), dict[str, pd.Series]()
    agree = pd.Series(True, table.index)
    for name, levels in table.items():
        parts = pd.DataFrame([level.split(":", name.count(":")) for level in levels])
        for variable, (_, part) in zip(name.split(":"), parts.items(), strict=False):
            agree &= seen.setdefault(variable, part) == part
    return table[agree]
