"""MTurk's batch files: answers in `Answer.*`, as plain values, as boxes or as one cell of JSON."""

import re
from collections.abc import Collection
from typing import Any

import pandas as pd

from pairflow.base.notes import Notes
from pairflow.inputs.annotations.columns import find_column, usual
from pairflow.inputs.platforms.boxes import answers_of, by_question, is_exclusive
from pairflow.inputs.platforms.marks import Mark, any_of, has_any, marked_rows, matching
from pairflow.inputs.platforms.questions import (
    Questions,
    refuse_joined_answers,
    with_characteristics,
    with_label,
)
from pairflow.inputs.platforms.shape import Shape
from pairflow.inputs.platforms.wrapped import encoded, members
from pairflow.inputs.tables.cells import column_key, per_value
from pairflow.inputs.tables.limits import MAX_NESTING, require_within
from pairflow.settings.reading import Reading

PLATFORM = "The MTurk batch"
ROWS_LOOKED_AT = 1_000
is_mturk = has_any("hitid assignmentid workerid")


def _is_review(names: Collection[str]) -> bool:
    return is_mturk(names) and has_any("approve assignmentstatus")(names)


MARKS = [
    Mark("rejected on MTurk", "assignmentstatus", "rejected"),
    Mark("marked for rejection", "reject", "(?!(0|false|no|na|nan)$).+", _is_review),
]


def unwritten_columns(names: list[str]) -> int:
    """MTurk's header ends in `Approve` and `Reject`, but its rows have no cells for those two."""
    return 2 if list(map(column_key, names[-2:])) == ["approve", "reject"] else 0


def adapt(table: pd.DataFrame, reading: Reading, notes: Notes) -> Shape | None:
    if not (is_mturk(table.columns) and _answer_columns(table)):
        return None
    if not reading.label and usual("label", table):
        return Shape(table)
    if packed := find_column(table, "Answer.taskAnswers"):
        own = find_column(table, reading.label) if reading.label else None
        if own not in (None, packed):
            return Shape(table)
        table = _unpacked(table, packed)
        reading = reading.model_copy(update={"label": None}) if own else reading
    if not (questions := _questions(table, packed)):
        return Shape(table)
    shape = with_label(table, questions, PLATFORM, reading, notes)
    if (label := shape.named.get("label")) and not reading.positive:
        refuse_joined_answers(shape.rows[label], "|", PLATFORM)
    return with_characteristics(shape, questions)


def _answer_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table if name.lower().startswith("answer.")]


def _unpacked(table: pd.DataFrame, packed: str) -> pd.DataFrame:
    """Unpack the cell of JSON into the `Answer.*` columns that MTurk writes for other forms."""
    cells = per_value(table[packed])
    forms = [_fields("Answer", next(iter(members(text)), {})) for text in cells.cat.categories]
    fields = pd.DataFrame(forms, dtype="str").fillna("").take(cells.cat.codes).set_axis(table.index)
    return table.join(fields[[name for name in fields if name not in table]])


def _fields(name: str, value: Any, depth: int = 1) -> dict[str, str]:
    require_within(depth, MAX_NESTING, "levels of nesting")
    if not isinstance(value, dict):
        return {name: encoded(value)}
    parts = (_fields(f"{name}.{key}", inner, depth + 1) for key, inner in value.items())
    return {column: cell for part in parts for column, cell in part.items()}


def _questions(table: pd.DataFrame, packed: str | None) -> Questions:
    columns = [name for name in _answer_columns(table) if name != packed]
    boxes = [name for name in columns if name.count(".") > 1 and _is_box(table[name])]
    ticks = pd.DataFrame({name: matching(table[name], "true") for name in boxes}, table.index)
    parts = {name: _question_and_option(name) for name in boxes}
    groups = by_question(parts)
    lone = [name for name in boxes if len(groups[parts[name][0]]) == 1]
    if len(lone) > 1:
        rejected = any_of(marked_rows(table, MARKS), table.index)
        parts |= _of_lone_boxes(ticks.loc[~rejected, lone])
    questions = {name: table[name] for name in columns if name not in boxes}
    for question, options in by_question(parts).items():
        names = list(options.values())
        if len(names) > 1:
            questions[question] = answers_of(ticks[names].set_axis(list(options), axis=1))
        # A box that everyone ticked is a consent box, unless it is the only question.
        elif len(questions) + len(boxes) == 1 or not ticks[names[0]].all():
            questions[names[0]] = table[names[0]]
    return questions


def _is_box(column: pd.Series) -> bool:
    parts = (column.head(ROWS_LOOKED_AT), column)
    return all(matching(part, "true|false|").all() for part in parts)


def _question_and_option(name: str) -> tuple[str, str]:
    """The option of `Answer.score.0.5` is `0.5`."""
    parts = re.fullmatch(r"(.+?\..+?)\.(-?\d+\.\d+|[^.]*)", name)
    return (parts[1], parts[2]) if parts else (name, "")


def _of_lone_boxes(ticks: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """Group buttons that each have their own name into questions.

    `Answer.yes.on` and `Answer.no.on` are options of one question. `Answer.rude_yes.on` and
    `Answer.funny_yes.on` belong to two questions.
    """
    optional = [name for name in ticks if not ticks[name].all()]
    ticks = ticks[optional] if len(optional) > 1 else ticks
    names = {name: _question_and_option(name)[0] for name in ticks}
    pooled = {name: ("Answer", full.partition(".")[2]) for name, full in names.items()}
    cuts = {name: re.fullmatch(r"(.+\..+)[_\-. ](.+)", full) for name, full in names.items()}
    apart = {name: (cut[1], cut[2]) for name, cut in cuts.items() if cut}
    groups = by_question(apart)
    if len(apart) < len(names) or any(len(options) < 2 for options in groups.values()):
        return pooled
    return pooled if len(groups) > 1 and is_exclusive(ticks) else apart
