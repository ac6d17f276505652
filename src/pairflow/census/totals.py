"""Rows of totals: find them, and count each person once."""

import re
from itertools import permutations

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.prose import some
from pairflow.census.choice import flag
from pairflow.census.columns import plain_name
from pairflow.census.measures import rounding_error
from pairflow.census.spellings import LIKELY_TOTAL, PERHAPS_TOTAL, SEXES, SUBTOTAL, TOTAL, band
from pairflow.census.subtotals import CERTAIN, by_level, sum_of_the_rest
from pairflow.census.table import cell_numbers, determines, fits
from pairflow.formats.cells import value_key


def named_totals(cells: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """For each row and each column of `key`, whether the row is a total over that column."""
    named = {name: _are_called_total(column) for name, column in cells.items()}
    totals = pd.DataFrame({name: named.pop(name) for name in key}, cells.index)
    for other, is_total in named.items():  # as where only the label beside a code says so
        if is_total.any() and not is_total.all():
            for name in (name for name in key if determines(cells[name], cells[other])):
                totals[name] |= is_total
    return totals | ((cells[key] == "") & totals.any(axis=1).to_numpy()[:, None])


def with_unnamed_totals(
    totals: pd.DataFrame, cells: pd.DataFrame, numbers: pd.Series, step: float
) -> pd.DataFrame:
    totals = totals.copy()
    for name in cells:
        rest = ~totals[name]
        others = cell_numbers(cells[rest].drop(columns=name))
        amounts = by_level(cells[name][rest], numbers[rest], others)
        totals[name] |= cells[name].isin(_totals_by_amount(name, amounts, step, rest.all()))
    return totals


def _are_called_total(column: pd.Series) -> pd.Series:
    is_total = fits(column, TOTAL.fullmatch)
    if plain_name(str(column.name)) == "age":
        is_total |= fits(column, "999".__eq__)
    if fits(column, SEXES.__contains__).any():
        is_total |= fits(column, re.compile("t|persons|people").fullmatch)
    return is_total


def _totals_by_amount(name: str, amounts: pd.DataFrame, step: float, is_first: bool) -> list[str]:
    found = [
        level for level in amounts.index if is_first and _holds_the_rest(name, level, amounts, step)
    ]
    if found or len(amounts) < 3 or not (hit := sum_of_the_rest(amounts, step)):
        return found
    key = value_key(hit.level)
    is_code = re.fullmatch("0+|9{2,}|-[19]", key) and plain_name(name) in ("age", "sex")
    is_total = is_code or PERHAPS_TOTAL.fullmatch(key) or hit.chance < CERTAIN
    # A wide band can be the sum of the others without being their total.
    return [hit.level] if is_total and not _is_wide(key) else []


def _holds_the_rest(name: str, level: str, amounts: pd.DataFrame, step: float) -> bool:
    key = value_key(level)
    if (key and not (LIKELY_TOTAL.fullmatch(key) or SUBTOTAL.fullmatch(key))) or band(key):
        return False
    own = amounts.loc[level][amounts.loc[level] > 0]
    rest, error = amounts.drop(level)[own.index].sum(), rounding_error(own, len(amounts), step)
    holds = bool(rest.any() and (own + error >= rest).all())
    if holds and not key and (own - error > rest)[rest > 0].any():
        raise InputError(
            f"The rows with a blank {name!r} may be totals, or a level of their own. "
            "Write Total there, or the level's name."
        )
    return holds


def _is_wide(key: str) -> bool:
    ends = band(key)
    return bool(ends and ends[0] < ends[1])


def counted_once(
    cells: pd.DataFrame, totals: pd.DataFrame, numbers: pd.Series, step: float
) -> pd.Series:
    """The rows to keep, where the columns of `totals` are summed over, and the others are not.

    If the parts add up to their totals, the parts. Otherwise the widest totals: the parts may be
    a selection, such as the foreigners among all residents, or have subtotals among them.
    """
    is_part = ~totals.any(axis=1)
    patterns = {pattern: rows.index for pattern, rows in totals.groupby(list(totals))}
    fixed = {
        pattern: [name for name in cells if not dict(zip(totals, pattern, strict=True)).get(name)]
        for pattern in patterns
    }
    adds_up, is_covered = True, pd.Series(False, cells.index)
    for pattern, rows in patterns.items():
        if not any(pattern):
            continue
        cell = cell_numbers(cells[fixed[pattern]])
        wholes = numbers[rows].groupby(cell).sum(min_count=1).dropna()
        parts = numbers[is_part].groupby(cell).agg(["sum", "size"]).reindex(wholes.index).fillna(0)
        adds_up &= (
            (parts["sum"] - wholes).abs() <= rounding_error(wholes, parts["size"], step)
        ).all()
        is_narrower = (totals <= np.array(pattern)).all(axis=1) & ~totals.index.isin(rows)
        is_covered |= is_narrower & cell.isin(wholes.index)
    if adds_up and numbers[is_part].notna().all():
        return is_part
    keep = ~is_covered & (is_part | numbers.notna())
    for first, second in permutations(patterns, 2):
        cell = cell_numbers(cells[[name for name in fixed[first] if name in fixed[second]]])
        if set(cell[keep].filter(patterns[first])) & set(cell[keep].filter(patterns[second])):
            names = [name for name, a, b in zip(totals, first, second, strict=True) if a != b]
            level = cells[names[0]][totals[names[0]]].iloc[0]
            raise InputError(
                f"Its totals over {some(names)} overlap, and are not the sums of their parts. "
                f"Choose the rows of one, as {flag(names[0], level)} does."
            )
    return keep
