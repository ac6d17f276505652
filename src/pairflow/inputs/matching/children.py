"""Keep adult annotators from standing for a population's children."""

from collections.abc import Iterable, Mapping

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.matching.ages import YOUNGEST_LIKELY
from pairflow.inputs.populations.counts import ALL, flag
from pairflow.inputs.populations.spellings import band, in_whole_numbers
from pairflow.inputs.tables.cells import value_key

ADULT = 18


def _bands(levels: Iterable[str]) -> dict[str, tuple[float, float]]:
    """Small numbers alone are codes for bands."""
    bands = {level: ends for level in levels if (ends := band(value_key(level)))}
    return {} if all(level.isdigit() and int(level) < ADULT for level in bands) else bands


def _youngest(answers: Iterable[str]) -> float:
    """The age from which annotators took part. One who is `under 30` is taken for an adult."""
    starts = [
        low
        for low, high in map(in_whole_numbers, _bands(answers).values())
        if low >= YOUNGEST_LIKELY or low < high < ADULT
    ]
    return min([*starts, ADULT])


def refuse_hidden_children(
    column: str, levels: Iterable[str], changes: Mapping[str, str], answers: Iterable[str]
) -> None:
    """For an age that is weighed on. Children in a level of their own are refused in weighing."""
    youngest = _youngest(answers)

    def is_hidden(level: str, low: float, high: float) -> bool:
        if in_whole_numbers((low, high))[1] < youngest:
            return changes.get(level, level) not in ("", level)
        return 0 <= low < min(youngest, YOUNGEST_LIKELY) and changes.get(level) != ""

    if hidden := [level for level, ends in _bands(levels).items() if is_hidden(level, *ends)]:
        raise InputError(
            f"Older annotators would stand for the children in its {column} {some(hidden)}. "
            f"Leave those out with {flag(column, f'{youngest:g}+')}, or count them with "
            f"{flag(column, ALL)}."
        )


def warn_of_children(levels: Iterable[str], changes: Mapping[str, str], notes: Notes) -> None:
    """For an age that is summed over."""
    if any(
        in_whole_numbers(ends)[1] < ADULT and changes.get(level, level)
        for level, ends in _bands(levels).items()
    ):
        notes.warnings.append(
            "The population has people under 18. To leave them out, add --where age=18+."
        )
