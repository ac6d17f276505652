"""Qualtrics' exports with a row per respondent and a column per item."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.columns import find_column, free_name, usual
from pairflow.inputs.platforms.marks import STATUS, Mark
from pairflow.inputs.platforms.questions import refuse_joined_answers
from pairflow.inputs.platforms.shape import Shape
from pairflow.inputs.platforms.survey_items import LOOP, MATRIX, Battery, batteries_in
from pairflow.inputs.tables.cells import column_key, per_value
from pairflow.inputs.tables.headers import Header, Row
from pairflow.inputs.tables.limits import MAX_ROWS, require_within
from pairflow.settings.reading import Reading

PLATFORM = "The Qualtrics export"
NO_QUESTION = re.compile(r".*_(TEXT|DO|First Click|Last Click|Page Submit|Click Count)(_.*)?")
ASKS_FOR_ID = re.compile(r"\b(prolific|mturk|worker|participant)[ _]?p?id\b", re.IGNORECASE)
SEEN_BUT_UNANSWERED = "-99"
OWN_COLUMNS = {"responseid", "recordeddate", "distributionchannel"}
ANY_SURVEY = {"startdate", "enddate", "progress", "finished", "ipaddress", "duration(inseconds)"}
NO_RESPONSE = "previews, tests or spam in Qualtrics"


def is_qualtrics(names: Collection[str]) -> bool:
    keys = set(map(column_key, names))
    return bool(keys & OWN_COLUMNS) and len(keys & (OWN_COLUMNS | ANY_SURVEY)) > 1


MARKS = [
    Mark(NO_RESPONSE, STATUS, "(offline )?survey (preview|test)( spam)?"),
    Mark(NO_RESPONSE, STATUS, ".*spam", is_qualtrics),
    # The codes are sums of 1 for a preview, 2 for a test, 8 for spam, and others that do no harm.
    Mark(NO_RESPONSE, "status[xy]?", "1|2|8|9|12|17|40", is_qualtrics, others=r"0|4|\d\d+"),
    Mark(NO_RESPONSE, "distributionchannel", "preview|test", is_qualtrics),
    Mark("from unfinished responses", "finished", "false|0", is_qualtrics, rejects=False),
]


def header_of(top: list[Row]) -> tuple[Header, list[Row]] | None:
    """Under the names stand the questions and then, except in a workbook, the import ids."""
    for start, (names, questions) in enumerate(zip(top, top[1:], strict=False)):
        third = top[start + 2] if start + 2 < len(top) else []
        has_ids = any(cell.startswith('{"ImportId"') for cell in third)
        by_name = dict(zip(map(str.strip, names), questions, strict=False))
        fixed = [("StartDate", "Start Date"), ("ResponseId", "Response ID")]
        if has_ids or any(by_name.get(name) == question for name, question in fixed):
            return Header(names, questions), top[start + 2 + has_ids :]
    return None


def adapt(table: pd.DataFrame, reading: Reading, notes: Notes) -> Shape | None:
    # Taken out, since pandas copies `attrs` with every column.
    questions = table.attrs.pop("questions", {})
    if not (questions or is_qualtrics(table.columns)):
        return None
    batteries = [
        replace(battery, name=_own_name(battery, table))
        for battery in batteries_in(list(table), questions)
    ]
    if (chosen := _chosen(table, batteries, reading)) is None:
        return None
    answers = _answers(table, chosen)
    if _is_ranking(answers):
        raise InputError(
            f"{PLATFORM} has a ranking in {chosen.name!r}, and pairflow reads one class per item. "
            "Name another question with --label."
        )
    shape = _row_per_item(table, chosen, batteries)
    if not reading.positive:
        refuse_joined_answers(shape.rows[chosen.name], ",", PLATFORM)
    notes.remarks.append(
        f"Read {_described(chosen)} as a column per item, {len(chosen.columns):,} in all: "
        f"{some(chosen.columns.values(), 3)}. Blank cells and {SEEN_BUT_UNANSWERED} are no answer."
    )
    person = None if reading.annotator else _respondents(table, questions)
    if person:
        notes.remarks.append(f"Guessed that the annotator is in the column {person!r}.")
    return shape.hinting(annotator=person)


def _own_name(battery: Battery, table: pd.DataFrame) -> str:
    is_taken = battery.name in table and battery.name not in battery.columns.values()
    return free_name(table, battery.name, "items_") if is_taken else battery.name


def _chosen(table: pd.DataFrame, batteries: list[Battery], reading: Reading) -> Battery | None:
    """None for a survey whose every response rates one item."""
    if reading.label and reading.label not in table:
        for battery in batteries:
            parts = [LOOP.fullmatch(n) or MATRIX.fullmatch(n) for n in battery.columns.values()]
            names = [battery.name, *(part["question"] for part in parts if part)]
            if column_key(reading.label) in map(column_key, names):
                return battery
    if _names_its_items(table, reading):
        return None
    if reading.label:
        own = reading.label if reading.label in table else find_column(table, reading.label)
        return next((battery for battery in batteries if own in battery.columns.values()), None)
    if usual("label", table):
        return None
    rated = [battery for battery in batteries if not NO_QUESTION.fullmatch(battery.name)]
    rated = [battery for battery in rated if not _are_boxes(_answers(table, battery))]
    if len(rated) > 1:
        raise InputError(
            f"{PLATFORM} has several questions with a column per item: "
            f"{', '.join(map(_described, rated[:20]))}. Name one with --label."
        )
    if not rated and "id" not in table:  # which a table of items may join
        raise InputError(
            f"{PLATFORM} has no loop, matrix or repeated question. If each item has a column, "
            "name those as a loop does: 1_rude, 2_rude, …. If each response rates one item, name "
            f"its columns with --item and --label. There are {some(table, 60)}."
        )
    return next(iter(rated), None)


def _names_its_items(table: pd.DataFrame, reading: Reading) -> bool:
    if reading.item:
        return find_column(table, reading.item) is not None
    if any(find_column(table, name) for name in reading.texts) or (reading.label and "id" in table):
        return True
    columns = usual("item", table) + usual("text", table)
    # A `comment` that few have filled in is a respondent's, and no item.
    return any((per_value(table[name]) != "").mean() > 0.5 for name in columns)


def _described(battery: Battery) -> str:
    return repr(battery.name) + (f" ({battery.wording[:60]})" if battery.wording else "")


def _answers(table: pd.DataFrame, battery: Battery) -> pd.DataFrame:
    cells = pd.Series(table[list(battery.columns.values())].to_numpy(object).ravel())
    texts = per_value(
        cells, lambda text: "" if text.strip() == SEEN_BUT_UNANSWERED else text.strip()
    )
    return pd.DataFrame(texts.to_numpy(object).reshape(len(table), -1), dtype=object)


def _are_boxes(answers: pd.DataFrame) -> bool:
    """As of a question that takes several answers: each column has its one mark, or is blank."""
    given = answers.where(answers != "")
    if (given.nunique() > 1).any() or given.notna().all(axis=None):
        return False
    marks = given.bfill().iloc[0].dropna()  # the options' own names, or all 1
    return bool(marks.is_unique or marks.nunique() == 1)


def _is_ranking(answers: pd.DataFrame) -> bool:
    whole = answers[(answers != "").all(axis=1)]
    ranks = {str(rank) for rank in range(1, answers.shape[1] + 1)}
    return min(whole.shape) > 2 and all(set(row) == ranks for row in whole.to_numpy())


def _row_per_item(table: pd.DataFrame, chosen: Battery, batteries: list[Battery]) -> Shape:
    """Other questions about the same items get a column too. Other loops are left out."""
    alike = [battery for battery in batteries if battery.has_items_of(chosen)]
    answers = {battery.name: _answers(table, battery).to_numpy() for battery in alike}
    people, places = np.nonzero(np.any([cells != "" for cells in answers.values()], axis=0))
    require_within(len(people), MAX_ROWS, "answers")
    if not len(people):
        raise InputError(f"Nobody answered {chosen.name!r}. Name another question with --label.")
    spent = alike + [battery for battery in batteries if battery.is_loop]
    rows = table.drop(columns=[name for battery in spent for name in battery.columns.values()])
    item = free_name(rows, "item", "survey_") if find_column(rows, "item") else "item"
    made = {item: np.array(list(chosen.columns), object)[places]}
    text = None
    if chosen.texts:
        text = free_name(rows, "text", "question_")
        made[text] = np.array(chosen.texts, object)[places]
    made |= {name: cells[people, places] for name, cells in answers.items()}
    # Unless another column could be taken for them, the texts are left to a table of items.
    hints = {"item": item} | ({"text": text} if text and usual("text", rows) else {})
    rows = rows.take(people).reset_index(drop=True).join(pd.DataFrame(made, dtype="str"))
    return Shape(rows, {"label": chosen.name}, hints)


def _respondents(table: pd.DataFrame, questions: dict[str, str]) -> str | None:
    """The id that the recruiting platform gave, where the survey kept it."""
    filled = [name for name in usual("annotator", table) if (per_value(table[name]) != "").any()]
    if filled:
        return filled[0] if len(filled) == 1 else None  # several are refused later
    asked = (name for name in table if ASKS_FOR_ID.search(questions.get(name, "")))
    # A question that merely speaks of the id, as a consent form may, has few answers.
    ids = (name for name in asked if per_value(table[name]).nunique() > len(table) / 2)
    return next(ids, find_column(table, "ResponseId"))
