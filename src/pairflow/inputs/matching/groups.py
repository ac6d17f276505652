"""Sort annotations into groups by their annotators' characteristics."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.data.crowd import MISSING, Crowd
from pairflow.data.votes import FEW_ANNOTATORS
from pairflow.inputs.annotations.classes import BINARY, NO_LABEL, NUMBER, classes_of
from pairflow.inputs.annotations.demographics import is_demographic
from pairflow.inputs.annotations.reader import Annotations
from pairflow.inputs.matching.ages import OLDEST
from pairflow.inputs.matching.characteristics import PREFIXES, levels_of, same_characteristic
from pairflow.inputs.matching.export import Export
from pairflow.inputs.matching.levels import Levels
from pairflow.inputs.matching.margins import summed
from pairflow.inputs.matching.strata import count_changers, crossed
from pairflow.inputs.populations.spellings import band
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.settings.reading import Reading

MAX_LEVELS, MOST_GUESSED_LEVELS = 120, 20
STEADY_SHARE = 0.8  # of the annotators must give one value on all rows, for a column to be guessed
NUMERIC_SHARE = 0.9  # of the known values must be numbers or bands, for a trend
PERSONAL_SHARE = 0.9  # if more of the levels have a single annotator, the column holds ids
USUAL = "age sex gender race ethnicity education politics ideology income religion"
# Numbers under these names are codes, unless the name says that they count something.
UNORDERED = re.compile(
    "^(?!.*(years|months|number|count(?!r|y)))"
    ".*(sex|gender|race|ethnic|religion|party|country|region|state|occupation|lang|marital|zip|code)"
)


def groups_of(
    export: Export,
    by: Sequence[str] | None,
    reading: Reading,
    notes: Notes,
    also: Sequence[str] = (),
) -> pd.DataFrame:
    """With `by` None: the population's variables, the recoded ones, the guessed ones and `also`."""
    annotations, reader = export.annotations, _Reader(export, reading, notes)
    names = list(by) if by is not None else known_variables(export)
    groups = {name: reader.levels(name) for name in names}
    if by is None:
        for name in dict.fromkeys([*_guessed_variables(annotations, names), *also]):
            try:
                groups[name] = reader.levels(name)
            except InputError as error:
                notes.remarks.append(f"Did not group by {name!r}: {error}")
        notes.remarks.append(f"Grouped by {some(groups, 30) or 'nothing'}; --by chooses.")
    levels = pd.DataFrame(groups, annotations.tidy.index)
    count_changers(levels, export.pool.annotators, notes)
    return levels


def crowd_of(
    export: Export,
    by: Sequence[str] | None,
    reading: Reading,
    notes: Notes,
    also: Sequence[str] = (),
) -> Crowd:
    annotations, reader = export.annotations, _Reader(export, reading, notes)
    groups = groups_of(export, by, reading, notes, also)
    numbers = {name: values for name in groups if (values := reader.numbers(name)) is not None}
    as_written = Reading(order=reading.order)
    given = classes_of(annotations.rows[annotations.columns["label"]], as_written, Notes())
    targets = {name: target for name in groups if (target := reader.target(name))}
    rows = annotations.tidy[["item", "annotator", "label"]].assign(given=given)
    return Crowd(rows, export.pool, groups, pd.DataFrame(numbers, rows.index), targets)


