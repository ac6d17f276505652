"""Levels that are the sums of others, though no word says so: SEX 0, or a region among states.

Amounts can add up by accident, as 50, 30 and 20 do. So each find comes with the chance of that.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from pairflow.data.arrays import Codes, Mask, Vector

EVERY_SUBSET = (
    14  # up to so many smaller levels, all their sums are tried; past it, the neighbours'
)
CERTAIN = 1e-4  # a smaller chance of an accident is taken for none
MOST_LEVELS = 5_000


class Sum(NamedTuple):
    level: str
    parts: list[str]
    chance: float  # that amounts as round as these would agree so well by accident


def by_level(column: pd.Series, numbers: pd.Series, cells: pd.Series) -> pd.DataFrame:
    """The amounts, with a row per level in the table's order, and a column per cell."""
    levels, names = pd.factorize(column)
    places, distinct = pd.factorize(cells)
    amounts = np.zeros((len(names), len(distinct)))
    np.add.at(amounts, (levels, places), numbers.fillna(0))
    return pd.DataFrame(amounts, list(names))


def sum_of_the_rest(amounts: pd.DataFrame, step: float) -> Sum | None:
    place = int(amounts.sum(axis=1).argmax())
    return _as_sum(amounts, place, np.arange(len(amounts)) != place, 1, step)


def sums_among(amounts: pd.DataFrame, step: float) -> Iterator[Sum]:
    values, found = amounts.to_numpy(), []
    totals, tried = values.sum(axis=1), 0
    for place in range(len(values) if len(values) <= MOST_LEVELS else 0):
        is_smaller = (values <= values[place]).all(axis=1) & values.any(axis=1)
        is_smaller[place] = False
        smaller = np.flatnonzero(is_smaller)
        sums, subset = _sums_to_try(totals[smaller], int(np.searchsorted(smaller, place)))
        tried += int((sums <= 1.5 * totals[place]).sum())
        gaps = np.abs(sums - totals[place])
        for nearest in np.argsort(gaps)[:20]:
            if gaps[nearest] <= totals[place] / 100:
                found.append((place, np.isin(np.arange(len(values)), smaller[subset(nearest)])))
    for place, parts in found:
        if hit := _as_sum(amounts, place, parts, max(tried - len(values), 1), step):
            yield hit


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


def _as_sum(amounts: pd.DataFrame, place: int, parts: Mask, tried: int, step: float) -> Sum | None:
    values = amounts.to_numpy()
    values = values[:, values[place] > 0]
    whole, gaps = values[place], np.abs(values[parts].sum(axis=0) - values[place])
    allowed = np.minimum((parts.sum() + 1) * step / 2, whole / 100) + whole * 1e-5
    if not whole.size or not parts.any() or (gaps > allowed).any():
        return None
    # Cells that are multiples of each other are one piece of evidence, in steps of their own.
    steps = np.round(values / step).astype(np.int64)
    steps = np.unique(steps // np.maximum(np.gcd.reduce(steps, axis=0), 1), axis=1)
    misses = np.abs(steps[place] - steps[parts].sum(axis=0))
    chance = tried * np.prod(np.minimum((2 * misses + 1) / np.maximum(steps[place], 1), 1))
    return Sum(amounts.index[place], list(amounts.index[parts]), float(chance))
