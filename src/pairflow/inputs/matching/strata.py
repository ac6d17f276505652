"""Place each annotation in a level of each of the population's margins."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.data.arrays import Vector
from pairflow.data.crowd import MISSING
from pairflow.data.pool import Pool, cells_of
from pairflow.inputs.annotations.columns import require_column
from pairflow.inputs.annotations.reader import Annotations
from pairflow.inputs.listed_notes import add_to_note
from pairflow.inputs.matching.characteristics import Matching, levels_of
from pairflow.inputs.matching.margins import Margin
from pairflow.inputs.tables.amounts import amounts_in
from pairflow.settings.options import Weighting

# The warning for each choice of --missing and --unmatched.
CONSEQUENCES = {
    "drop": "{}. They were left out.",
    "zero": "{}. They count for no part of the population, so their weight is 0.",
    "keep": "{}. These keep their share of the annotations, and only the others are weighted.",
}
CHANGED_ANSWERS = (
    "Some annotators describe themselves differently on different rows ({}). Each row was read as "
    "it stands."
)


def stratify(
    matching: Matching, margins: Sequence[Margin], notes: Notes, item_weights: Vector | None = None
) -> tuple[Annotations, Pool]:
    """The annotations that are kept, and their pool."""
    annotations, weighting = matching.annotations, matching.weighting
    strata, targets = pd.DataFrame(index=annotations.rows.index), {}
    keep = pd.Series(True, strata.index)
    for margin in margins:
        name = ":".join(margin.index.names)
        parts = [
            levels_of(matching.recode_for(variable), margin.index.unique(variable), matching, notes)
            for variable in margin.index.names
        ]
        strata[name] = crossed(parts)
        targets[name] = {":".join(cell): float(share) for cell, share in margin.items()}
        if weighting.missing == "zero" and (strata[name] == MISSING).any():
            targets[name][MISSING] = 0.0
        if dropped := _levels_to_drop(strata[name], targets[name], weighting, notes):
            keep &= ~strata[name].isin(dropped)
    if not keep.any():
        raise InputError("No annotation is left to weigh. Match more levels with --recode.")
    annotations, strata = annotations.where(keep), strata[keep].reset_index(drop=True)
    people = annotations.tidy["annotator"].cat.codes.to_numpy()
    count_changers(strata, people, notes)
    base = _base_weights(annotations.rows, weighting.base_weight)
    item_weights = None if item_weights is None else item_weights[keep]
    return annotations, Pool(strata, targets, people, base, item_weights=item_weights)


def crossed(parts: list[pd.Series]) -> pd.Series:
    if len(parts) == 1:
        return parts[0]
    cells, first = cells_of(pd.concat(parts, axis=1, ignore_index=True))
    combinations = zip(*(part.iloc[first] for part in parts), strict=True)
    names = [MISSING if MISSING in levels else ":".join(levels) for levels in combinations]
    return pd.Series(pd.Categorical(names).take(cells), parts[0].index)


def _levels_to_drop(
    levels: pd.Series, target: Mapping[str, float], weighting: Weighting, notes: Notes
) -> list[str]:
    counts, name = levels.value_counts(), levels.name
    strays = [level for level in counts.index if level not in target and level != MISSING]
    dropped: list[str] = []
    for found, flag in [(strays, "unmatched"), ([MISSING] * (MISSING in counts.index), "missing")]:
        if not found:
            continue
        fact = f"{counts[found].sum():,} annotations have " + (
            f"no value for {name}"
            if flag == "missing"
            else f"a value of {name} that the population's table lacks: {some(found, 10)}"
        )
        if (choice := getattr(weighting, flag)) == "error":
            levels_there = some([level for level in target if level != MISSING], 20)
            hint = f"The population has {levels_there}. Match the levels with --recode."
            raise InputError(
                f"{fact}. {hint if flag == 'unmatched' else 'Fill it in.'} Or give --{flag} keep "
                f"to let these annotations keep their share, or --{flag} drop to leave them out."
            )
        if choice == "drop":
            dropped += found
        add_to_note(notes.warnings, CONSEQUENCES[choice], fact)
    return dropped


def count_changers(strata: pd.DataFrame, people: np.ndarray, notes: Notes) -> None:
    for name, levels in strata.items():
        codes = levels.cat.codes.to_numpy()
        last = np.zeros(people.max() + 1, codes.dtype)
        last[people] = codes
        if changers := len(pd.unique(people[last[people] != codes])):
            add_to_note(notes.warnings, CHANGED_ANSWERS, f"{changers:,} in {name}")


def _base_weights(rows: pd.DataFrame, name: str | None) -> np.ndarray | None:
    if name is None:
        return None
    what = f"the base weights in {name!r}"
    numbers = amounts_in(rows[require_column(rows, name, "--base-weight")], what)
    if not numbers.all():
        raise InputError(f"Some of {what} are 0, but each must be above 0. Remove those rows.")
    return np.asarray(numbers)