@dataclass(frozen=True)
class _Reader:
    export: Export
    reading: Reading
    notes: Notes

    def levels(self, name: str) -> pd.Series:
        parts = [self._part(part) for part in self._parts(name)]
        levels = crossed(parts).cat.remove_unused_categories()
        found = levels.cat.categories.difference([MISSING])
        if len(found) > MAX_LEVELS:
            raise InputError(
                f"{name!r} has {len(found):,} levels, and the limit is {MAX_LEVELS}. "
                "Merge them into bands with --recode."
            )
        if any(_names_people(part, self.export.annotations.tidy["annotator"]) for part in parts):
            raise InputError(f"{name!r} holds the annotators' ids. Choose a characteristic.")
        by_size = sorted(found, key=lambda level: _ends(level) or (math.inf, 0))
        order = [*self.target(name), *by_size, *levels.cat.categories]
        return levels.cat.set_categories(list(dict.fromkeys(order)))

    def target(self, name: str) -> dict[str, float]:
        """The population's shares, if one of its margins has every part of `name`."""
        for margin in self.export.margins:
            wanted = [
                next(
                    (
                        variable
                        for variable in margin.index.names
                        if same_characteristic(part, variable)
                    ),
                    None,
                )
                for part in self._parts(name)
            ]
            if all(wanted):
                shares = summed(margin, list(map(str, wanted)))
                return {":".join(cell): float(share) for cell, share in shares.items()}
        return {}

    def numbers(self, name: str) -> pd.Series | None:
        """Each annotation's value as it was given, not merged into the population's bands."""
        if len(self._parts(name)) > 1 or UNORDERED.search(column_key(name)):
            return None
        recode = self.export.recodes.get(column_key(name))
        if recode and same_characteristic(name, recode.columns[0]):
            # Apply recodes to numbers, but not those to bands, which would blur the trend.
            exact = {old: new for old, new in recode.levels.items() if _is_number(new) or not new}
            recode = replace(recode, levels=exact)
        rows, missing = self.export.annotations.rows, self.reading.missing_values
        levels = levels_of(name, rows, Levels([]), recode, missing, Notes())
        known = levels.cat.categories.difference([MISSING])
        ends = {level: bounds for level in known if (bounds := _ends(level))}
        if len(ends) < 3 or levels.isin(ends).sum() < NUMERIC_SHARE * levels.isin(known).sum():
            return None
        if odd := known.difference(list(ends)).tolist():
            self.notes.warnings.append(f"The trend over {name} leaves out {some(odd)}.")
        widths = [high - low for low, high in ends.values() if math.isfinite(high - low)]
        if len(widths) < len(ends) or any(widths):
            self.notes.warnings.append(f"The trend over {name} takes each band at its middle.")
        half = np.median(widths or [0]) / 2  # an open band is taken to be as wide as the others
        middles = {level: _middle(*bounds, half) for level, bounds in ends.items()}
        if same_characteristic("age", name) and 99 <= (oldest := max(middles.values())) <= OLDEST:
            self.notes.warnings.append(
                f"{name} runs up to {oldest:g}. If that is a code for no answer, "
                "name it with --missing-value."
            )
        return levels.map(middles).astype(float)

    def _parts(self, name: str) -> list[str]:
        whole = name in self.export.annotations.rows
        return [name] if whole else [part.strip() for part in name.split(":")]

    def _part(self, name: str) -> pd.Series:
        recodes, target = self.export.recodes, self.target(name)
        alike = (
            candidate
            for candidate in recodes.values()
            if same_characteristic(name, candidate.variable)
        )
        recode = recodes.get(column_key(name)) or (next(alike, None) if target else None)
        rows, missing = self.export.annotations.rows, self.reading.missing_values
        return levels_of(name, rows, Levels(target), recode, missing, self.notes)


def _names_people(levels: pd.Series, ids: pd.Series) -> bool:
    """Whether the levels are the ids, or words that each belong to one annotator, as emails do."""
    # An age or a code can equal someone's id by chance, so compare each row with its own id.
    id_codes = ids.cat.categories.get_indexer(levels.cat.categories)[levels.cat.codes]
    people = ids.cat.codes.groupby(levels).nunique().drop(MISSING, errors="ignore")
    is_personal = len(people) > FEW_ANNOTATORS and (people == 1).mean() > PERSONAL_SHARE
    return bool((id_codes == ids.cat.codes).mean() > 0.5) or (
        is_personal and not all(map(_ends, people.index))
    )


def _ends(level: str) -> tuple[float, float] | None:
    key = value_key(level)
    return (float(key), float(key)) if _is_number(key) else band(key)


def _is_number(level: str) -> bool:
    return bool(NUMBER.fullmatch(value_key(level)))


def _middle(low: float, high: float, half: float) -> float:
    if math.isinf(low):
        return high - half
    return low + half if math.isinf(high) else (low + high) / 2


def known_variables(export: Export) -> list[str]:
    names = [variable for margin in export.margins for variable in margin.index.names]
    if not names:  # with a population, a recode may be for a variable that --on left out
        names = [recode.variable for recode in export.recodes.values()]
    return list(dict.fromkeys(names))


def _guessed_variables(annotations: Annotations, known: list[str]) -> list[str]:
    """Demographic columns only: an opinion would explain the labels, and be no group to recruit.

    A name outside USUAL, such as `country`, may describe the item. So that column must also have
    few values, which stay the same for each annotator.
    """
    people = annotations.tidy["annotator"].cat.codes
    repeated = people.value_counts().loc[lambda counts: counts > 1].index
    found, boxes = [], []
    for name in annotations.rows.columns.difference(annotations.columns.values(), sort=False):
        if not (is_demographic(name) or is_demographic(_stem(name))):
            continue
        values = per_value(annotations.rows[name], value_key)
        answers = set(values.cat.categories) - NO_LABEL
        if any(same_characteristic(usual, name) for usual in USUAL.split()):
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
    fresh = [name for name in found if not any(same_characteristic(name, other) for other in known)]
    return list(dict.fromkeys(fresh))


def _stem(box: str) -> str:
    """`annotator_race`, of the box `annotator_race_middle_eastern`."""
    stems = (box[: cut.start()] for cut in re.finditer("[_.]", box))
    return next((stem for stem in stems if column_key(stem) not in [*PREFIXES, "is", "has"]), box)
