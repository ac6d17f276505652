"""What each column of a population's table is for, and which columns tell its rows apart."""

import re
from functools import cache
from itertools import accumulate
from typing import Literal

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.prose import some
from pairflow.data.arrays import Codes
from pairflow.inputs.populations.counts import (
    ALL,
    Counts,
    cell_numbers,
    determines,
    fits,
    flag,
    levels_in,
)
from pairflow.inputs.populations.spellings import SUBTOTAL, TOTAL, is_wide_band, year_of
from pairflow.inputs.tables.cells import column_key, value_key
from pairflow.settings.populations import countries

PLAIN_NAMES = {
    "sex": re.compile("sex|sexe|gender|geschlecht"),
    "age": re.compile(
        r"(singleyearof|(five|ten|\d+)year|broad)?[aâ]ges?"
        r"(p|(groups?|grp|class(es)?|bands?|bins?|brackets?|ranges?|intervals?|cat(egory|egories)?"
        r"|(in|\d+)?(years?|yrs?)|label|name|desc(ription)?|of(respondent|person))*)|alter(s.*)?"
    ),
}
TIME = re.compile(
    r"(ref|reference)?(year|date|period|month|quarter|time(period)?)|jahr|zeit|stichtag"
)
UNIT = re.compile("units?|unitofmeasure|unitmeasure|uom|valueunit|scalarfactor|(maß)?einheit")
UNITS = re.compile(r"%|pc|per ?cent(age)?|prozent|share|nr|n|number|count|persons|thousands?|ths")
VERSION = re.compile(
    "column|measures?(name)?|indicator(name)?|series(name)?|statistics?|variant|scenario|projection"
    "|recordtype|source(year)?|reliability|valuevariablelabel|universe|freq|sumlev|geographytype"
)
ERRORS = re.compile(r"margin of error|moe|standard error|(lower|upper) .*(bound|limit|interval)")
NOTES = re.compile(
    ".*(flags?|notes?|comments?|marginoferror)|(obs|conf)status(name)?|valueq|moe|symbol|lastupdate"
)
COUNTRY = re.compile(
    "country(name|code|orarea)?|cntry|geo|geopolitical.*|refarea|location|iso[23].*"
)
AREA = re.compile(
    "(area|region|state|county|province|district|city|geography|nation)s?(name)?|name|geographicarea.*"
    "|place|geoname|land|gebiet|municipality|territory|entity|lad?(\\d\\d)?(name|nm)?\\d*"
    "|.*localauthorit.*|.*outputareas?|countries|stname|ctyname|bundesl.*|kreise?|gemeinden?"
)
WHOLE_AREAS = {"world", "europe", "uk", "gb", "great britain", "england and wales", "deutschland"}
WHOLE_AREAS |= {"us", "usa", "united states", "eu", "eu27", "european union"}

Role = Literal["year", "unit", "version", "country", "area"]
NUMBER = re.compile(r"[\d.,±% -]*")
# A column with such a name stacks several breakdowns, each of which counts everybody again.
BREAKDOWN = re.compile("category|variable|characteristic|topic|breakdown|dimension|question")


def plain_name(name: str) -> str:
    """A column's simplest name: `Age (6 categories)`, `AgeGrp` and `Altersjahre` all give `age`."""
    short = re.sub(r"\s*\(.*\)$", "", name)
    key = column_key(re.sub(r"( \d+)+$", "", short))  # numbers of footnotes
    return next((plain for plain, names in PLAIN_NAMES.items() if names.fullmatch(key)), short)


def is_about_the_figures(name: str) -> bool:
    return bool(NOTES.fullmatch(column_key(plain_name(name))))


def role_of(column: pd.Series, is_plain: bool) -> Role | None:
    """What a column describes, or None if it is a characteristic of people.

    In a plain table, a name such as `unit` may mean anything, so the values must confirm it.
    """
    name = column_key(plain_name(str(column.name)))
    keys = [value_key(level) for level in column.cat.categories]
    keys = [key for key in keys if key and not TOTAL.fullmatch(key)]
    if not keys or re.search("birth|born|cohort|geburt|origin|citizen|nationalit", name):
        return None
    if VERSION.fullmatch(name) or any(map(ERRORS.fullmatch, keys)):
        return "version"
    is_code = re.search("(code|id)$", name)
    has_dates = any(re.search(r"\d{4}|\d/\d+/\d", key) for key in keys)
    is_time = TIME.fullmatch(name) and (has_dates or not is_plain)
    if is_time or (all(map(year_of, keys)) and not is_code):
        return "year"
    if all(map(UNITS.fullmatch, keys)) and keys != ["n"]:
        return "unit"
    if UNIT.fullmatch(name) and (not is_plain or any(map(UNITS.fullmatch, keys))):
        return "unit"
    if COUNTRY.fullmatch(name) or _whole_areas() & set(keys):
        return "country"
    return "area" if AREA.fullmatch(name) or "england" in keys else None


