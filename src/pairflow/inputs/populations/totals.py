"""Rows of totals: find them by name or by their sum, and count each person once."""

import re
from itertools import permutations

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.prose import some
from pairflow.inputs.populations.counts import Counts, cell_numbers, determines, fits, flag
from pairflow.inputs.populations.measures import numbers_of, rounding_error, step_of
from pairflow.inputs.populations.roles import plain_name
from pairflow.inputs.populations.spellings import (
    LIKELY_TOTAL,
    PERHAPS_TOTAL,
    SUBTOTAL,
    TOTAL,
    band,
    is_wide_band,
)
from pairflow.inputs.tables.cells import value_key

CERTAIN = 1e-4  # a match that is less likely than this by chance is taken as real
MOST_AMOUNTS = 50_000


def named_totals(cells: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """For each row and each column of `key`, whether the row is a total over that column."""
    named = {name: _are_called_total(column) for name, column in cells.items()}
    totals = pd.DataFrame({name: named.pop(name) for name in key}, cells.index)
    for other, is_total in named.items():  # a code may be a total by the label beside it
        if is_total.any() and not is_total.all():
            for name in (name for name in key if determines(cells[name], cells[other])):
                totals[name] |= is_total
    return totals | ((cells[key] == "") & totals.any(axis=1).to_numpy()[:, None])


def with_unnamed_totals(
    totals: pd.DataFrame, cells: pd.DataFrame, used: list[str], numbers: pd.Series, step: float
) -> pd.DataFrame:
    totals = totals.copy()
    for name in cells:
        rest = ~totals[name]
        others = cell_numbers(cells[rest].drop(columns=name))
        amounts = _by_level(cells[name][rest], numbers[rest], others)
        # If the column is weighed on, a missed total is refused later: no annotator belongs to it.
        is_summed = name not in used
        levels = amounts.index if rest.all() and (is_summed or plain_name(name) == "sex") else []
        found = [level for level in levels if _holds_the_rest(name, level, amounts, step)]
        totals[name] |= cells[name].isin(found or _equals_the_rest(name, amounts, step, is_summed))
    return totals


def _are_called_total(column: pd.Series) -> pd.Series:
    is_total = fits(column, TOTAL.fullmatch)
    if plain_name(str(column.name)) == "age":
        is_total |= fits(column, "999".__eq__)
    return is_total


def without_totals(counts: Counts, name: str) -> Counts:
    """Drop the totals over the column `name`. They would be wrong once some levels are left out."""
    if counts.is_sample:
        return counts
    column = counts.cells[name]
    is_total = named_totals(counts.cells, [name])[name] | fits(column, LIKELY_TOTAL.fullmatch)
    is_total |= fits(column, lambda key: PERHAPS_TOTAL.fullmatch(key) and plain_name(name) == "age")
    if not is_total.any():
        numbers, _ = numbers_of(counts, repr(name))
        amounts = _by_level(column, numbers, cell_numbers(counts.cells[[]]))
        is_total = column.isin(_equals_the_rest(name, amounts, step_of(numbers), True))
    return counts if is_total.all() else counts.rows(~is_total)


def _equals_the_rest(name: str, amounts: pd.DataFrame, step: float, is_summed: bool) -> list[str]:
    if not (found := _sum_of_the_rest(amounts, step)):
        return []
    level, chance = found
    key = value_key(level)
    is_code = re.fullmatch(r"0+|99|-[19]|\d{3,}" if plain_name(name) == "age" else "9{3,}", key)
    sounds_total = LIKELY_TOTAL.fullmatch(key) or (is_summed and PERHAPS_TOTAL.fullmatch(key))
    # A wide band can be the sum of the others without being their total.
    is_total = (is_code or sounds_total or chance < CERTAIN) and not is_wide_band(key)
    return [level] if is_total else []


def _holds_the_rest(name: str, level: str, amounts: pd.DataFrame, step: float) -> bool:
    key = value_key(level)
    is_likely = LIKELY_TOTAL.fullmatch(key) or SUBTOTAL.fullmatch(key)
    if not (is_likely or not key or (key == "persons" and plain_name(name) == "sex")) or band(key):
        return False
    own = amounts.loc[level][amounts.loc[level] > 0]
    others = [other for other in amounts.index if not SUBTOTAL.fullmatch(value_key(other))]
    rest = amounts.loc[others, own.index].drop(level, errors="ignore").sum()
    error = rounding_error(own, len(amounts), step)
    holds = bool(rest.any() and (own + error >= rest).all())
    if holds and not key and (own - error > rest)[rest > 0].any():
        raise InputError(
            f"The rows with a blank {name!r} may be totals, or a level of their own. "
            "Write Total there, or the level's name."
        )
    return holds


def counted_once(
    cells: pd.DataFrame, totals: pd.DataFrame, numbers: pd.Series, step: float
) -> pd.Series:
    """A mask of the rows to keep, when the columns of `totals` are summed over.

    Keep the parts if they add up to their totals. Otherwise keep the widest totals, because the
    parts may cover only some people, such as the foreign residents, or may include subtotals.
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


def _by_level(column: pd.Series, numbers: pd.Series, cells: pd.Series) -> pd.DataFrame:
    """The amounts, with a row per level in the table's order, and a column per cell."""
    levels, names = pd.factorize(column)
    places, distinct = pd.factorize(cells)
    # What adds up in each cell also adds up in groups of cells, which take less memory.
    width = min(len(distinct), max(MOST_AMOUNTS // max(len(names), 1), 2))
    amounts = np.zeros((len(names), width))
    np.add.at(amounts, (levels, places % max(width, 1)), numbers.fillna(0))
    return pd.DataFrame(amounts, list(names))


def _sum_of_the_rest(amounts: pd.DataFrame, step: float) -> tuple[str, float] | None:
    """The level that equals the sum of all others in every cell, and how likely that is by chance.

    `amounts` comes from `_by_level`. Round amounts often add up by chance, as 50, 30 and 20 do.
    """
    if len(amounts) < 3:
        return None
    level = amounts.sum(axis=1).idxmax()
    cells = amounts.loc[[level, *amounts.index.drop(level)], amounts.loc[level] > 0].to_numpy()
    allowed = np.minimum(len(cells) * step / 2, cells[0] / 100) + cells[0] * 1e-5
    if not cells.size or (np.abs(cells[1:].sum(axis=0) - cells[0]) > allowed).any():
        return None
    # Proportional cells count once, since they are not independent evidence.
    steps = np.round(cells / step).astype(np.int64)
    steps = np.unique(steps // np.maximum(np.gcd.reduce(steps, axis=0), 1), axis=1)
    misses = np.abs(steps[0] - steps[1:].sum(axis=0))
    return level, float(np.prod(np.minimum((2 * misses + 1) / steps[0], 1)))
