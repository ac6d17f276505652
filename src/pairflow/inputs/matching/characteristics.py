"""Find an annotator characteristic among the columns, and give each annotation its level."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, some
from pairflow.data.crowd import MISSING, MULTIPLE
from pairflow.inputs.annotations.classes import BINARY, NO_LABEL
from pairflow.inputs.annotations.columns import PEOPLE
from pairflow.inputs.annotations.reader import Annotations
from pairflow.inputs.matching.ages import check_ages, is_age
from pairflow.inputs.matching.levels import MISSING_CODES, Levels, choices_in
from pairflow.inputs.matching.recodes import Recode
from pairflow.inputs.platforms.questions import question_named
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.settings.options import Weighting

PREFIXES = ["", *PEOPLE.split(), "annotators"]
OTHER_NAMES = {"sex": ["gender"], "gender": ["sex"], "race": ["ethnicitysimplified", "ethnicity"]}


@dataclass(frozen=True)
class Matching:
    """Annotations, with the user's rules for matching their answers to levels."""

    annotations: Annotations
    recodes: Mapping[str, Recode]  # by the key of each variable
    missing_values: Sequence[str]
    weighting: Weighting

    def recode_for(self, variable: str) -> Recode:
        """The variable's recode. The default reads the column of that name, unchanged."""
        recode = self.recodes.get(column_key(variable), Recode(variable, [variable]))
        return replace(recode, variable=variable)


def same_characteristic(first: str, second: str) -> bool:
    """Whether two names mean the same, as `sex` and `annotator_gender` do."""
    pairs = [(column_key(first), column_key(second)), (column_key(second), column_key(first))]
    return any(
        other == prefix + word
        for name, other in pairs
        for word in [name, *OTHER_NAMES.get(name, [])]
        for prefix in PREFIXES
    )


def levels_of(recode: Recode, names: Iterable[str], matching: Matching, notes: Notes) -> pd.Series:
    """Each row's level: one of `names`, or MISSING. Any other answer is kept, in one spelling."""
    variable, rows = recode.variable, matching.annotations.rows
    columns = columns_of_variable(recode, rows)
    values, are_boxes = answers_in(columns, rows), len(columns) > 1
    levels, sources = Levels(names), Levels(recode.levels)
    declined = set(map(value_key, matching.missing_values))
    strays: dict[str, str] = {}

    def single(value: str) -> str | None:
        if value_key(value) in declined:
            return MISSING
        if (source := sources.find(value)) is not None:
            value = recode.levels[source]
            return levels.find(value) or (stray(value) if value else MISSING)
        return levels.find(value) or (MISSING if value_key(value) in MISSING_CODES else None)

    def stray(value: str) -> str:
        return strays.setdefault(value_key(value), value)

    def level(value: str) -> str:
        if found := single(value):
            return found
        # In free text a comma may be part of one answer, so split only if every part is known.
        chosen = {
            single(choice) or (stray(choice) if are_boxes else None) for choice in choices_in(value)
        }
        chosen.discard(MISSING)
        if not chosen or None in chosen:
            return stray(value)
        return str(chosen.pop()) if len(chosen) == 1 else single(MULTIPLE) or stray(MULTIPLE)

    counts = values.value_counts(sort=False)
    matched = {value: level(value) for value in counts.index}
    if any(map(is_age, [variable, *recode.columns])):
        bands = {
            value: sources.find(value) or levels.find(value)
            for value, found in matched.items()
            if found != MISSING and sources.named(value) is None and levels.named(value) is None
        }
        check_ages(variable, bands, notes)
    changes = {
        value: found
        for value, found in matched.items()
        if found != MISSING and value_key(found) != value_key(value)
    }
    if changes or list(map(column_key, columns)) != [column_key(variable)]:
        notes.remarks.append(_how_read(variable, columns, changes, counts))
    return pd.Series(pd.Categorical(list(matched.values())).take(values.cat.codes), rows.index)


