"""From a population's table to the margins that annotations are weighed to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.places import errors_headed
from pairflow.base.prose import some
from pairflow.data.crowd import MISSING
from pairflow.inputs.matching.ages import is_age, refuse_hidden_children, warn_of_children
from pairflow.inputs.matching.characteristics import Matching, levels_of, same_characteristic
from pairflow.inputs.matching.levels import MISSING_CODES
from pairflow.inputs.matching.margins import Margin, reconciled, summed
from pairflow.inputs.matching.merging import (
    codes_among_ages,
    into_bands,
    merged,
    recode_of,
    recoded,
)
from pairflow.inputs.populations.counts import Counts, determines, fits, levels_in
from pairflow.inputs.populations.grid import read_grids
from pairflow.inputs.populations.headings import LABEL
from pairflow.inputs.populations.partition import partition
from pairflow.inputs.populations.population_file import read_counts
from pairflow.inputs.populations.roles import key_of, plain_name, role_of
from pairflow.inputs.populations.spellings import SEXES, TOTAL, band
from pairflow.inputs.populations.totals import without_totals
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.inputs.tables.read import Table, name_of
from pairflow.settings.options import Weighting
from pairflow.settings.populations import named_population
from pairflow.settings.validation import unknown

NO_ANSWER = (MISSING_CODES - {"none"}) | {".", "refused", "don't know"}


@dataclass(frozen=True)
class Population:
    name: str
    tables: list[Counts]


def read_population(source: Table, weighting: Weighting, notes: Notes) -> Population:
    name, where = name_of(source), weighting.where
    if isinstance(source, str) and (named := named_population(source)):
        source, where = named.path, where | named.where
        notes.remarks.append(f"{name}: {named.credit}.")
    grids = read_grids(source, notes)
    with errors_headed(f"In the population {name}"):
        return Population(name, read_counts(grids, weighting.amount, where, notes))


def margins_of(
    population: Population, on: Sequence[str], matching: Matching, notes: Notes
) -> list[Margin]:
    """The margins that `on` names, or all if it is empty, in levels that fit the annotations."""
    taken = {column_key(name) for table in population.tables for name in table.cells}
    sources = [_Source(table, matching, taken) for table in population.tables]
    said = Notes()
    with errors_headed(f"In the population {population.name}"):
        chosen = [_chosen(name, sources) for name in dict.fromkeys(on)]
        chosen = chosen or [(source, source.all_variables()) for source in sources]
        weighed = {column for _, names in chosen for column in names}
        margins = [source.margin(names, weighed, said) for source, names in chosen]
        if all(len(margin) == 1 for margin in margins):
            for margin in margins:
                _refuse_one_level(margin, matching)
    used = {column_key(name) for source in sources for name in source.names.values()}
    used |= {column_key(name) for margin in margins for name in margin.index.names}
    if idle := [recode.variable for key, recode in matching.recodes.items() if key not in used]:
        notes.remarks.append(f"The recodes of {some(idle)} match no variable of the population.")
    notes.remarks += dict.fromkeys(said.remarks)  # margins of one table repeat some notes
    notes.warnings += dict.fromkeys(said.warnings)
    return reconciled(margins, notes)


class _Source:
    """One table of the population, with the variable that each of its columns stands for."""

    def __init__(self, table: Counts, matching: Matching, taken: set[str]) -> None:
        self.table, self.matching = table, matching
        self.names = {column: self._variable_of(column, taken) for column in table.cells}

    def _variable_of(self, column: str, taken: set[str]) -> str:
        """The variable that `column` stands for.

        `taken` has the keys of all the population's columns. A recode that is named after one of
        them applies to that column only.
        """
        plain, cells = plain_name(column), self.table.cells[column]
        is_settled = plain == column or _answers(column, self.matching)
        spellings = [column] if is_settled else [column, plain]
        own, recodes = {column_key(column), column_key(plain)}, self.matching.recodes
        free = {key: recode for key, recode in recodes.items() if key in own or key not in taken}
        levels = [level for level in cells.unique() if not TOTAL.fullmatch(value_key(level))]
        found = (recode.variable for name in spellings if (recode := recode_of(name, levels, free)))
        return next(found, spellings[-1])

    def column_of(self, given: str) -> str | None:
        """The column that a name in --on means."""
        names = self.names
        found = [column for column in names if column_key(names[column]) == column_key(given)]
        for column, name in names.items():  # a recode may have renamed it
            spellings = [name, column, plain_name(column), *self.matching.recode_for(name).columns]
            found += [column] * any(same_characteristic(given, other) for other in spellings)
        return found[0] if found else None

    def all_variables(self) -> dict[str, str]:
        """The columns to weigh on if --on is not given, each with its variable.

        They are those that tell the rows apart, and any other that the annotations have too.
        """
        counts, found = self.table, dict[str, str]()
        if counts.is_sample:
            raise InputError(
                "It is a survey sample, so choose the variables to weigh on with --on. It has "
                f"{some(self.names, 30)}."
            )
        shared = [
            column
            for column, cells in counts.cells.items()
            if (counts.is_plain or _may_be_weighed(cells))
            and _answers(self.names[column], self.matching)
        ]
        key = list(self.names) if counts.is_listed else key_of(counts.cells, shared)
        for column in key:
            is_variable = counts.is_listed or not role_of(counts.cells[column], counts.is_plain)
            if (is_variable or column in shared) and self.names[column] not in found.values():
                found[column] = self.names[column]
        if not found:
            raise InputError(f"Choose its variables with --on, from {some(self.names, 30)}.")
        return found

    def margin(self, names: dict[str, str], weighed: set[str], notes: Notes) -> Margin:
        """`names` maps this margin's columns to variables. `weighed` has all margins' columns."""
        counts = self._answered(list(names), notes) if self.table.is_sample else self.table
        notes.warnings += [
            f"The population has two columns {column!r}, and the first was used. If the other is "
            "meant, rename the first."
            for column in names
            for other, cells in counts.cells.items()
            if other.casefold() == f"{column} 2".casefold()
            and not _spells_out(cells, counts.cells[column])
        ]
        summed_over = [column for column in counts.cells if column not in names]
        changes = {
            column: self._changes_if_summed(counts.cells[column], weighed)
            for column in ([] if counts.is_sample else summed_over)
        }
        for column in (column for column in changes if "" in changes[column].values()):
            counts = without_totals(counts, column)
        used = list(counts.cells if counts.is_listed else names)
        cells, numbers = partition(counts, used, weighed, notes)
        cells = cells.astype("str")
        shares = summed((numbers / numbers.sum()).set_axis(pd.MultiIndex.from_frame(cells)))
        for column, variable in names.items():
            _require_levels_apart(column, levels_in(counts.cells[column]), levels_in(cells[column]))
            changes[column] = self._changes(list(shares.index.unique(column)), column, variable)
        self._check_children(counts.cells.loc[cells.index], changes, names, notes)
        if any((changes := {column: changes[column] for column in cells}).values()):
            shares = merged(shares, changes, names, notes)
        return summed(shares, list(names)).rename_axis(list(names.values()))

    def _check_children(
        self,
        cells: pd.DataFrame,
        changes: dict[str, dict[str, str]],
        names: dict[str, str],
        notes: Notes,
    ) -> None:
        """Check each age column for children, unless --where already chooses the ages."""
        chosen = set(map(plain_name, self.table.where))
        for column in (name for name in cells if plain_name(name) not in chosen):
            if plain_name(column) != "age" and not is_age(names.get(column, column)):
                continue
            levels, of_age = levels_in(cells[column]), changes.get(column, {})
            if column in names:
                answers = _answers(names[column], self.matching, is_recoded=False)
                refuse_hidden_children(column, levels, of_age, answers)
            else:
                warn_of_children(levels, of_age, notes)

    def _changes_if_summed(self, cells: pd.Series, weighed: set[str]) -> dict[str, str]:
        """Recode a column that this margin sums over.

        If no other margin weighs on it either, a recode may drop only bands, such as the
        children's.
        """
        recode = self.matching.recode_for(self.names[cells.name])
        if cells.name in weighed:
            return recoded(cells.unique(), recode, self.matching.missing_values)
        changes = recoded(cells.unique(), recode, [])
        return {old: new for old, new in changes.items() if new or band(value_key(old))}

    def _changes(self, levels: list[str], column: str, variable: str) -> dict[str, str]:
        recode, missing_values = self.matching.recode_for(variable), self.matching.missing_values
        changes = recoded(levels, recode, missing_values)
        rest = [level for level in levels if level not in changes]
        if any(band(value_key(level)) for level in rest):  # if not, skip a slow pass over all rows
            changes |= into_bands(rest, _answers(variable, self.matching))
        if plain_name(column) == "age" or is_age(variable):
            changes |= codes_among_ages(changes, recode, missing_values)
        return {level: changes[level] for level in levels if level in changes}

    def _answered(self, columns: list[str], notes: Notes) -> Counts:
        counts, codes = self.table, NO_ANSWER | set(map(value_key, self.matching.missing_values))
        blanks = [fits(counts.cells[column], codes.__contains__) for column in columns]
        if (is_blank := pd.concat(blanks, axis=1).any(axis=1)).any():
            notes.warnings.append(
                f"Left out {is_blank.sum():,} of the population's {len(is_blank):,} respondents, "
                f"who have no {' or '.join(columns)}."
            )
        return counts.rows(~is_blank)


def _answers(variable: str, matching: Matching, is_recoded: bool = True) -> list[str]:
    """The annotators' levels. Empty, if the annotations lack that variable."""
    recode = matching.recode_for(variable)
    recode = recode if is_recoded else replace(recode, levels={})
    try:
        return list(levels_of(recode, [], matching, Notes()).cat.categories)
    except InputError:
        return []


