"""Sort annotations into groups by their annotators' characteristics."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.data.crowd import MISSING, Crowd
from pairflow.data.pool import Pool
from pairflow.data.votes import FEW_ANNOTATORS
from pairflow.inputs.annotations.classes import BINARY, NO_LABEL, NUMBER
from pairflow.inputs.annotations.demographics import is_demographic
from pairflow.inputs.annotations.reader import Annotations
from pairflow.inputs.matching.ages import OLDEST, OLDEST_LIKELY, warn_of_unlikely_ages
from pairflow.inputs.matching.characteristics import (
    PREFIXES,
    Matching,
    columns_of_variable,
    levels_of,
    same_characteristic,
)
from pairflow.inputs.matching.drafts import drafting
from pairflow.inputs.matching.levels import ends_of
from pairflow.inputs.matching.margins import Margin, summed
from pairflow.inputs.matching.population import Population, margins_of
from pairflow.inputs.matching.strata import count_changers, crossed, stratify
from pairflow.inputs.tables.cells import column_key, per_value, value_key

MAX_LEVELS, MOST_GUESSED_LEVELS = 120, 20
# To guess that a column is a trait, this share of annotators must never vary in it.
STEADY_SHARE = 0.8
NUMERIC_SHARE = 0.9  # a trend needs this share of the known values to be numbers or bands
PERSONAL_SHARE = 0.9  # if more of the levels have a single annotator, the column holds ids
USUAL = "age sex gender race ethnicity education politics ideology income religion"
# Numbers under these names are codes, unless the name says that they count something.
UNORDERED = re.compile(
    "^(?!.*(years|months|number|count(?!r|y)))"
    ".*(sex|gender|race|ethnic|religion|party|country|region|state|occupation|lang|marital|zip|code)"
)


@dataclass(frozen=True)
class Grouper(Matching):
    """Reads any characteristic from the raw rows, using the population's levels if it has them."""

    population: Population | None
    margins: list[Margin]

    @property
    def population_variables(self) -> list[str]:
        return list(dict.fromkeys(name for margin in self.margins for name in margin.index.names))

    @property
    def _known_variables(self) -> list[str]:
        # With a population, a recode may be for a variable that --on left out.
        return self.population_variables or [recode.variable for recode in self.recodes.values()]

    def weighed_columns(self) -> list[str]:
        rows, recodes = self.annotations.rows, map(self.recode_for, self.population_variables)
        return [column for recode in recodes for column in columns_of_variable(recode, rows)]

    def grouped(
        self, crowd: Crowd, by: Sequence[str] | None, notes: Notes, also: Sequence[str] = ()
    ) -> Crowd:
        """With `by` None, the groups are the known variables, the guessed ones and `also`."""
        names = list(dict.fromkeys(self._known_variables if by is None else by))
        groups = {name: self._levels(name, notes) for name in names}
        if by is None:
            for name in dict.fromkeys([*_guessed_variables(self.annotations, names), *also]):
                try:
                    groups[name] = self._levels(name, notes)
                except InputError as error:
                    notes.remarks.append(f"Did not group by {name!r}: {error}")
            notes.remarks.append(
                f"Grouped by {some(groups, 30) or 'nothing'}. Choose others with --by."
            )
        levels = pd.DataFrame(groups, crowd.rows.index)
        count_changers(levels, crowd.pool.annotators, notes)
        targets = {name: target for name in groups if (target := self._target(name))}
        return replace(crowd, groups=levels, targets=targets)

    def with_numbers(self, crowd: Crowd, notes: Notes) -> Crowd:
        numbers = {name: self._numbers(name, notes) for name in crowd.groups}
        numbers = {name: values for name, values in numbers.items() if values is not None}
        return replace(crowd, numbers=pd.DataFrame(numbers, crowd.rows.index))

    def complete_rows(self, by: Sequence[str] | None, choice: str, notes: Notes) -> pd.Series:
        """A mask of the rows that lack no level, for --missing drop or error.

        Variables that were only guessed are not checked.
        """
        if not (named := by or self._known_variables):
            raise InputError(
                f"--missing {choice} has no variable to check. Name the variables with --by."
            )
        missing = pd.DataFrame({name: self._levels(name, Notes()) == MISSING for name in named})
        if not (keep := ~missing.any(axis=1)).all():
            lacking = " or no ".join(missing.columns[missing.any()])
            fact = f"{(~keep).sum():,} annotations have no {lacking}"
            if choice == "error" or not keep.any():
                raise InputError(f"{fact}. Fill it in, or leave out --missing.")
            notes.warnings.append(f"{fact}. They were left out.")
        return keep

    def pool_on(self, names: Sequence[str], pool: Pool, notes: Notes) -> Pool:
        """A copy of `pool` whose margins are `names`. No row is dropped.

        With no population, the targets stay empty. Each replicate later fills them with the shares
        in its own training items.
        """
        if self.population is None:
            levels = pd.DataFrame({name: self._levels(name, notes) for name in names})
            count_changers(levels, pool.annotators, notes)
            return replace(pool, strata=levels, targets={name: {} for name in levels})
        choices = self.weighting.model_dump(include={"missing", "unmatched"})
        keeping = {key: "keep" for key in choices if choices[key] == "drop"}
        lenient = replace(self, weighting=self.weighting.model_copy(update=keeping))
        strata, targets = {}, {}
        for name in names:
            margins = margins_of(self.population, [name], self, said := Notes())
            with drafting(self, margins):
                stratify(self, margins, said)
            notes.warnings += [
                f"Where a dataset is weighed on {name}: {text}" for text in said.warnings
            ]
            _, matched = stratify(lenient, margins, Notes())
            ((found, targets[name]),) = matched.targets.items()
            strata[name] = matched.strata[found]
        return replace(pool, strata=pd.DataFrame(strata), targets=targets)

    def _levels(self, name: str, notes: Notes) -> pd.Series:
        parts = [self._part(part, notes) for part in self._parts(name)]
        levels = crossed(parts).cat.remove_unused_categories()
        found = levels.cat.categories.difference([MISSING])
        if len(found) > MAX_LEVELS:
            raise InputError(
                f"{name!r} has {len(found):,} levels, and the limit is {MAX_LEVELS}. "
                "Merge them into bands with --recode."
            )
        if any(_names_people(part, self.annotations.tidy["annotator"]) for part in parts):
            raise InputError(
                f"{name!r} holds the annotators' ids. Choose a characteristic, such as age."
            )
        by_size = sorted(found, key=lambda level: ends_of(level) or (math.inf, 0))
        order = [*self._target(name), *by_size, *levels.cat.categories]
        return levels.cat.set_categories(list(dict.fromkeys(order)))

    def _target(self, name: str) -> dict[str, float]:
        """The population's shares, if one of its margins has every part of `name`."""
        for margin in self.margins:
            wanted = [_alike(part, margin.index.names) for part in self._parts(name)]
            if all(wanted):
                shares = summed(margin, wanted)
                return {":".join(cell): float(share) for cell, share in shares.items()}
        return {}

    def _numbers(self, name: str, notes: Notes) -> pd.Series | None:
        """Each annotation's value as a number, for a trend. None if the variable is not numeric.

        The values are the annotators' own, and are not merged into the population's bands.
        """
        if len(self._parts(name)) > 1 or UNORDERED.search(column_key(name)):
            return None
        recode = self.recode_for(name)
        if same_characteristic(name, recode.columns[0]):
            # Apply recodes that give a number. Skip those that give a band: they blur the trend.
            exact = {old: new for old, new in recode.levels.items() if _is_number(new) or not new}
            recode = replace(recode, levels=exact)
        levels = levels_of(recode, [], self, Notes())
        known = levels.cat.categories.difference([MISSING])
        ends = {level: bounds for level in known if (bounds := ends_of(level))}
        if len(ends) < 3 or levels.isin(ends).sum() < NUMERIC_SHARE * levels.isin(known).sum():
            return None
        if odd := known.difference(list(ends)).tolist():
            notes.warnings.append(f"The trend over {name} leaves out {some(odd)}.")
        widths = [high - low for low, high in ends.values() if math.isfinite(high - low)]
        if len(widths) < len(ends) or any(widths):
            notes.remarks.append(f"The trend over {name} uses the midpoint of each band.")
        half = np.median(widths or [0]) / 2  # an open band is taken to be as wide as the others
        middles = {level: _middle(*bounds, half) for level, bounds in ends.items()}
        if same_characteristic("age", name):
            old = (low for low, high in ends.values() if OLDEST_LIKELY < low == high <= OLDEST)
            warn_of_unlikely_ages(name, old, notes)
        return levels.map(middles).astype(float)

    def _parts(self, name: str) -> list[str]:
        whole = name in self.annotations.rows
        return [name] if whole else [part.strip() for part in name.split(":")]

    def _part(self, name: str, notes: Notes) -> pd.Series:
        target = self._target(name)
        if target and column_key(name) not in self.recodes:  # the recode of `sex` serves `gender`
            name = _alike(name, (recode.variable for recode in self.recodes.values())) or name
        return levels_of(self.recode_for(name), target, self, notes)


