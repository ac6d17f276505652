"""Levels that lie within other levels of their column: subtotals, and areas within areas."""

import re

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.prose import some
from pairflow.census.choice import flag
from pairflow.census.spellings import SUBTOTAL, band
from pairflow.census.subtotals import CERTAIN, sum_of_the_rest, sums_among
from pairflow.formats.cells import value_key

LIKELY = 0.25  # a sum with a smaller chance of being an accident is refused, unless it was listed
SIDE_BY_SIDE = re.compile(
    r"((north|south|mid)?-? ?(east|west)?(ern)?|central|urban|rural)( region)?"
)
UNITED_KINGDOM = {"england", "scotland", "wales", "northern ireland"}


def called_subtotals(levels: list[str]) -> list[str]:
    keys = {level: value_key(level) for level in levels}
    return [level for level, key in keys.items() if SUBTOTAL.fullmatch(key) and not band(key)]


def require_parts_of(subtotals: list[str], amounts: pd.DataFrame, name: str, step: float) -> None:
    """`amounts` is as `by_level` gives it."""
    for level in subtotals:
        alone = amounts.drop([other for other in subtotals if other != level])
        if not any(hit.level == level for hit in sums_among(alone, step)):
            raise InputError(
                f"{level!r} of {name!r} is called a total, but its parts are not there. "
                f"Rename it, or leave it out with {flag(name, level, is_excluded=True)}."
            )


def require_no_sums(amounts: pd.DataFrame, name: str, step: float, is_vouched_for: bool) -> None:
    """The user vouches for levels by listing them, and annotators for those that they are in."""
    whole = sum_of_the_rest(amounts, step)
    for hit in sorted(sums_among(amounts, step), key=lambda hit: hit.chance):
        # Summed over, a total beside all its parts doubles every cell, and moves no share.
        is_harmless = whole and hit.level == whole.level and hit.parts == whole.parts
        limit = CERTAIN if is_vouched_for or is_harmless else LIKELY
        if len(hit.parts) > 1 and hit.chance < limit:
            raise _refusal(name, hit.level, f"is the sum of {some(hit.parts)}")


def require_areas_apart(amounts: pd.DataFrame, name: str, step: float, is_listed: bool) -> None:
    """An area may hold others without being their sum, as a country holds its capital."""
    for level in amounts.index:  # in Eurostat's codes, DE holds DE1, and DE1 holds DE11
        ends = range(2, len(level)) if re.fullmatch("[A-Z]{2}[A-Z0-9_]+", level) else []
        for wider in (level[:end] for end in ends if level[:end] in amounts.index):
            raise _refusal(name, wider, f"holds {level!r}")
    keys, largest = set(map(value_key, amounts.index)), amounts.sum(axis=1).idxmax()
    are_apart = is_listed or keys <= UNITED_KINGDOM or all(map(SIDE_BY_SIDE.fullmatch, keys))
    could_hold_all = (2 * amounts.loc[largest] > amounts.sum()).all()
    if could_hold_all and not (are_apart or sum_of_the_rest(amounts, step)):
        raise _refusal(name, largest, "is large enough to hold all the other areas")


def _refusal(name: str, level: str, cause: str) -> InputError:
    return InputError(
        f"{level!r} of {name!r} {cause}, so some people may count twice. Choose it with "
        f"{flag(name, level)}, or leave it out with {flag(name, level, is_excluded=True)}. "
        "If the levels do not overlap, list them all there, with commas."
    )
