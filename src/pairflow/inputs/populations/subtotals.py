"""Levels that are the sums of others, though no word says so: SEX 0, or a region among states.

Amounts can add up by accident, as 50, 30 and 20 do. So each find comes with the chance of that.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from pairflow.data.arrays import Codes, Vector

# Up to so many smaller levels, all their sums are tried; past it, only the neighbours'.
EVERY_SUBSET = 14
CERTAIN = 1e-4  # a smaller chance of an accident is taken for none
MOST_LEVELS, MOST_AMOUNTS = 5_000, 50_000


class Sum(NamedTuple):
    level: str
    parts: list[str]
    chance: float  # that amounts as round as these would agree so well by accident


def by_level(column: pd.Series, numbers: pd.Series, cells: pd.Series) -> pd.DataFrame:
    """The amounts, with a row per level in the table's order, and a column per cell."""
    levels, names = pd.factorize(column)
    places, distinct = pd.factorize(cells)
    # What adds up in each cell also adds up in groups of cells, which take less memory.
    width = min(len(distinct), max(MOST_AMOUNTS // max(len(names), 1), 2))
    amounts = np.zeros((len(names), width))
    np.add.at(amounts, (levels, places % max(width, 1)), numbers.fillna(0))
    return pd.DataFrame(amounts, list(names))


def sum_of_the_rest(amounts: pd.DataFrame, step: float) -> Sum | None:
    values, place = amounts.to_numpy(), int(amounts.sum(axis=1).argmax())
    parts = np.delete(np.arange(len(amounts)), place)
    return _as_sum(amounts, place, parts, 1, step) if _adds_up(values, place, parts, step) else None


def sums_among(amounts: pd.DataFrame, step: float) -> list[Sum]:
    values, found = amounts.to_numpy(), []
    totals, tried = values.sum(axis=1), 0
    for place in range(len(values) if len(values) <= MOST_LEVELS else 0):
        is_smaller = (values <= values[place]).all(axis=1) & (totals > 0)
        is_smaller[place] = False
        smaller = np.flatnonzero(is_smaller)
        sums, subset = _sums_to_try(totals[smaller], int(np.searchsorted(smaller, place)))
        tried += int((sums <= 1.5 * totals[place]).sum())
        gaps = np.abs(sums - totals[place])
        near = np.flatnonzero(gaps <= totals[place] / 100)
        for parts in (smaller[subset(number)] for number in near[np.argsort(gaps[near])][:20]):
            found += [(place, parts)] * _adds_up(values, place, parts, step)
    return [_as_sum(amounts, *hit, max(tried - len(values), 1), step) for hit in found]


def _sums_to_try(totals: Vector, place: int) -> tuple[Vector, Callable[[int], Codes]]:
    """Their sums, and a function from the number of a sum to the places of its terms."""
    if len(totals) <= EVERY_SUBSET:
        sums = np.zeros(1)
        for total in totals:
            sums = np.concatenate([sums, sums + total])
        return sums[1:], lambda number: np.flatnonzero((number + 1) >> np.arange(len(totals)) & 1)
    # Tables put a subtotal just before or just after its parts.
    running = np.concatenate([[0], np.cumsum(totals)])
    return np.abs(running - running[place]), lambda end: np.arange(*sorted([place, end]))


def _adds_up(values: Vector, place: int, parts: Codes, step: float) -> bool:
    whole = values[place]
    allowed = np.minimum((len(parts) + 1) * step / 2, whole / 100) + whole * 1e-5
    is_near = np.abs(values[parts].sum(axis=0) - whole) <= allowed
    return bool(parts.size and whole.any() and is_near[whole > 0].all())


def _as_sum(amounts: pd.DataFrame, place: int, parts: Codes, tried: int, step: float) -> Sum:
    # Cells that are multiples of each other are one piece of evidence, in steps of their own.
    steps = np.round(amounts.to_numpy() / step).astype(np.int64)
    steps = steps[:, steps[place] > 0]
    steps = steps[[place, *parts]] // np.maximum(np.gcd.reduce(steps, axis=0), 1)
    steps = np.unique(steps, axis=1)
    misses = np.abs(steps[0] - steps[1:].sum(axis=0))
    chance = tried * np.prod(np.minimum((2 * misses + 1) / steps[0], 1))
    return Sum(amounts.index[place], list(amounts.index[parts]), float(chance))