def _how_read(variable: str, columns: list[str], changes: dict[str, str], counts: pd.Series) -> str:
    text = f"Read {variable} from {'the checkboxes ' if columns[1:] else ''}{some(columns)}"
    if changes:
        value, found = next(iter(changes.items()))
        recoded = counted(counts[list(changes)].sum(), "row")
        text += f", and recoded {recoded}, such as {value[:60]!r} to {found!r}"
    # Show the range, so that a code such as 99 for "declined" is noticed in the top band.
    if (numbers := pd.to_numeric(pd.Series(list(changes)), errors="coerce").dropna()).size > 1:
        text += f". The numbers run from {numbers.min():g} to {numbers.max():g}"
    return f"{text}."


def columns_of_variable(recode: Recode, rows: pd.DataFrame) -> list[str]:
    """The column that a variable is read from, or its checkbox columns."""
    variable, names = recode.variable, recode.columns
    found = {tuple(columns) for name in set(names) if (columns := _columns(name, rows))}
    if len(found) > 1:
        raise InputError(
            f"The recode of {variable!r} reads more than one column. Give all its rows the same "
            "source_column."
        )
    if not found:
        raise InputError(
            f"The annotations have no column {names[0]!r}. If it is in another table, give that as "
            "--annotators. If it has another name, give that in a --recode file. To weigh on "
            f"other variables, choose them with --on. The columns are {some(rows, 60)}."
        )
    return list(found.pop())


def answers_in(columns: list[str], rows: pd.DataFrame) -> pd.Series:
    """Each row's answer, from one column or from several checkbox columns."""
    return _ticked(rows[columns]) if len(columns) > 1 else per_value(rows[columns[0]])


def _columns(name: str, rows: pd.DataFrame) -> list[str]:
    """The one column of a characteristic, or the boxes of a multi-select: `race_asian`, …"""
    by_key: dict[str, list[str]] = {}
    for column in rows:
        by_key.setdefault(column_key(column), []).append(column)
    if name in rows:  # Q11 is not Q1_1
        by_key[column_key(name)] = [name]
    words = [column_key(name), *OTHER_NAMES.get(column_key(name), [])]
    for word in words:
        keys = [prefix + word for prefix in PREFIXES]
        if plain := [column for key in keys for column in by_key.get(key, [])]:
            # A bare `sex` beside `annotator_gender` may be that of the text's author.
            own_keys = [prefix + other for other in words for prefix in PREFIXES[1:]]
            theirs = [column for key in own_keys for column in by_key.get(key, [])]
            if len(plain) > 1 or (theirs and plain[0] not in theirs):
                raise InputError(
                    f"{name!r} could be in any of {some(dict.fromkeys(plain + theirs))}. Rename or "
                    "delete the column that does not describe the annotator."
                )
            return plain
        boxes = [
            column
            for column in rows
            if any(column_key(column[: cut.start()]) in keys for cut in re.finditer("[_.]", column))
            and set(per_value(rows[column], value_key).cat.categories) <= NO_LABEL | BINARY.keys()
        ]
        if len(boxes) > 1:
            return boxes
    # Last, a question that the platform put beside the label, such as MTurk's `Answer.gender`.
    asked = (question_named(word, rows) for word in words)
    return list(filter(None, asked))[:1]


def _ticked(boxes: pd.DataFrame) -> pd.Series:
    """The ticked boxes of each row, as a multi-select cell would list them."""
    words = [re.split("[_.]", column) for column in boxes]
    shared = next(n for n, group in enumerate(zip(*words, strict=False)) if len(set(group)) > 1)
    names = np.array([" ".join(parts[shared:]) for parts in words])
    ticks = boxes.apply(lambda box: per_value(box, lambda v: BINARY.get(value_key(v), "0")) == "1")
    patterns = ticks.groupby(list(ticks), sort=False).ngroup()
    cells = [";".join(names[row]) for row in ticks[~patterns.duplicated()].to_numpy()]
    return pd.Series(pd.Categorical(cells).take(patterns), boxes.index)