def _alike(name: str, others: Iterable[str]) -> str:
    """The first of `others` that means the same. Empty, if there is none."""
    return next((other for other in others if same_characteristic(name, other)), "")


def _names_people(levels: pd.Series, ids: pd.Series) -> bool:
    """Whether the levels identify people: they are the ids, or unique to each, like emails."""
    # An age or a code can equal someone's id by chance, so compare each row with its own id.
    id_codes = ids.cat.categories.get_indexer(levels.cat.categories)[levels.cat.codes]
    people = ids.cat.codes.groupby(levels).nunique().drop(MISSING, errors="ignore")
    is_personal = len(people) > FEW_ANNOTATORS and (people == 1).mean() > PERSONAL_SHARE
    return bool((id_codes == ids.cat.codes).mean() > 0.5) or (
        is_personal and not all(map(ends_of, people.index))
    )


def _is_number(level: str) -> bool:
    return bool(NUMBER.fullmatch(value_key(level)))


def _middle(low: float, high: float, half: float) -> float:
    if math.isinf(low):
        return high - half
    return low + half if math.isinf(high) else (low + high) / 2


def _guessed_variables(annotations: Annotations, known: list[str]) -> list[str]:
    """The columns to group by if --by is not given.

    Only demographics count. An opinion would explain the labels, but is not a group that one can
    recruit. A name outside USUAL, such as `country`, may describe the item, so such a column must
    also have few values, which stay the same for each annotator.
    """
    people = annotations.tidy["annotator"].cat.codes
    repeated = people.value_counts().loc[lambda counts: counts > 1].index
    found, boxes = [], []
    for name in annotations.rows.columns.difference(annotations.columns.values(), sort=False):
        if not (is_demographic(name) or is_demographic(_stem(name))):
            continue
        values = per_value(annotations.rows[name], value_key)
        answers = set(values.cat.categories) - NO_LABEL
        if _alike(name, USUAL.split()):
            found += [name] * bool(answers)
        elif 0 < len(answers) <= min(MOST_GUESSED_LEVELS, people.nunique() - 1) and len(repeated):
            steady = values.cat.codes.groupby(people).nunique()[repeated] == 1
            if steady.mean() >= STEADY_SHARE:
                if answers <= BINARY.keys():
                    boxes.append(name)
                elif len(answers) > 1 and is_demographic(name):
                    found.append(name)
    stems = pd.Series([_stem(name) for name in boxes], boxes, "str")
    of_boxes = (stem if (stems == stem).sum() > 1 else name for name, stem in stems.items())
    found += filter(is_demographic, of_boxes)
    return [name for name in dict.fromkeys(found) if not _alike(name, known)]


def _stem(box: str) -> str:
    """The question of a checkbox column: `annotator_race_middle_eastern` gives `annotator_race`."""
    stems = (box[: cut.start()] for cut in re.finditer("[_.]", box))
    return next((stem for stem in stems if column_key(stem) not in [*PREFIXES, "is", "has"]), box)
