"""Choose a population's rows with --where, and insist on one year, one unit and one area."""

import math
import re
import shlex
from collections.abc import Collection
from dataclasses import replace
from functools import partial

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.prose import some
from pairflow.census.columns import Role, plain_name, role_of
from pairflow.census.spellings import (
    LIKELY_TOTAL,
    OPEN_ENDED,
    PERHAPS_TOTAL,
    SEXES,
    TOTAL,
    UNKNOWN,
    Band,
    band,
    in_whole_numbers,
    year_of,
)
from pairflow.census.table import Counts, determines, fits, levels_in
from pairflow.formats.cells import column_key, per_value, value_key
from pairflow.settings.validation import unknown

Where = dict[str, list[str]]  # a column's name ends in `!` if the values are those to leave out
ALL = "*"


def flag(column: str, value: str, is_excluded: bool = False) -> str:
    """The flag as a shell takes it."""
    return "--where " + shlex.quote(f"{column}{'!' * is_excluded}={value}")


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


def chosen_rows(counts: Counts, where: Where) -> Counts:
    """Bands come last, since where the oldest band starts depends on the country and the year."""
    ranges = {name: values for name, values in where.items() if _are_ranges(name, values, counts)}
    for name, values in where.items():
        if name not in ranges and values != [ALL]:
            column = counts.cells[name.removesuffix("!")]
            keep = _matching(column, values, counts.cells)
            counts = _some_rows(counts, keep != name.endswith("!"), name)
    counts = _with_open_age_named(counts)
    for name, values in ranges.items():
        keep = _within(counts.cells[name.removesuffix("!")], values, name.endswith("!"))
        counts = _some_rows(counts, keep, name)
    return counts


def _some_rows(counts: Counts, keep: pd.Series, name: str) -> Counts:
    if not keep.any():
        raise InputError(f"--where leaves no row, by its choice of {name!r}. Choose other values.")
    return counts.rows(keep)


def _parts(values: list[str], levels: Collection[str] = ()) -> list[str]:
    """Commas separate values, unless a level has them."""
    keys = set(map(value_key, levels))
    split = (
        [text] if value_key(text) in keys else re.split(r",(?!\d{3}\b)", text) for text in values
    )
    return [part.strip() for parts in split for part in parts]


def _are_ranges(name: str, values: list[str], counts: Counts) -> bool:
    column = counts.cells[name.removesuffix("!")]
    bands = [band(value_key(value)) for value in _parts(values)]
    is_level = set(map(value_key, values)) <= set(map(value_key, column.cat.categories))
    if not all(bands) or (is_level and name.endswith("!")) or role_of(column, False) == "year":
        return False
    return any(ends[0] < ends[1] for ends in bands if ends) and bool(fits(column, band).any())


def _matching(column: pd.Series, values: list[str], cells: pd.DataFrame) -> pd.Series:
    """A value may also be the level's code or name in another column, or the year of a date."""
    if values != _parts(values):
        values = _parts(values, [level for _, of in cells.items() for level in of.cat.categories])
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


def _within(column: pd.Series, values: list[str], is_excluded: bool) -> pd.Series:
    name, levels = str(column.name), levels_in(column)
    wanted = [in_whole_numbers(ends) for part in _parts(values) if (ends := band(value_key(part)))]
    bands = {level: in_whole_numbers(ends) for level in levels if (ends := band(value_key(level)))}
    if plain_name(name) == "age":  # 999 is the code of the total
        bands = {level: ends for level, ends in bands.items() if ends[0] < 900}
    is_known = re.compile(
        "|".join(f"(?:{kind.pattern})" for kind in (TOTAL, LIKELY_TOTAL, PERHAPS_TOTAL, UNKNOWN))
    )
    keys = {level: value_key(level) for level in levels}
    if odd := [level for level, key in keys.items() if not (band(key) or is_known.fullmatch(key))]:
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
    return column.isin(kept)


def _with_open_age_named(counts: Counts) -> Counts:
    """Eurostat's `Y_OPEN` is all who are older than the last single year that has a figure."""
    has_figure = fits(counts.amounts.iloc[:, 0], re.compile(r"\d").match)
    for name, column in counts.cells.items():
        if plain_name(name) == "age" and (is_open := fits(column, OPEN_ENDED.fullmatch)).any():
            bands = [band(value_key(level)) for level in column[has_figure].unique()]
            oldest = max((ends[1] for ends in bands if ends and ends[1] < 900), default=0)
            named = per_value(column.astype("str").mask(is_open, f"{oldest + 1:g}+"))
            counts = replace(counts, cells=counts.cells.assign(**{name: named}))
    return counts


def require_one_of_each(counts: Counts, key: list[str], used: list[str], where: Where) -> None:
    """`key` has the columns that tell rows apart. Years and areas that --where lists add up."""
    cells, faults = counts.cells, dict[str, tuple[Role | None, list[str]]]()
    for name, column in cells.items():
        if name in used or len(column.cat.categories) < 2:
            continue
        role = role_of(column, counts.is_plain)
        if counts.is_sample:
            is_fault = bool(re.fullmatch("(survey)?year|wave|country|cntry", column_key(name)))
        elif name in key:
            may_add_up = counts.is_plain or fits(column, TOTAL.fullmatch).any()
            is_fault = role is not None and not (role == "area" and may_add_up)
        else:
            is_fault = role in ("year", "unit")
        listed = [other for other in where if other in cells] * (role != "unit")
        if is_fault and not any(determines(cells[other], column) for other in [*listed, *faults]):
            faults[name] = role, levels_in(column)
    if not faults:
        return
    mixed = "; ".join(f"{name!r} has {some(levels)}" for name, (_, levels) in faults.items())
    flags = " ".join(
        flag(name, max(levels, key=_likelihood)) for name, (_, levels) in faults.items()
    )
    areas = [name for name, (role, _) in faults.items() if role in ("area", "country")]
    raise InputError(
        f"Its rows are not those of one population: {mixed}. Choose one of each, as in {flags}."
        + (f" To add up areas that do not overlap, give {flag(areas[0], ALL)}." if areas else "")
    )


def _likelihood(level: str) -> tuple[str, bool]:
    """For an example, the latest year, and a count of people before any other measure."""
    key = value_key(level)
    return year_of(key) or "", bool(re.match("pop|bevölk|tot|medium|nr$|number|anzahl", key))
