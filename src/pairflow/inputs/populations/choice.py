"""Choose a population's rows with --where."""

from functools import partial

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.populations.columns import plain_name, role_of
from pairflow.inputs.populations.cuts import with_open_age_named, within
from pairflow.inputs.populations.spellings import SEXES, band, year_of
from pairflow.inputs.populations.table import Counts, determines, fits, levels_in
from pairflow.inputs.populations.totals import without_totals
from pairflow.inputs.populations.where import ALL, Where, separated
from pairflow.inputs.tables.cells import column_key, value_key
from pairflow.settings.validation import unknown


def column_meant(name: str, counts: Counts) -> str | None:
    """By its own name, its plain one, or its role: `year` finds TIME_PERIOD, `country` geo."""
    cells, key = counts.cells, column_key(plain_name(name))
    roles = {"area": ("area", "country"), "country": ("country", "area")}.get(key, (key,))
    found = [column for column in cells if column == name]
    found += [column for column in cells if column_key(column) == column_key(name)]
    found += [column for column in cells if column_key(plain_name(column)) == key]
    found = found or [column for column in cells if role_of(cells[column], False) in roles]
    return found[0] if found else None


def by_column(where: Where, counts: Counts) -> Where:
    found: Where = {}
    for given, values in where.items():
        name = given.removesuffix("!").strip()
        if (column := column_meant(name, counts)) is None:
            raise InputError(f"--where: {unknown('column', name, counts.cells.columns[:60])}")
        found.setdefault(column + "!" * given.endswith("!"), []).extend(values)
    return found


def chosen_rows(counts: Counts, where: Where, notes: Notes) -> Counts:
    """Bands come last, since where the oldest band starts depends on the country and the year."""
    ranges = {name: values for name, values in where.items() if _are_ranges(name, values, counts)}
    for name, values in where.items():
        if name not in ranges and values != [ALL]:
            keep = _matching(counts.cells[name.removesuffix("!")], values, counts.cells)
            if name.endswith("!"):
                # A total would bring back those who are left out.
                parts = without_totals(counts, name.removesuffix("!"))
                counts = counts if keep[parts.cells.index].all() else parts
                keep = ~keep[counts.cells.index]
            counts = _some_rows(counts, keep, name)
    counts = with_open_age_named(counts)
    for name, values in ranges.items():
        counts = without_totals(counts, column := name.removesuffix("!"))
        keep = within(counts.cells[column], values, name.endswith("!"), notes)
        counts = _some_rows(counts, keep, name)
    return counts


def _some_rows(counts: Counts, keep: pd.Series, name: str) -> Counts:
    if not keep.any():
        raise InputError(f"--where leaves no row, by its choice of {name!r}. Choose other values.")
    return counts.rows(keep)


def _are_ranges(name: str, values: list[str], counts: Counts) -> bool:
    column = counts.cells[name.removesuffix("!")]
    bands = [band(value_key(value)) for value in separated(values)]
    is_level = set(map(value_key, values)) <= set(map(value_key, column.cat.categories))
    if not all(bands) or (is_level and name.endswith("!")) or role_of(column, False) == "year":
        return False
    return any(ends[0] < ends[1] for ends in bands if ends) and bool(fits(column, band).any())


def _matching(column: pd.Series, values: list[str], cells: pd.DataFrame) -> pd.Series:
    """A value may also be the level's code or name in another column, or the year of a date."""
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
            raise InputError(f"--where {column.name}: {nearest}There are {some(levels, 20)}.")
        keep |= found
    return keep


def _is_alike(wanted: str, key: str) -> bool:
    same_sex = key in SEXES and SEXES[key] == SEXES.get(wanted)
    return bool(same_sex or year_of(key) == wanted or (band(key) and band(key) == band(wanted)))
