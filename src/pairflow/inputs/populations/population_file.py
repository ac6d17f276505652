"""Read a population's file: one joint table, or a table for each `variable` of a list of levels."""

from contextlib import suppress
from dataclasses import replace

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.columns import find_column
from pairflow.inputs.populations.choice import chosen_rows, column_meant
from pairflow.inputs.populations.counts import Counts, Where, flag, uncrossed
from pairflow.inputs.populations.layout import laid_out
from pairflow.inputs.populations.roles import require_one_of_each
from pairflow.inputs.populations.spellings import TOTAL
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.settings.row_choice import Amount


def read_counts(
    grids: dict[str, pd.DataFrame], amount: Amount, where: Where, notes: Notes
) -> list[Counts]:
    where = dict(where)
    sheet = "" if "" in grids else _sheet_of(grids, amount, where.pop("sheet", []))
    if len(grids) > 1:
        notes.remarks.append(f"Read the population's sheet {sheet!r}.")
    counts = laid_out(grids[sheet], amount, notes)
    variable, level = find_column(counts.cells, "variable"), find_column(counts.cells, "level")
    if variable and level:
        return _listed(counts, variable, level, where, notes)
    return [_in_one_spelling(chosen_rows(counts, where, notes))]


def _sheet_of(grids: dict[str, pd.DataFrame], amount: Amount, wanted: list[str]) -> str:
    """The sheet that was asked for, or else the one that holds a table.

    If no sheet holds one, return the largest: reading it will raise the most useful error.
    """
    keys = list(map(value_key, wanted))
    if not (names := [name for name in grids if keys in ([], [value_key(name)])]):
        raise InputError(
            f"It has no sheet {some(wanted)}. With --where, name one of {some(grids, 30)}."
        )
    tables = {}
    for name in names if len(names) > 1 else []:
        with suppress(InputError):
            tables[name] = laid_out(grids[name], amount, Notes())
    found = [name for name, counts in tables.items() if counts.is_plain] or list(tables)
    if len(found) > 1:
        raise InputError(
            f"The sheets {some(found, 30)} each hold a table. "
            f"Choose one, as {flag('sheet', found[0])} does."
        )
    return found[0] if found else max(names, key=lambda name: grids[name].size)


def _listed(counts: Counts, variable: str, level: str, where: Where, notes: Notes) -> list[Counts]:
    of_file = _about(counts, where)
    of_variables = {name: values for name, values in where.items() if name not in of_file}
    counts = chosen_rows(counts, of_file, notes)
    names = counts.cells[variable].astype("str")
    names = names.where(names != "").ffill().fillna("")  # merged cells
    found, unused = [], set(of_variables)
    for _, rows in names.groupby(names.map(column_key), sort=False):
        if TOTAL.fullmatch(value_key(name := rows.iloc[0])):
            continue
        margin = _margin(counts.rows(names.index.isin(rows.index)), name, variable, level)
        own = _about(margin, of_variables)
        unused -= own.keys()
        found.append(_in_one_spelling(chosen_rows(margin, own, notes)))
    if unused or not found:
        known = some(dict.fromkeys([*names, *counts.cells]), 30)
        raise InputError(f"It has no {some(unused) or 'variable'} to choose rows by, only {known}.")
    if 0 < sum(bool(margin.where) for margin in found) < len(found):
        notes.warnings.append(
            "--where narrowed only the variables that it names. The shares of the population's "
            "other variables are still those of everyone."
        )
    return found


def _about(counts: Counts, where: Where) -> Where:
    return {name: of for name, of in where.items() if column_meant(name.rstrip("!"), counts)}


def _margin(counts: Counts, name: str, variable: str, level: str) -> Counts:
    levels = counts.cells[level].astype("str")
    twice = levels[levels.map(value_key).duplicated()]
    others = list(counts.cells) if twice.size else []
    require_one_of_each(replace(counts, is_plain=twice.empty, where={}), others, [variable, level])
    if twice.size:
        raise InputError(
            f"The level {twice.iloc[0]!r} of {name!r} is listed twice. Keep one, or choose one "
            "with --where."
        )
    cells = uncrossed(name, levels).apply(per_value)
    return replace(counts, cells=cells, is_sample=False, is_listed=True)


def _in_one_spelling(counts: Counts) -> Counts:
    def respelt(column: pd.Series) -> pd.Series:
        first = {value_key(level): level for level in reversed(list(column.unique()))}
        if len(first) == len(column.dtype.categories):
            return column
        return per_value(column, lambda level: first[value_key(level)])

    return replace(counts, cells=counts.cells.apply(respelt))
