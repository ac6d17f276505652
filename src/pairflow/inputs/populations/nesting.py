"""Levels that lie within other levels of their column: subtotals, and areas within areas."""

import re

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.populations.columns import plain_name
from pairflow.inputs.populations.measures import rounding_error
from pairflow.inputs.populations.paths import WITHIN
from pairflow.inputs.populations.spellings import SEXES, SUBTOTAL, UNKNOWN, band
from pairflow.inputs.populations.subtotals import CERTAIN, sum_of_the_rest, sums_among
from pairflow.inputs.populations.where import flag
from pairflow.inputs.tables.cells import per_value, value_key

LIKELY = 0.25  # a sum with a smaller chance of being an accident is refused, unless it was listed
SIDE_BY_SIDE = re.compile(
    r"((north|south|mid)?-? ?(east|west)?(ern)?|central|urban|rural)( region)?"
)
UNIONS = re.compile(r"world|europe(an union.*)?|euro area.*|e[ua]\d\d.*|efta", re.IGNORECASE)
UNITED_KINGDOM = {"england", "scotland", "wales", "northern ireland"}


def called_subtotals(levels: list[str]) -> list[str]:
    keys = {level: value_key(level) for level in levels}
    found = [level for level, key in keys.items() if SUBTOTAL.fullmatch(key) and not band(key)]
    return found if len(found) < len(levels) else []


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
    for union in filter(UNIONS.fullmatch, amounts.index if len(amounts) > 1 else []):
        if not is_listed:
            raise _refusal(name, union, "is made of other areas")
    keys, largest = set(map(value_key, amounts.index)), amounts.sum(axis=1).idxmax()
    are_apart = is_listed or keys <= UNITED_KINGDOM or all(map(SIDE_BY_SIDE.fullmatch, keys))
    if not are_apart and _could_hold_the_rest(largest, amounts, step):
        raise _refusal(name, largest, "is large enough to hold all the other areas")


def warn_of_doubtful_levels(amounts: pd.DataFrame, name: str, step: float, notes: Notes) -> None:
    """Of a column that is summed over, with no total to check the sum against."""
    largest, keys = amounts.sum(axis=1).idxmax(), list(map(value_key, amounts.index))
    if any(map(band, keys)) and plain_name(name) == "age":
        if odd := [key for key in keys if not (band(key) or UNKNOWN.fullmatch(key))]:
            notes.warnings.append(
                f"The population's age {some(odd)} is no band, and was added to the others. "
                "If it overlaps them, leave it out with --where."
            )
    elif (
        len(keys) > 1
        and not all(key in SEXES or SIDE_BY_SIDE.fullmatch(key) for key in keys)
        and _could_hold_the_rest(largest, amounts, step)
    ):
        notes.warnings.append(
            f"The population's {name} {largest!r} was added to the other levels, but is larger "
            f"than all of them. If it holds them, choose it with {flag(name, largest)}."
        )


def _could_hold_the_rest(level: str, amounts: pd.DataFrame, step: float) -> bool:
    """It is larger than all others together in each cell, and is not simply their sum."""
    is_larger = (2 * amounts.loc[level] > amounts.sum()).all()
    return bool(is_larger and not sum_of_the_rest(amounts, step))


def are_parents_or_parts(
    labels: pd.Series, numbers: pd.Series, others: pd.Series, step: float
) -> pd.Series:
    """Of nested rows: each parent that is the sum of its parts, and the parts of any other."""
    parents = per_value(labels, lambda label: label.rpartition(WITHIN)[0]).astype("str")
    is_spare = pd.Series(False, labels.index)
    for parent in set(parents) & set(labels):
        is_parent, is_part = labels == parent, parents == parent
        whole = numbers[is_parent].groupby(others).sum()
        parts = numbers[is_part].groupby(others).agg(["sum", "size"]).reindex(whole.index)
        adds_up = (parts["sum"] - whole).abs() <= rounding_error(whole, parts["size"], step)
        is_within = (parents + WITHIN).str.startswith(parent + WITHIN)
        is_spare |= is_parent & others.isin(whole.index[adds_up])
        is_spare |= is_within & others.isin(whole.index[~adds_up])
    return is_spare


def _refusal(name: str, level: str, cause: str) -> InputError:
    return InputError(
        f"{level!r} of {name!r} {cause}, so some people may count twice. Choose it with "
        f"{flag(name, level)}, or leave it out with {flag(name, level, is_excluded=True)}. "
        "If the levels do not overlap, list them all there, with commas."
    )
