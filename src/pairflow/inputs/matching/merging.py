"""Merge and drop a population's levels, as the recodes and the annotators' own bands ask."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.matching.characteristics import same_characteristic
from pairflow.inputs.matching.levels import Levels
from pairflow.inputs.matching.margins import Margin, summed
from pairflow.inputs.matching.recodes import Recode
from pairflow.inputs.populations.roles import plain_name
from pairflow.inputs.populations.spellings import OLDEST, band, in_whole_numbers
from pairflow.inputs.tables.cells import column_key, value_key


def recode_of(variable: str, levels: Iterable[str], recodes: Mapping[str, Recode]) -> Recode | None:
    """The recode named `variable`, or else one that reads the column of that name.

    The second kind must know all of `levels`, or list no levels and only name the column. `recodes`
    must not include the recodes of the population's other variables.
    """
    if named := recodes.get(column_key(variable)):
        return named
    for recode in recodes.values():
        if same_characteristic(variable, recode.variable):
            return recode
        known = Levels([*recode.levels, *recode.levels.values()])
        is_known = all(map(known.named, levels)) or not any(recode.levels)
        if is_known and column_key(variable) in map(column_key, recode.columns):
            return recode
    return None


def recoded(levels: Iterable[str], recode: Recode, missing_values: Sequence[str]) -> dict[str, str]:
    """Map each level that changes to its new name. An empty name means that it is dropped."""
    sources, results = Levels(recode.levels), Levels(recode.levels.values())
    declined, changes = Levels(missing_values), {}
    for level in levels:
        if not results.named(level) and (source := sources.find(level)):
            changes[level] = recode.levels[source]
        elif declined.find(level):
            changes[level] = ""
    return changes


def codes_among_ages(
    changes: dict[str, str], recode: Recode, missing_values: Sequence[str]
) -> dict[str, str]:
    """Refuse a code such as 998 among the ages, or drop it if --missing-value names it."""
    named, declined, dropped = Levels(recode.levels), Levels(missing_values), {}
    for old, new in changes.items():
        if new and old.isdigit() and OLDEST < int(old) < 1000 and not named.named(old):
            if not declined.find(old):
                raise InputError(
                    f"{old} cannot be an age. If it is a code, leave it out with --missing-value "
                    f"{old}."
                )
            dropped[old] = ""
    return dropped


def into_bands(levels: list[str], answers: Iterable[str]) -> dict[str, str]:
    """If the annotators answered in wider bands than `levels`, map each level to its wider band."""
    known, bands = Levels(levels), {answer: band(value_key(answer)) for answer in answers}
    ends = sorted(in_whole_numbers(ends) for ends in bands.values() if ends)
    are_bands = all(low < high for low, high in ends) and all(
        a[1] < b[0] for a, b in pairwise(ends)
    )
    wider = Levels(answer for answer, ends in bands.items() if ends and not known.find(answer))
    return {level: found for level in levels if are_bands and (found := wider.find(level))}


def merged(
    margin: Margin, changes: dict[str, dict[str, str]], used: dict[str, str], notes: Notes
) -> Margin:
    """Rename, merge and drop levels.

    `changes` maps each column to its levels' new names. `used` maps columns to their variables.
    """
    cells = margin.index.to_frame(index=False)
    keep = pd.Series(True, cells.index)
    for variable, of_variable in changes.items():
        levels = cells[variable].map(lambda level, new=of_variable: new.get(level, level))
        keep &= ~cells[variable].isin([old for old, new in of_variable.items() if not new])
        cells[variable] = levels.groupby(levels.map(value_key)).transform("first")
        olds: dict[str, list[str]] = {}
        for old, new in of_variable.items():
            olds.setdefault(new, []).append(old)
        if dropped := olds.pop("", []):
            share = margin[margin.index.isin(dropped, variable)].sum()
            notes.warnings.append(
                f"Left out {share:.1%} of the population: {plain_name(variable)} {some(dropped)}."
            )
        if olds and variable in used:
            notes.remarks.append(f"Recoded the population's {used[variable]}: {_described(olds)}.")
    if not keep.any():
        raise InputError(
            "The recodes and --missing-value leave out everybody. Keep at least one level."
        )
    margin = margin.set_axis(pd.MultiIndex.from_frame(cells))
    if not keep.all():
        margin = margin[keep.to_numpy()] / margin[keep.to_numpy()].sum()
    return summed(margin)


def _described(olds: dict[str, list[str]]) -> str:
    parts = [
        f"{some(old) if len(old) < 4 else f'{len(old)} levels'} as {new!r}"
        for new, old in olds.items()
    ]
    return "; ".join(parts[:8]) + "; …" * (len(parts) > 8)
