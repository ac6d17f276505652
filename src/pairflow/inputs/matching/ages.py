"""Catch birth years, codes and a population's children before they land in an age band."""

import math
import re
from collections.abc import Iterable, Mapping

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.columns import PEOPLE
from pairflow.inputs.matching.levels import ends_of
from pairflow.inputs.populations.counts import ALL, flag
from pairflow.inputs.populations.spellings import Band, band, in_whole_numbers
from pairflow.inputs.tables.cells import column_key, value_key

NAME = re.compile(
    rf"(({'|'.join(PEOPLE.split())})s?|answer|q\d+|whatisyour)?"
    r"age(group|band|bracket|range|cat(egory)?|\(?(in)?years\)?)?\??"
)
ADULT, OLDEST = 18, 120
YOUNGEST_LIKELY, OLDEST_LIKELY = 10, 98  # of an annotator; 99 and 100 often mean "declined"
BIRTH_YEARS = (1900, 2100)


def is_age(name: str) -> bool:
    return bool(NAME.fullmatch(column_key(name)))


def check_ages(variable: str, bands: Mapping[str, str | None], notes: Notes) -> None:
    """`bands` maps each answer to its band or None, unless a level or recode names that answer."""
    answers = [(ends_of(value), name) for value, name in bands.items()]
    ages = {ends[0]: name for ends, name in answers if ends and ends[0] == ends[1]}
    # Bands such as `1990+` are birth years, even if the variable is called age.
    if any(_is_of_years(ends_of(name)) for name in ages.values() if name):
        return
    impossible = sorted(age for age in ages if not 0 < age <= OLDEST)
    if banded := [age for age in impossible if ages[age]]:
        raise InputError(
            f"{variable} holds {_listed(impossible)}, which cannot be an age, and {banded[0]:g} "
            f"would count as {ages[banded[0]]!r}. {_way_out(impossible)}"
        )
    # If all the numbers are small, such as 0 to 5, they are codes for bands, and 0 is fine.
    if impossible and (impossible != [0] or max(ages) >= YOUNGEST_LIKELY):
        notes.warnings.append(
            f"{variable} holds {_listed(impossible)}, which cannot be an age. "
            f"{_way_out(impossible)}"
        )
    odd = [age for age in ages if ages[age] and not YOUNGEST_LIKELY <= age <= OLDEST_LIKELY]
    warn_of_unlikely_ages(variable, odd, notes)


def warn_of_unlikely_ages(variable: str, ages: Iterable[float], notes: Notes) -> None:
    """Matching and trends both call this, and may find the same ages."""
    odd = sorted(set(ages))
    warning = f"{variable} holds {_listed(odd)}, which counted as an age. {_way_out(odd)}"
    if odd and warning not in notes.warnings:
        notes.warnings.append(warning)


def _is_of_years(ends: Band | None) -> bool:
    return any(BIRTH_YEARS[0] <= end < math.inf for end in ends or ())


def _listed(numbers: list[float], most: int = 8) -> str:
    return ", ".join(f"{number:g}" for number in numbers[:most]) + ", …" * (len(numbers) > most)


def _way_out(numbers: list[float]) -> str:
    if any(BIRTH_YEARS[0] <= number <= BIRTH_YEARS[1] for number in numbers):
        return "Turn birth years into ages, or name each with --missing-value."
    return "If that is a code for no answer, name it with --missing-value."


def _bands(levels: Iterable[str]) -> dict[str, Band]:
    """The ends of each level that is a band. Empty if all are small numbers, which are codes."""
    bands = {level: ends for level in levels if (ends := band(value_key(level)))}
    return {} if all(level.isdigit() and int(level) < ADULT for level in bands) else bands


def _youngest(answers: Iterable[str]) -> float:
    """The youngest annotator's age, but at most 18. An answer like `under 30` counts as adult."""
    starts = [
        low
        for low, high in map(in_whole_numbers, _bands(answers).values())
        if low >= YOUNGEST_LIKELY or low < high < ADULT
    ]
    return min([*starts, ADULT])


def refuse_hidden_children(
    column: str, levels: Iterable[str], changes: Mapping[str, str], answers: Iterable[str]
) -> None:
    """When weighing on age, refuse bands that mix children with the annotators' ages.

    A level of children only is refused later, in weighing, because it has no annotators.
    """
    youngest = _youngest(answers)

    def is_hidden(level: str, low: float, high: float) -> bool:
        if in_whole_numbers((low, high))[1] < youngest:
            return changes.get(level, level) not in ("", level)
        return 0 <= low < min(youngest, YOUNGEST_LIKELY) and changes.get(level) != ""

    if hidden := [level for level, ends in _bands(levels).items() if is_hidden(level, *ends)]:
        raise InputError(
            f"Its {column} {some(hidden)} includes children, so older annotators would stand for "
            f"them. Leave the children out with {flag(column, f'{youngest:g}+')}, or keep them "
            f"with {flag(column, ALL)}."
        )


def warn_of_children(levels: Iterable[str], changes: Mapping[str, str], notes: Notes) -> None:
    """When age is summed over, warn if the population includes children."""
    if any(
        in_whole_numbers(ends)[1] < ADULT and changes.get(level, level)
        for level, ends in _bands(levels).items()
    ):
        notes.warnings.append(
            "The population has people under 18. To leave them out, add --where age=18+."
        )
