"""Choose the bands within a range, as `--where age=18+` does."""

import math
from dataclasses import replace

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.populations.columns import plain_name
from pairflow.inputs.populations.spellings import (
    OLDEST,
    OPEN_ENDED,
    UNKNOWN,
    Band,
    band,
    in_whole_numbers,
)
from pairflow.inputs.populations.table import Counts, fits, levels_in, matches
from pairflow.inputs.populations.where import flag, separated
from pairflow.inputs.tables.cells import per_value, value_key

TOP_CODED = 80  # from this age on, a table's last single year may stand for all who are older


def within(column: pd.Series, values: list[str], is_excluded: bool, notes: Notes) -> pd.Series:
    name, levels = str(column.name), levels_in(column)
    wanted = [
        in_whole_numbers(ends) for part in separated(values) if (ends := band(value_key(part)))
    ]
    bands = {level: in_whole_numbers(ends) for level in levels if (ends := band(value_key(level)))}
    if plain_name(name) == "age":  # higher numbers are codes
        bands = {level: ends for level, ends in bands.items() if ends[0] <= OLDEST}
    odd = ~fits(column, lambda key: band(key) or UNKNOWN.fullmatch(key) or not key)
    if odd := levels_in(column[odd]):
        raise InputError(
            f"{some(odd)} of {name!r} is no band that --where can place. Write it as one, such as "
            f"10-14, or leave it out with {flag(name, odd[0], is_excluded=True)}."
        )

    def lies_in(ends: Band) -> bool:
        return any(low <= ends[0] and ends[1] <= high for low, high in wanted)

    def meets(ends: Band) -> bool:
        return any(low <= ends[1] and ends[0] <= high for low, high in wanted)

    kept = {
        level: ends
        for level, ends in bands.items()
        if (not meets(ends) if is_excluded else lies_in(ends))
    }
    starts, stops = {low for low, _ in kept.values()}, {high for _, high in kept.values()}
    for level, (low, high) in bands.items():
        # A band across a cut is needed, unless finer ones reach that cut.
        cuts = [cut for start, stop in wanted for cut in (start, stop + 1) if low < cut <= high]
        if any(math.isfinite(cut) and cut not in starts and cut - 1 not in stops for cut in cuts):
            edge = f"{high + 1:g}+" if math.isfinite(high) else f"{low:g}+"
            raise InputError(
                f"--where cuts through {level!r} of {name!r}, which has no finer parts. "
                f"Cut at an edge of a band, as {flag(name, edge)} does."
            )
    if not is_excluded and plain_name(name) == "age":
        _warn_of_gaps(sorted(kept.values()), wanted, notes)
    return column.isin(kept)


def _warn_of_gaps(kept: list[Band], wanted: list[Band], notes: Notes) -> None:
    """The total is gone with the cut, and cannot show what the table lacks."""
    for age, last in wanted if kept else []:
        for low, high in kept:
            age = max(age, high + 1) if low <= age else age
        if age <= min(last, TOP_CODED):
            notes.warnings.append(
                f"The population has no row for the age {age:g}, so it is not whole."
            )


def with_open_age_named(counts: Counts) -> Counts:
    """Eurostat's `Y_OPEN` is all who are older than the last single year that has a figure."""
    for name, column in counts.cells.items():
        if plain_name(name) == "age" and (is_open := fits(column, OPEN_ENDED.fullmatch)).any():
            has_figure = matches(counts.amounts.iloc[:, 0], r"\d.*")
            bands = [band(value_key(level)) for level in column[has_figure].unique()]
            oldest = max((ends[1] for ends in bands if ends and ends[1] <= OLDEST), default=0)
            named = per_value(column.astype("str").mask(is_open, f"{oldest + 1:g}+"))
            counts = replace(counts, cells=counts.cells.assign(**{name: named}))
    return counts
