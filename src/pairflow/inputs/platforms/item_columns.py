"""A survey of any platform, with a row per respondent and a column per item."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix

import pandas as pd

from pairflow.base.notes import Notes
from pairflow.base.prose import counted, some
from pairflow.inputs.annotations import wide
from pairflow.inputs.annotations.columns import find_column, free_name, guessed, usual
from pairflow.inputs.annotations.missed_ids import NO_IDS
from pairflow.inputs.platforms.shape import Shape
from pairflow.inputs.tables.cells import per_value
from pairflow.inputs.tables.headers import refuse_repeated
from pairflow.settings.reading import Reading

SEAM = re.compile(r"( [-–] |\s*\n\s*|(?<=[?:]) +)")  # between a question and an item's text
ASKS_FOR_ID = re.compile(r"\b(prolific|mturk|worker|participant)[ _]?p?id\b", re.IGNORECASE)
SEEN_BUT_UNANSWERED = "-99"


@dataclass(frozen=True)
class Battery:
    """The columns that ask the same question about many items."""

    name: str
    columns: dict[str, str]  # by item
    wording: str  # what the columns' questions share
    texts: list[str]  # the rest of each question; empty if it does not tell the items apart
    is_loop: bool = False

    def __str__(self) -> str:
        wording = " ".join(self.wording.split())[:60]
        return repr(self.name) + (f" ({wording})" if wording else "")

    def has_items_of(self, other: "Battery") -> bool:
        same = (list(self.columns), self.texts) == (list(other.columns), other.texts)
        return self is other or same and (bool(self.texts) or self.is_loop and other.is_loop)


def adapt(table: pd.DataFrame, reading: Reading, notes: Notes) -> Shape:
    """Reshape the columns that --item-columns names. Their names become the item ids."""
    questions = table.attrs.pop("questions", {})
    columns, label = wide.columns_named(table, reading, notes), reading.label or wide.VOTE
    wide.warn_of_totals(table, columns, notes)
    # A respondent's own `comment` must not pass for the text of an item.
    table = wide.making_way(
        table, [label, *([] if reading.texts else usual("text", table))], columns
    )
    battery = battery_of(label, {name: name for name in columns}, questions)
    return row_per_item(table, battery, [battery], questions, reading, notes)


def with_respondents(
    tables: list[pd.DataFrame], reading: Reading, notes: Notes
) -> tuple[list[pd.DataFrame], Reading]:
    """If no column has respondent ids, treat each row as a different annotator, and number them."""
    if reading.annotator != NO_IDS and (
        reading.annotator
        or any(usual("annotator", table) or find_column(table, "ResponseId") for table in tables)
    ):
        return tables, reading
    notes.remarks.append(
        "Each row counts as a different annotator. If a column has their ids, name it with "
        "--annotator."
    )
    numbered, last = [], 0
    for table in tables:
        numbers = pd.RangeIndex(last + 1, (last := last + len(table)) + 1).astype("str")
        numbered.append(wide.making_way(table, ["annotator"], []).assign(annotator=numbers))
    return numbered, reading.model_copy(update={"annotator": "annotator"})


def row_per_item(
    table: pd.DataFrame,
    chosen: Battery,
    batteries: Sequence[Battery],
    questions: dict[str, str],
    reading: Reading,
    notes: Notes,
) -> Shape:
    """Make a row per respondent and item.

    Other questions about the same items get a column too. Loops over other items are dropped.
    """
    refuse_repeated(chosen.columns.values(), table)
    notes.remarks.append(
        f"Read {chosen} as {counted(len(chosen.columns), 'item')}, one per column: "
        f"{some(chosen.columns.values(), 3)}. Blanks and {SEEN_BUT_UNANSWERED} count as no answer."
    )
    if person := None if reading.annotator else _respondents(table, questions):
        guessed("annotator", person, notes)
    blocks = {one.name: [*one.columns.values()] for one in batteries if one.has_items_of(chosen)}
    loops = (one for one in batteries if one.is_loop and one.name not in blocks)
    table = table.drop(columns=[name for loop in loops for name in loop.columns.values()])
    item = free_name(table, "item", "survey_") if find_column(table, "item") else "item"
    names, text = {item: list(chosen.columns)}, free_name(table, "text", "question_")
    if chosen.texts:
        names[text] = chosen.texts
    rows = wide.row_per_cell(table, names, blocks, SEEN_BUT_UNANSWERED).reset_index(drop=True)
    shape = Shape(rows, {"label": chosen.name}).hinting(item=item, annotator=person)
    # Point to the headings' texts only if another column could be mistaken for the text. Otherwise
    # a table of items may still supply the texts.
    return shape.hinting(text=text) if usual("text", table) else shape


def _respondents(table: pd.DataFrame, questions: dict[str, str]) -> str | None:
    """The column of respondent ids. The recruiting platform's id is preferred to `ResponseId`."""
    filled = [name for name in usual("annotator", table) if (per_value(table[name]) != "").any()]
    if filled:
        return filled[0] if len(filled) == 1 else None  # several are refused later
    asked = (name for name in table if ASKS_FOR_ID.search(questions.get(name, "")))
    # A question that only mentions the id, as a consent form may, has few distinct answers.
    ids = (name for name in asked if per_value(table[name]).nunique() > len(table) / 2)
    return next(ids, find_column(table, "ResponseId"))


def battery_of(
    name: str, columns: dict[str, str], questions: dict[str, str], is_loop: bool = False
) -> Battery:
    """An item's text is its column's heading, less what all the headings share."""
    parts = [SEAM.split(questions.get(column, "").strip()) for column in columns.values()]
    before = _shared_start(parts)
    parts = [part[len(before) :] for part in parts]
    after = _shared_start([part[::-1] for part in parts])[::-1]
    texts = ["".join(part[: len(part) - len(after)]) for part in parts]
    wording = "".join(before + after).strip(" -–\n")
    if len(set(texts)) == 1 or texts == list(columns):
        texts = []
    return Battery(name, columns, wording, texts, is_loop)


def _shared_start(parts: list[list[str]]) -> list[str]:
    """The start that all `parts` share. It ends at a seam, so each text keeps its last piece."""
    shared = list(commonprefix(parts))
    return shared[: len(shared) // 2 * 2]
