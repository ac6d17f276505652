"""Potato's exports: a column per option, as `rude.yes` or, before version 2, `rude:::yes`."""

import re

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.annotations.columns import find_column, usual
from pairflow.inputs.platforms.boxes import answers_of, by_question, ticks_of
from pairflow.inputs.platforms.questions import (
    Questions,
    has_answers,
    with_characteristics,
    with_label,
)
from pairflow.inputs.platforms.shape import Shape
from pairflow.inputs.tables.cells import per_value
from pairflow.settings.reading import Reading

PLATFORM = "The Potato export"
BOX = re.compile(
    r"(.+):::(.+)|((?:labels|label_annotations)\..+?|[^.]+)\.(.+)", re.DOTALL | re.IGNORECASE
)
SURELY_POTATO = re.compile(r".+:::|label_annotations\.|labels\..+\.", re.DOTALL)
SPANS = re.compile(r"spans\..+|span_annotations.*|.+\._spans")
NO_ANSWER = re.compile(r"(links|behavioral_data)\..*|.*(\.|:::)(free_response|bad_text)")


def adapt(table: pd.DataFrame, reading: Reading, notes: Notes) -> Shape | None:
    person = find_column(table, "user_id") or find_column(table, "user")
    text = find_column(table, "displayed_text")
    if not (text or (person and find_column(table, "instance_id"))):
        return None
    questions = asked = _questions(table)
    if not reading.label:
        if set(usual("label", table)) - set(questions):
            return None
        # Consent and demographics are asked once, so their answers never vary.
        rated = [name for name in questions if person and _varies(questions[name], table[person])]
        if rated or not any(map(SURELY_POTATO.match, table)):
            questions = {name: questions[name] for name in rated}
        spans = (table[name] for name in table if SPANS.fullmatch(name))
        if not questions and any(map(has_answers, spans)):
            raise InputError(
                f"{PLATFORM} has only spans of text, and pairflow reads one class per annotation. "
                "Export a question with one answer."
            )
    if not questions:
        return None
    shape = with_label(table, questions, PLATFORM, reading, notes)
    if shape.rows is table:
        return shape
    return with_characteristics(shape, asked).unless_usual(text=text, item="id")


def _questions(table: pd.DataFrame) -> Questions:
    parts = {
        name: (box[1] or box[3], re.sub(r"^scale_(?=\d+$)", "", box[2] or box[4]))
        for name in table
        if (box := BOX.fullmatch(name)) and not (SPANS.fullmatch(name) or NO_ANSWER.fullmatch(name))
    }
    questions: Questions = {}
    for name, boxes in by_question(parts).items():
        ticks, first = ticks_of(table, boxes), next(iter(boxes.values()))
        # Any nested JSON has dots in its column names, so ask for more evidence: Potato leaves the
        # options that were not chosen blank.
        if not SURELY_POTATO.match(first) and (
            ticks is None or "" not in per_value(table[first]).cat.categories
        ):
            continue
        if ticks is None:  # a slider, a text, or a row of a matrix
            questions |= {column: table[column] for column in boxes.values()}
        elif name in table:  # holds the final answer, where someone changed their mind
            final = per_value(table[name]).astype("str")
            questions[name] = final.where(final != "", answers_of(ticks))
        else:
            questions[name] = answers_of(ticks)
    return questions


def _varies(answers: pd.Series, people: pd.Series) -> bool:
    answers = per_value(answers)
    given = answers != ""
    return bool((answers[given].groupby(per_value(people)[given]).nunique() > 1).any())
