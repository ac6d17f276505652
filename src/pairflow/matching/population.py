"""Read a population: the share of each level, for one or more variables."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.formats.amounts import amounts_in
from pairflow.formats.cells import column_key, per_value, value_key
from pairflow.formats.read import Table, name_of, read_table
from pairflow.matching.characteristics import same_characteristic
from pairflow.matching.levels import Levels
from pairflow.matching.recodes import Recode
from pairflow.reading.columns import find_column
from pairflow.settings.populations import NAMED_POPULATIONS
from pairflow.settings.validation import unknown

# Shares that sum to 1. Its MultiIndex has a level for each variable, several in a joint margin.
Margin: TypeAlias = pd.Series

AMOUNTS = ["count", "share", "percent", "percentage", "pct", "proportion"]
TOTAL = re.compile(r"(sub|grand )?total( .*)?|sum|all( ages| races| adults)?|both sexes")


def read_population(
    source: Table, on: Sequence[str], recodes: Mapping[str, Recode], notes: Notes
) -> list[Margin]:
    """The margins that `on` names, or all, with their levels merged as `recodes` say."""
    table = NAMED_POPULATIONS.get(source, source) if isinstance(source, str) else source
    table = read_table(table, {"variable", "level", *AMOUNTS}, notes).apply(per_value).astype("str")
    try:
        margins = _margins(table, notes)
        variables = {column_key(variable) for margin in margins for variable in margin.index.names}
        margins = [_merged(margin, recodes, variables, notes) for margin in margins]
        used = {column_key(variable) for margin in margins for variable in margin.index.names}
        if idle := [recode.variable for key, recode in recodes.items() if key not in used]:
            notes.remarks.append(f"The recodes of {some(idle)} fit no variable of the population.")
        return [_chosen(name, margins, recodes) for name in dict.fromkeys(on)] or margins
    except InputError as error:
        raise InputError(f"In the population {name_of(source)}: {error}") from None


def _margins(table: pd.DataFrame, notes: Notes) -> list[Margin]:
    amounts = list(filter(None, (find_column(table, name) for name in AMOUNTS)))
    variable, level = find_column(table, "variable"), find_column(table, "level")
    footnotes = (table.iloc[:, 1:] == "").all(axis=1) & table.iloc[:, 0].str.contains(r"\s.*\s")
    notes.remarks += [f"Left out the line {line[:60]!r}." for line in table.iloc[:, 0][footnotes]]
    table = table[~footnotes]
    levels = table.drop(columns=amounts)
    if not amounts or levels.columns.empty:
        raise InputError(
            f"It needs the columns variable, level, and share or count; or a column per variable, "
            f"and share or count. It has {some(table, 20)}."
        )
    if not (variable and level):  # a joint table, in which rows of one cell add up
        return [_margin(levels, table[amounts], notes)]
    margins = []
    names = table[variable].where(table[variable] != "").ffill().fillna("")  # merged cells
    for _, rows in table.groupby(names.map(column_key), sort=False):
        if TOTAL.fullmatch(value_key(name := names[rows.index[0]])):
            continue
        if (twice := rows[level][rows[level].map(value_key).duplicated()]).size:
            raise InputError(f"The level {twice.iloc[0]!r} of {name!r} is listed twice. Keep one.")
        variables = [part.strip() for part in name.split(":")]
        cells = [cell.split(":") if len(variables) > 1 else [cell] for cell in rows[level]]
        if odd := [cell for cell in cells if len(cell) != len(variables)]:
            raise InputError(
                f"Each level of {name!r} needs a part per variable, unlike {':'.join(odd[0])!r}."
            )
        margins.append(_margin(pd.DataFrame(cells, rows.index, variables), rows[amounts], notes))
    return margins


def _margin(levels: pd.DataFrame, amounts: pd.DataFrame, notes: Notes) -> Margin:
    name = ":".join(levels)
    keys = levels.map(value_key)
    if (is_total := keys.map(TOTAL.fullmatch).notna().any(axis=1)).any():
        notes.remarks.append(
            f"Left out {is_total.sum()} rows of totals of the population's {name!r}."
        )
    levels, keys, amounts = levels[~is_total], keys[~is_total], amounts[~is_total]
    if (keys == "").any(axis=None):
        raise InputError(f"A row of {name!r} has no level. Fill it in, or delete the row.")
    column = max(amounts, key=lambda column: (amounts[column] != "").sum())
    are_counts = column_key(column) == "count"
    numbers = amounts_in(amounts[column], repr(name), are_counts)
    total = numbers.sum()
    wholes = [100] if amounts[column].str.contains("%").any() else [1, 100]
    if not (
        total > 0 if are_counts else any(abs(total / whole - 1) < 0.010001 for whole in wholes)
    ):
        raise InputError(
            f"The shares of {name!r} sum to {total:g}. Make them sum to 1 or 100, "
            "or name the column `count`."
        )
    spelt = levels.apply(
        lambda level: level.str.strip().groupby(keys[level.name]).transform("first")
    )
    return summed((numbers / total).set_axis(pd.MultiIndex.from_frame(spelt)))


def summed(margin: Margin, variables: Sequence[str] = ()) -> Margin:
    cells = margin.index.to_frame(index=False)[list(variables or margin.index.names)]
    totals = (
        margin.reset_index(drop=True).groupby([cells[name] for name in cells], sort=False).sum()
    )
    totals = totals[totals > 0]
    return totals.set_axis(pd.MultiIndex.from_frame(totals.index.to_frame(index=False)))


def _recode_of(variable: str, levels: pd.Series, recodes: Mapping[str, Recode]) -> Recode | None:
    """The recode named `variable`, or else one that reads that column and knows all its levels.

    `recodes` must leave out those of the population's other variables.
    """
    if named := recodes.get(column_key(variable)):
        return named
    for recode in recodes.values():
        if same_characteristic(variable, recode.variable):
            return recode
        known = Levels([*recode.levels, *recode.levels.values()])
        if column_key(variable) in map(column_key, recode.columns) and all(
            map(known.named, levels)
        ):
            return recode
    return None


def _merged(
    margin: Margin, recodes: Mapping[str, Recode], variables: set[str], notes: Notes
) -> Margin:
    cells = margin.index.to_frame(index=False)
    for variable in list(cells):
        free = {k: r for k, r in recodes.items() if k not in variables - {column_key(variable)}}
        if recode := _recode_of(variable, cells[variable], free):
            sources, results = Levels(recode.levels), Levels(recode.levels.values())
            changes = {
                level: recode.levels[source]
                for level in cells[variable].unique()
                if not results.named(level)
                and (source := sources.find(level))
                and recode.levels[source]
            }
            notes.remarks += [
                f"The population's {variable} {old!r} counts as {new!r}."
                for old, new in changes.items()
            ]
            levels = cells[variable].map(lambda level, changes=changes: changes.get(level, level))
            cells[variable] = levels.groupby(levels.map(value_key)).transform("first")
            cells = cells.rename(columns={variable: recode.variable})
    return summed(margin.set_axis(pd.MultiIndex.from_frame(cells)))


def _chosen(name: str, margins: list[Margin], recodes: Mapping[str, Recode]) -> Margin:
    """From the smallest margin that has the variables of `name`, summed over its others."""
    names = list(dict.fromkeys(v for margin in margins for v in margin.index.names))

    def variable(given: str) -> str:
        fits = [candidate for candidate in names if column_key(candidate) == column_key(given)]
        for candidate in names:  # a recode may have renamed it
            sources = (
                recodes[column_key(candidate)].columns if column_key(candidate) in recodes else []
            )
            fits += [
                candidate for other in (candidate, *sources) if same_characteristic(given, other)
            ]
        return fits[0] if fits else given

    wanted = list(dict.fromkeys(map(variable, name.split(":"))))
    for margin in sorted(margins, key=lambda margin: margin.index.nlevels):
        if set(wanted) <= set(margin.index.names):
            return summed(margin, wanted)
    known = [":".join(margin.index.names) for margin in margins]
    raise InputError(f"--on: {unknown('variable', name, known)}")
