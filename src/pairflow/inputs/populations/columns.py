"""What a column of a population's table is for, by its name and its values."""

import re
from functools import cache
from typing import Literal

import pandas as pd

from pairflow.inputs.populations.spellings import TOTAL, year_of
from pairflow.inputs.tables.cells import column_key, value_key
from pairflow.settings.populations import countries

PLAIN_NAMES = {
    "sex": re.compile("sex|sexe|gender|geschlecht"),
    "age": re.compile(
        r"(singleyearof)?[aâ]ges?(groups?|grp|class|band|range|inyears|p)?|alter(s.*)?"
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


def plain_name(name: str) -> str:
    """`age`, of `Age (6 categories)`, `AgeGrp` or `Altersjahre`."""
    short = re.sub(r"\s*\(.*\)$", "", name)
    key = column_key(re.sub(r"( \d+)+$", "", short))  # numbers of footnotes
    return next((plain for plain, names in PLAIN_NAMES.items() if names.fullmatch(key)), short)


def is_about_the_figures(name: str) -> bool:
    return bool(NOTES.fullmatch(column_key(plain_name(name))))


def role_of(column: pd.Series, is_plain: bool) -> Role | None:
    """None for a characteristic of people. Users' own names, such as `unit`, may mean anything."""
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
    """Georgia and Jersey may be parts of the US."""
    return WHOLE_AREAS | {value_key(name) for name in countries().values()} - {"georgia", "jersey"}
