"""A population's table with one row per amount, and helpers for its columns."""

import re
import shlex
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pairflow.base.errors import InputError
from pairflow.inputs.tables.cells import value_key

Where = dict[str, list[str]]  # a column's name ends in `!` if the values are those to leave out
ALL = "*"


@dataclass(frozen=True)
class Counts:
    cells: pd.DataFrame  # categorical columns that say whom each amount counts
    amounts: pd.DataFrame  # as they were written; several columns, if several have a usual name
    # True for pairflow's own layout, with `count` or `share`. Someone wrote such a table on
    # purpose, so its rows and columns are trusted more than those of an official table.
    is_plain: bool = False
    is_sample: bool = False  # a row per respondent, with a survey weight
    is_listed: bool = False  # from a `variable, level` list, so every column is a variable
    where: Where = field(default_factory=dict)  # the --where applied, by this table's columns

    def rows(self, keep: pd.Series) -> Self:
        cells = {name: of[keep].cat.remove_unused_categories() for name, of in self.cells.items()}
        amounts = self.amounts[keep]
        return replace(self, cells=pd.DataFrame(cells, amounts.index), amounts=amounts)


def levels_in(column: pd.Series) -> list[str]:
    """The column's distinct values, in order of first appearance."""
    return list(column.unique())


def fits(column: pd.Series, test: Callable[[str], object]) -> pd.Series:
    """Whether the `value_key` of each row's cell passes `test`."""
    passes = [bool(test(value_key(level))) for level in column.dtype.categories.tolist()]
    return pd.Series(np.array(passes, bool)[column.array.codes], column.index)


def matches(column: pd.Series, pattern: str) -> pd.Series:
    """Whether each row's whole cell fits `pattern`. Unlike `fits`, fast on a million amounts."""
    texts = pc.utf8_trim_whitespace(pa.array(column.dtype.categories.array))
    passes = pc.match_substring_regex(texts, f"^(?:{pattern})$", ignore_case=True)
    return pd.Series(np.asarray(passes)[column.array.codes], column.index)


def cell_numbers(cells: pd.DataFrame) -> pd.Series:
    """Rows that agree in all columns get the same number."""
    if cells.columns.empty:
        return pd.Series(0, cells.index)
    return cells.groupby(list(cells), observed=True, sort=False).ngroup()


def determines(column: pd.Series, other: pd.Series) -> bool:
    return bool((other.cat.codes.groupby(column.cat.codes).nunique() == 1).all())


def distinct(names: Iterable[str]) -> list[str]:
    """A second `Sex` becomes `Sex 2`."""
    found: dict[str, str] = {}
    for name in names:
        free, number = name, 1
        while free.casefold() in found:
            free = f"{name} {(number := number + 1)}"
        found[free.casefold()] = free
    return list(found.values())


def side_by_side(left: pd.DataFrame, right: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([left, right], axis=1).set_axis(distinct([*left, *right]), axis=1)


def uncrossed(name: str, levels: pd.Series) -> pd.DataFrame:
    """Split crossed levels such as `male:65+` into a column for each variable of `sex:age`."""
    variables = [part.strip() for part in name.split(":")]
    cells = [level.split(":") if len(variables) > 1 else [level] for level in levels]
    if odd := [cell for cell in cells if len(cell) != len(variables)]:
        raise InputError(
            f"Each level of {name!r} needs one part per variable, separated by colons. Correct "
            f"{':'.join(odd[0])!r}."
        )
    if len(set(variables)) < len(variables):
        raise InputError(f"{name!r} crosses a variable with itself. Name each once.")
    return pd.DataFrame(cells, levels.index, variables)


def flag(column: str, value: str, is_excluded: bool = False) -> str:
    """A --where flag, quoted so that it can be pasted into a shell."""
    return "--where " + shlex.quote(f"{column}{'!' * is_excluded}={value}")


def separated(values: list[str], levels: Collection[str] = ()) -> list[str]:
    """Split `values` at commas, except for any that is one of `levels`."""
    keys = set(map(value_key, levels))
    split = (
        [text] if value_key(text) in keys else re.split(r",(?!\d{3}\b)", text) for text in values
    )
    return [part.strip() for parts in split for part in parts]
