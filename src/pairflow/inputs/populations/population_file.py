"""Read a population's file: one joint table, or a table for each `variable` of a list of levels."""

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.columns import find_column
from pairflow.inputs.populations.body import find_body
from pairflow.inputs.populations.choice import by_column, chosen_rows, column_meant
from pairflow.inputs.populations.counts import Counts, Where, flag
from pairflow.inputs.populations.layout import laid_out
from pairflow.inputs.populations.roles import require_one_of_each
from pairflow.inputs.populations.spellings import TOTAL
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.settings.row_choice import Amount


class Chosen(NamedTuple):
    counts: Counts
    where: Where  # what chose its rows, by their own columns
    is_listed: bool  # one `variable` of a list, so that all its columns are variables


def read_counts(
    grids: dict[str, pd.DataFrame], amount: Amount, where: Where, notes: Notes
) -> list[Chosen]:
    where = dict(where)
    counts = _of_one_sheet(grids, amount, where.pop("sheet", []) if "" not in grids else [], notes)
    variable, level = find_column(counts.cells, "variable"), find_column(counts.cells, "level")
    if variable and level:
        return _listed(counts, variable, level, where, notes)
    where = by_column(where, counts)
    return [Chosen(_in_one_spelling(chosen_rows(counts, where, notes)), where, False)]


def _of_one_sheet(
    grids: dict[str, pd.DataFrame], amount: Amount, wanted: list[str], notes: Notes
) -> Counts:
    names = [
        name for name in grids if not wanted or [value_key(name)] == list(map(value_key, wanted))
    ]
    if not names:
        raise InputError(f"--where sheet: name one of {some(grids, 30)}.")
    found, errors = {}, []
    for name in names:
        try:
            said = Notes()
            found[name] = laid_out(find_body(grids[name], amount, said), amount, said), said
        except InputError as error:
            errors.append((grids[name].size, error))
    if not found:
        raise max(errors, key=lambda failure: failure[0])[1]
    names = [name for name, (counts, _) in found.items() if counts.is_plain] or list(found)
    if len(names) > 1:
        raise InputError(
            f"The sheets {some(names, 30)} each hold a table. "
            f"Choose one, as {flag('sheet', names[0])} does."
        )
    counts, said = found[names[0]]
    if len(grids) > 1:
        notes.remarks.append(f"Read the population's sheet {names[0]!r}.")
    notes.remarks += said.remarks
    notes.warnings += said.warnings
    return counts


def _listed(counts: Counts, variable: str, level: str, where: Where, notes: Notes) -> list[Chosen]:
    of_file = {name: of for name, of in where.items() if column_meant(name.rstrip("!"), counts)}
    counts = chosen_rows(counts, by_column(of_file, counts), notes)
    names = counts.cells[variable].astype("str")
    names = names.where(names != "").ffill().fillna("")  # merged cells
    found, unused = [], where.keys() - of_file.keys()
    for _, rows in names.groupby(names.map(column_key), sort=False):
        if TOTAL.fullmatch(value_key(name := rows.iloc[0])):
            continue
        margin = _margin(counts.rows(names.index.isin(rows.index)), name, variable, level)
        own = {
            key: where[key]
            for key in where.keys() - of_file.keys()
            if column_meant(key.rstrip("!"), margin)
        }
        unused -= own.keys()
        own = by_column(own, margin)
        found.append(Chosen(_in_one_spelling(chosen_rows(margin, own, notes)), own, True))
    if unused or not found:
        known = some(dict.fromkeys([*names, *counts.cells]), 30)
        raise InputError(f"It has no {some(unused) or 'variable'} to choose rows by, only {known}.")
    if 0 < sum(bool(margin.where) for margin in found) < len(found):
        notes.warnings.append("--where narrows only the population's variables that it names.")
    return found


def _margin(counts: Counts, name: str, variable: str, level: str) -> Counts:
    levels = counts.cells[level].astype("str")
    twice = levels[levels.map(value_key).duplicated()]
    others = list(counts.cells) if twice.size else []
    require_one_of_each(replace(counts, is_plain=twice.empty), others, [variable, level], {})
    if twice.size:
        raise InputError(
            f"The level {twice.iloc[0]!r} of {name!r} is listed twice. Keep one, or choose one "
            "with --where."
        )
    variables = [part.strip() for part in name.split(":")]
    cells = [cell.split(":") if len(variables) > 1 else [cell] for cell in levels]
    if odd := [cell for cell in cells if len(cell) != len(variables)]:
        raise InputError(
            f"Each level of {name!r} needs a part per variable, unlike {':'.join(odd[0])!r}."
        )
    if len(set(variables)) < len(variables):
        raise InputError(f"{name!r} crosses a variable with itself. Name each once.")
    parts = pd.DataFrame(cells, levels.index, variables).apply(per_value)
    return replace(counts, cells=parts, is_sample=False)


def _in_one_spelling(counts: Counts) -> Counts:
    def respelt(column: pd.Series) -> pd.Series:
        first = {value_key(level): level for level in reversed(list(column.unique()))}
        return per_value(column, lambda level: first[value_key(level)])

    return replace(counts, cells=counts.cells.apply(respelt))
