"""Notice birth years and codes among ages, which would pass unseen into a band or a trend."""

import math
import re
from collections.abc import Mapping

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.annotations.classes import NUMBER
from pairflow.inputs.annotations.columns import PEOPLE
from pairflow.inputs.populations.spellings import Band, band
from pairflow.inputs.tables.cells import column_key, value_key

NAME = re.compile(
    rf"(({'|'.join(PEOPLE.split())})s?|answer|q\d+|whatisyour)?"
    r"age(group|band|bracket|range|cat(egory)?|\(?(in)?years\)?)?\??"
)
OLDEST = 120
YOUNGEST_LIKELY, OLDEST_LIKELY = 10, 98  # of an annotator; 99 and 100 often mean "declined"
BIRTH_YEARS = (1900, 2100)


def is_age(name: str) -> bool:
    return bool(NAME.fullmatch(column_key(name)))


def check_ages(variable: str, bands: Mapping[str, str | None], notes: Notes) -> None:
    """`bands` has the band, if any, of each answer that no level or recode names exactly."""
    ages = {age: name for value, name in bands.items() if (age := _number(value)) is not None}
    # Bands such as `1990+` are not of ages in years, whatever their variable is called.
    if any(_is_of_years(band(value_key(name))) for name in ages.values() if name):
        return
    impossible = sorted(age for age in ages if not 0 < age <= OLDEST)
    if banded := [age for age in impossible if ages[age]]:
        raise InputError(
            f"{variable} holds {_listed(impossible)}, which is nobody's age, and {banded[0]:g} "
            f"would count as {ages[banded[0]]!r}. {_way_out(impossible)}"
        )
    # Small numbers alone, as from 0 to 5, stand for bands.
    if impossible and (impossible != [0] or max(ages) >= YOUNGEST_LIKELY):
        notes.warnings.append(
            f"{variable} holds {_listed(impossible)}, which is nobody's age. {_way_out(impossible)}"
        )
    if odd := sorted(
        age for age in ages if ages[age] and not YOUNGEST_LIKELY <= age <= OLDEST_LIKELY
    ):
        notes.warnings.append(
            f"{variable} holds {_listed(odd)}, which counted as an age. {_way_out(odd)}"
        )


def _number(value: str) -> float | None:
    if NUMBER.fullmatch(key := value_key(value)):
        return float(key)
    ends = band(key)  # as of "30 years"
    return ends[0] if ends and ends[0] == ends[1] else None


def _is_of_years(ends: Band | None) -> bool:
    return any(BIRTH_YEARS[0] <= end < math.inf for end in ends or ())


def _listed(numbers: list[float], most: int = 8) -> str:
    return ", ".join(f"{number:g}" for number in numbers[:most]) + ", …" * (len(numbers) > most)


def _way_out(numbers: list[float]) -> str:
    if any(BIRTH_YEARS[0] <= number <= BIRTH_YEARS[1] for number in numbers):
        return "Turn birth years into ages, or name each with --missing-value."
    return "Name each code for no answer with --missing-value."
