"""Match a value to one of a variable's levels: by spelling, or by the band that it lies in."""

import re
from collections.abc import Iterable

from pairflow.inputs.annotations.classes import NUMBER
from pairflow.inputs.populations.spellings import SEXES, Band, band, in_whole_numbers
from pairflow.inputs.tables.cells import value_key

MISSING_CODES = {
    *("", "na", "n/a", "#n/a", "nan", "null", "none", "{}", "unknown", "declined"),
    *("consent revoked", "data expired"),  # Prolific's
    *("prefer not to say", "prefer not to answer", "prefer not to disclose"),
}


class Levels:
    def __init__(self, names: Iterable[str]) -> None:
        self.by_key = {value_key(name): name for name in names}
        bands = {name: ends for key, name in self.by_key.items() if (ends := band(key))}
        self.bands = {name: ends for name, ends in bands.items() if ends[0] < ends[1]}
        self.numbers = {ends: name for name, ends in bands.items() if ends[0] == ends[1]}
        self.whole_numbers = not any(re.search(r"\d\.\d", name) for name in self.bands)
        self.sexes = {SEXES[key]: name for key, name in self.by_key.items() if key in SEXES}
        # A single letter is a sex only if both sexes are levels: `M` may be married, or medium.
        if len(self.sexes) < 2:
            self.sexes = {sex: name for sex, name in self.sexes.items() if len(name) > 1}

    def named(self, value: str) -> str | None:
        return self.by_key.get(value_key(value))

    def find(self, value: str) -> str | None:
        key = value_key(value)
        if key in self.by_key:
            return self.by_key[key]
        if key in SEXES:
            return self.sexes.get(SEXES[key])
        if not (self.bands or self.numbers) or not (ends := band(key)):
            return None
        if ends in self.numbers and not key.startswith("0"):  # the code 07 is not 7
            return self.numbers[ends]
        for low, high in [ends, in_whole_numbers(ends)] if self.whole_numbers else [ends]:
            if around := [n for n, (a, b) in self.bands.items() if a <= low and high <= b]:
                return around[0] if len(around) == 1 else None
        return (
            self.numbers.get(in_whole_numbers(ends)) if ends[0] < ends[1] or not ends[0] else None
        )


def ends_of(answer: str) -> Band | None:
    """The two ends of a band. A single number, which may be negative, is both ends."""
    key = value_key(answer)
    return (float(key), float(key)) if NUMBER.fullmatch(key) else band(key)


def choices_in(value: str) -> list[str]:
    """The answers in a cell of a multi-select question."""
    parts = (part.strip(" []\"'") for part in re.split(r"[;|]|,(?!\d{3}\b)", value))
    return [part for part in parts if part]
