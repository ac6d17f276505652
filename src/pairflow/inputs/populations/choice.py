"""Choose a population's rows with --where: by their values, or by a range such as `age=18+`."""

import math
from dataclasses import replace
from functools import partial

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.populations.counts import (
    ALL,
    Counts,
    Where,
    determines,
    fits,
    flag,
    levels_in,
    matches,
    separated,
)
from pairflow.inputs.populations.roles import plain_name, role_of
from pairflow.inputs.populations.spellings import (
    OLDEST,
    OPEN_ENDED,
    SEXES,
    UNKNOWN,
    Band,
    band,
    in_whole_numbers,
    year_of,
)
from pairflow.inputs.populations.totals import without_totals
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.settings.validation import unknown

TOP_CODED = 80  # from this age on, a table's last single year may stand for all who are older


def column_meant(name: str, counts: Counts) -> str | None:
    """Find a column by its name, plain name or role. For example, `year` finds TIME_PERIOD."""
    cells, key = counts.cells, column_key(plain_name(name))
    roles = {"area": ("area", "country"), "country": ("country", "area")}.get(key, (key,))
    found = [column for column in cells if column == name]
    found += [column for column in cells if column_key(column) == column_key(name)]
    found += [column for column in cells if column_key(plain_name(column)) == key]
    found = found or [column for column in cells if role_of(cells[column], False) in roles]
    return found[0] if found else None


def _by_column(where: Where, counts: Counts) -> Where:
    found: Where = {}
    for given, values in where.items():
        name = given.removesuffix("!").strip()
        if (column := column_meant(name, counts)) is None:
            raise InputError(f"--where: {unknown('column', name, counts.cells.columns[:60])}")
        found.setdefault(column + "!" * given.endswith("!"), []).extend(values)
    return found


def chosen_rows(counts: Counts, where: Where, notes: Notes) -> Counts:
    """Apply --where. Ranges go last, since the oldest band depends on the country and year."""
    where = _by_column(where, counts)
    ranges = {name: values for name, values in where.items() if _are_ranges(name, values, counts)}
    for name, values in where.items():
        if name not in ranges and values != [ALL]:
            keep = _matching(counts.cells[name.removesuffix("!")], values, counts.cells)
            if name.endswith("!"):
                # Drop the totals too, since they include the people who are being left out.
                parts = without_totals(counts, name.removesuffix("!"))
                counts = counts if keep[parts.cells.index].all() else parts
                keep = ~keep[counts.cells.index]
            counts = _some_rows(counts, keep, name)
    counts = with_open_age_named(counts)
    for name, values in ranges.items():
        counts = without_totals(counts, column := name.removesuffix("!"))
        keep = within(counts.cells[column], values, name.endswith("!"), notes)
        counts = _some_rows(counts, keep, name)
    return replace(counts, where=where)


def _some_rows(counts: Counts, keep: pd.Series, name: str) -> Counts:
    if not keep.any():
        raise InputError(f"No row is left after --where on {name!r}. Choose other values.")
    return counts.rows(keep)


def _are_ranges(name: str, values: list[str], counts: Counts) -> bool:
    column = counts.cells[name.removesuffix("!")]
    bands = [band(value_key(value)) for value in separated(values)]
    is_level = set(map(value_key, values)) <= set(map(value_key, column.cat.categories))
    if not all(bands) or (is_level and name.endswith("!")) or role_of(column, False) == "year":
        return False
    return any(ends[0] < ends[1] for ends in bands if ends) and bool(fits(column, band).any())


def _matching(column: pd.Series, values: list[str], cells: pd.DataFrame) -> pd.Series:
    """A mask of the rows that have one of `values`.

    A value may also be the level's code or name in another column, or the year of a date.
    """
    if values != separated(values):
        values = separated(
            values, [level for _, of in cells.items() for level in of.cat.categories]
        )
    keep = pd.Series(False, column.index)
    for value in values:
        wanted = value_key(value)
        found = fits(column, wanted.__eq__)
        if not found.any():
            found = fits(column, partial(_is_alike, wanted))
        for _, twin in cells.items():
            if not found.any() and fits(twin, wanted.__eq__).any() and determines(twin, column):
                found = fits(twin, wanted.__eq__)
        if not found.any():
            levels = levels_in(column)
            nearest = unknown("value", value, levels).partition("Choose from")[0]
            raise InputError(f"--where {column.name}: {nearest}The values are {some(levels, 20)}.")
        keep |= found
    return keep


def _is_alike(wanted: str, key: str) -> bool:
    same_sex = key in SEXES and SEXES[key] == SEXES.get(wanted)
    return bool(same_sex or year_of(key) == wanted or (band(key) and band(key) == band(wanted)))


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
            f"--where cannot read {some(odd)} of {name!r} as a band. Write it like 10-14, or leave "
            f"it out with {flag(name, odd[0], is_excluded=True)}."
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
        # A cut may pass through a band only if finer bands start or stop at that cut.
        cuts = [cut for start, stop in wanted for cut in (start, stop + 1) if low < cut <= high]
        if any(math.isfinite(cut) and cut not in starts and cut - 1 not in stops for cut in cuts):
            edge = f"{high + 1:g}+" if math.isfinite(high) else f"{low:g}+"
            raise InputError(
                f"--where cuts through {level!r} of {name!r}, and the table has no finer bands. "
                f"Cut at the edge of a band, as in {flag(name, edge)}."
            )
    if not is_excluded and plain_name(name) == "age":
        _warn_of_gaps(sorted(kept.values()), wanted, notes)
    return column.isin(kept)


def _warn_of_gaps(kept: list[Band], wanted: list[Band], notes: Notes) -> None:
    """Warn of ages that have no row. The total cannot reveal them, since --where removed it."""
    for age, last in wanted if kept else []:
        for low, high in kept:
            age = max(age, high + 1) if low <= age else age
        if age <= min(last, TOP_CODED):
            notes.warnings.append(
                f"The population has no row for the age {age:g}, so some people are missing from "
                "it."
            )


def with_open_age_named(counts: Counts) -> Counts:
    """Rename Eurostat's `Y_OPEN` to a band like `100+`, starting after the last age with data."""
    for name, column in counts.cells.items():
        if plain_name(name) == "age" and (is_open := fits(column, OPEN_ENDED.fullmatch)).any():
            has_figure = matches(counts.amounts.iloc[:, 0], r"\d.*")
            bands = [band(value_key(level)) for level in column[has_figure].unique()]
            oldest = max((ends[1] for ends in bands if ends and ends[1] <= OLDEST), default=0)
            named = per_value(column.astype("str").mask(is_open, f"{oldest + 1:g}+"))
            counts = replace(counts, cells=counts.cells.assign(**{name: named}))
    return counts