def _refuse_one_level(margin: Margin, matching: Matching) -> None:
    """Refuse a single level that covers annotators who differ: it would weigh them all the same."""
    for variable, level in zip(margin.index.names, margin.index[0], strict=True):
        answers = sorted(set(_answers(variable, matching, is_recoded=False)) - {MISSING})
        if len(answers) < 2:
            continue
        found = levels_of(matching.recode_for(variable), [level], matching, Notes())
        if set(found) <= {level, MISSING}:
            raise InputError(
                f"Its {variable} has only one level, {level!r}. The annotators' answers "
                f"{some(answers)} all fall into it, so every weight would be the same. Give it "
                "finer levels, or choose other variables with --on."
            )


def _may_be_weighed(column: pd.Series) -> bool:
    """Whether a column of an official table may be a variable, unlike a year, unit or constant."""
    return len(column.cat.categories) > 1 and role_of(column, False) in (None, "area", "country")


def _chosen(name: str, sources: list[_Source]) -> tuple[_Source, dict[str, str]]:
    """The smallest table that has the variables of `name`, and their columns in it."""
    parts = [part.strip() for part in name.split(":")]
    exact = {column_key(name) for source in sources for name in source.names.values()}
    for source in sorted(sources, key=lambda source: len(source.names)):
        columns = [source.column_of(part) for part in parts]
        names = {column: source.names[column] for column in columns if column}
        if columns.count(None) == 1 and LABEL in source.names and LABEL not in names:
            # The US Census does not name the variable whose categories its rows are.
            columns[place := columns.index(None)] = LABEL
            names = {str(column): names.get(str(column), parts[place]) for column in columns}
        found = set(map(column_key, names.values()))
        if all(columns) and all(key in found for key in exact & set(map(column_key, parts))):
            return source, names
    known = [(":" if of.table.is_listed else ", ").join(of.names.values()) for of in sources]
    raise InputError(
        f"--on: {unknown('variable', name, known)} If one of these is {name!r} by another name, "
        "rename that column, or list both names under source_column in a --recode file."
    )


def _spells_out(labels: pd.Series, codes: pd.Series) -> bool:
    """Whether `labels` only spells out `codes`, as Eurostat's `Females` does for `F`."""
    sexes = [per_value(of, lambda cell: SEXES.get(value_key(cell), "")) for of in (labels, codes)]
    return determines(codes, labels) and sexes[0].equals(sexes[1])


def _require_levels_apart(column: str, given: list[str], kept: list[str]) -> None:
    """Overlapping bands were left out earlier. Refuse if that left only one level."""
    if len(kept) == 1 and len({band(value_key(level)) for level in given} - {None}) > 1:
        inner = [level for level in given if level not in kept]
        raise InputError(
            f"{kept[0]!r} of {column!r} overlaps {some(inner)}, so only one level is left, and "
            "there is nothing to weigh. Give bands that do not overlap, or choose other variables "
            "with --on."
        )
