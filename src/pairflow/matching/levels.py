"""Match a value to one of a variable's levels: by spelling, or by the band that it lies in."""

import math
import re
from collections.abc import Iterable

from pairflow.formats.cells import value_key

MISSING_CODES = {
    *("", "na", "n/a", "#n/a", "nan", "null", "none", "{}", "unknown", "declined"),
    *("consent revoked", "data expired"),  # Prolific's
    *("prefer not to say", "prefer not to answer", "prefer not to disclose"),
}
SYNONYMS = {"man": "male", "male": "man", "woman": "female", "female": "woman"}

Band = tuple[float, float]  # both ends belong to it
_NUMBER = r"(\d+(?:\.\d+)?)"


def band(key: str) -> Band | None:
    key = re.sub(r" ?years?( old)?|[$€£]|(?<=\d),(?=\d{3}\b)", "", key)
    if found := re.fullmatch(rf"{_NUMBER}(?:(?:-| to ){_NUMBER})?", key):
        return float(found[1]), float(found[2] or found[1])
    if found := re.fullmatch(
        rf"(>=|≥)? ?{_NUMBER}(?(1)|(?: ?\+| (?:or|and) (?:older|over|more|above)))", key
    ):
        return float(found[2]), math.inf
    if found := re.fullmatch(
        rf"(<=|≤)? ?{_NUMBER}(?(1)| (?:or|and) (?:younger|under|less|below))", key
    ):
        return -math.inf, float(found[2])
    if found := re.fullmatch(rf"(?:>|over|above|more than) ?{_NUMBER}", key):
        return math.nextafter(float(found[1]), math.inf), math.inf
    if found := re.fullmatch(rf"(?:<|under|below|less than) ?{_NUMBER}", key):
        return -math.inf, math.nextafter(float(found[1]), -math.inf)
    return None


class Levels:
    def __init__(self, names: Iterable[str]) -> None:
        self.by_key = {value_key(name): name for name in names}
        bands = {name: band(key) for key, name in self.by_key.items()}
        self.bands = {name: ends for name, ends in bands.items() if ends and ends[0] < ends[1]}
        self.whole_numbers = not any(re.search(r"\d\.\d", name) for name in self.bands)

    def named(self, value: str) -> str | None:
        return self.by_key.get(value_key(value))

    def find(self, value: str) -> str | None:
        key = value_key(value)
        for spelt in (key, SYNONYMS.get(key)):
            if spelt in self.by_key:
                return self.by_key[spelt]
        if not self.bands or not (ends := band(key)):
            return None
        readings = [ends]
        if self.whole_numbers:  # then an age of 29.5 is in 18-29, and "over 64" is 65+
            low, high = ends
            readings.append((low // 1, low // 1) if low == high else (-(-low // 1), high))
        for low, high in readings:
            if around := [n for n, (a, b) in self.bands.items() if a <= low and high <= b]:
                return around[0] if len(around) == 1 else None
        return None


def choices_in(value: str) -> list[str]:
    """The answers in a cell of a multi-select question."""
    parts = (part.strip(" []\"'") for part in re.split(r"[;|]|,(?!\d{3}\b)", value))
    return [part for part in parts if part]
