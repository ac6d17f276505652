"""Checkbox questions, in any table: a column per option, such as `rude.yes` and `rude.no`."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from pairflow.base.notes import Notes
from pairflow.inputs.annotations.classes import BINARY, NO_LABEL, labels_in
from pairflow.inputs.annotations.columns import find_column
from pairflow.inputs.platforms.questions import with_label
from pairflow.inputs.platforms.shape import Shape
from pairflow.inputs.platforms.wrapped import encoded
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.settings.reading import Reading

SEPARATOR = re.compile(r":::|[._:]")
TICKED = [value for value, meaning in BINARY.items() if meaning == "1"]
ROWS_LOOKED_AT = 1_000
Boxes = dict[str, str]  # maps each option to its column


def adapt(table: pd.DataFrame, reading: Reading, notes: Notes) -> Shape | None:
    """Applies only if --label names the columns' common prefix, or one ticked-or-blank column."""
    if not reading.label:
        return None
    stems = [reading.label]
    if own := find_column(table, reading.label):
        if len(labels_in(table[own].head(ROWS_LOOKED_AT))) > 1 or len(labels_in(table[own])) > 1:
            return None
        stems = [own[: cut.start()] for cut in SEPARATOR.finditer(own)][::-1]
    for stem in stems:
        boxes = _boxes_under(stem, table)
        if len(boxes) < 2 or (ticks := ticks_of(table, boxes)) is None:
            continue
        # `label_1` and `label_2`, both 1, are two people's votes.
        if is_exclusive(ticks) or not all(map(str.isdigit, boxes)):
            return with_label(table, {stem: answers_of(ticks)}, "The table", reading, notes)
    return None


def _boxes_under(stem: str, names: Iterable[str]) -> Boxes:
    return {
        name[cut.end() :]: name
        for name in names
        for cut in SEPARATOR.finditer(name)
        if name[cut.end() :] and column_key(name[: cut.start()]) == column_key(stem)
    }


def by_question(parts: dict[str, tuple[str, str]]) -> dict[str, Boxes]:
    """`parts` has the question and the option of each column."""
    questions: dict[str, Boxes] = defaultdict(dict)
    for column, (question, option) in parts.items():
        questions[question][option] = column
    return questions


def ticks_of(table: pd.DataFrame, boxes: Boxes) -> pd.DataFrame | None:
    """Which rows ticked each option. None unless the columns are true/false, or marked/blank."""
    cells = pd.DataFrame({key: per_value(table[name], value_key) for key, name in boxes.items()})
    values = [labels_in(cells[option]) for option in cells]
    filled = ~cells.isin(NO_LABEL)
    # A tick for the option `no` may be the word `no`. So test for marked/blank before true/false.
    has_gaps = len(boxes) == 1 or (filled.any(axis=1) & ~filled.all(axis=1)).any()
    is_binary = BINARY.keys() >= set().union(*values)
    if all(len(marks) <= 1 for marks in values) and (has_gaps or not is_binary):
        return filled
    return cells.isin(TICKED) if is_binary else None


def is_exclusive(ticks: pd.DataFrame) -> bool:
    return bool((ticks.sum(axis=1) <= 1).all())


def answers_of(ticks: pd.DataFrame) -> pd.Series:
    patterns, codes = np.unique(ticks.to_numpy(), axis=0, return_inverse=True)
    chosen = [ticks.columns[pattern].tolist() for pattern in patterns]
    texts = [encoded(options[0] if len(options) == 1 else options) for options in chosen]
    return pd.Series(pd.array(texts, "str").take(codes), ticks.index)