@cache
def _whole_areas() -> set[str]:
    """Names of countries and unions, except Georgia and Jersey, which may be parts of the US."""
    return WHOLE_AREAS | {value_key(name) for name in countries().values()} - {"georgia", "jersey"}


def key_of(cells: pd.DataFrame, used: list[str]) -> list[str]:
    """The fewest columns that tell the rows apart, always including `used`."""
    key = [
        name
        for name, column in cells.items()
        if name in used or (len(column.cat.categories) > 1 and not is_about_the_figures(name))
    ]
    optional = sorted((name for name in key if name not in used), key=lambda n: _worth(cells[n]))
    # Number the rows' cells by the `used` columns, and again after adding each optional column,
    # best first. The loop then drops columns, worst first, if the rest tell as many cells apart.
    codes = (cells[name].array.codes for name in reversed(optional))
    *worthier, by_all = accumulate(codes, _crossed, initial=cell_numbers(cells[used]).to_numpy())
    by_kept = np.zeros_like(by_all)
    for name, by_later in zip(optional, reversed(worthier), strict=True):
        column, others = cells[name], (cells[other] for other in key if other != name)
        is_needed = _crossed(by_later, by_kept).max() < by_all.max()
        if is_needed or (_has_totals(column) and not any(determines(o, column) for o in others)):
            by_kept = _crossed(by_kept, column.array.codes)
        else:
            key.remove(name)
    return key


def _crossed(cells: Codes, others: Codes) -> Codes:
    """Like `cell_numbers`, for two arrays of cell numbers."""
    return np.asarray(pd.factorize(cells * (int(others.max()) + 1) + others)[0])


def _has_totals(column: pd.Series) -> bool:
    return bool(fits(column, lambda key: TOTAL.fullmatch(key) or SUBTOTAL.fullmatch(key)).any())


def _worth(column: pd.Series) -> tuple[bool, bool, bool, int, bool]:
    """A sort key for interchangeable columns. The one that says most about people ranks highest."""
    name = str(column.name)
    is_numeric = fits(column, NUMBER.fullmatch).all()
    has_bands = fits(column, is_wide_band).any()
    is_checked = plain_name(name) in ("sex", "age") or has_bands or _has_totals(column)
    is_filled = "" not in column.cat.categories
    is_code = re.search("(code|id|mnemonic)$", name.lower())
    return bool(is_checked), not is_numeric, is_filled, -len(column.cat.categories), not is_code


def require_one_of_each(counts: Counts, key: list[str], used: list[str]) -> None:
    """Refuse a table that mixes several years, units, versions or areas.

    `key` has the columns that tell rows apart. Years and areas that --where lists are allowed, and
    are added up.
    """
    cells, faults = counts.cells, dict[str, tuple[Role | None, list[str]]]()
    for name, column in cells.items():
        if name in used or len(column.cat.categories) < 2:
            continue
        role = role_of(column, counts.is_plain)
        is_breakdown = bool(key and BREAKDOWN.fullmatch(column_key(name)))
        if counts.is_sample:
            is_fault = bool(re.fullmatch("(survey)?year|wave|country|cntry", column_key(name)))
        elif name in key:
            # Several values are safe if one is a total, even for column headings like `Total,
            # Rural`.
            has_total = fits(column, TOTAL.fullmatch).any()
            adds_up = has_total and (role == "area" or name == "column")
            adds_up |= role == "area" and counts.is_plain
            is_fault = role is not None and not adds_up
        else:
            is_fault = role in ("year", "unit") or is_breakdown
        listed = [other for other in counts.where if other in cells] * (role != "unit")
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
        f"Its rows mix several populations: {mixed}. Choose one of each, as in {flags}."
        + (f" To add up areas that do not overlap, give {flag(areas[0], ALL)}." if areas else "")
    )


def _likelihood(level: str) -> tuple[str, bool]:
    """Rank levels for the example in an error: the latest year, and a count of people, come top."""
    key = value_key(level)
    return year_of(key) or "", bool(re.match("pop|bevölk|tot|medium|nr$|number|anzahl", key))
