"""Qualtrics' exports with a row per respondent and a column per item."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations import wide
from pairflow.inputs.annotations.columns import find_column, free_name, usual
from pairflow.inputs.platforms.item_columns import (
    SEAM,
    SEEN_BUT_UNANSWERED,
    Battery,
    battery_of,
    row_per_item,
)
from pairflow.inputs.platforms.marks import STATUS, Mark
from pairflow.inputs.platforms.questions import refuse_joined_answers
from pairflow.inputs.platforms.shape import Shape
from pairflow.inputs.tables.cells import column_key, per_value
from pairflow.inputs.tables.headers import Header, Row
from pairflow.settings.reading import Reading

PLATFORM = "The Qualtrics export"
NO_QUESTION = re.compile(r".*_(TEXT|DO|First Click|Last Click|Page Submit|Click Count)(_.*)?")
LOOP = re.compile(r"(?P<item>\d+)_(?P<question>.+?)_*")  # a repeated name ends in underscores
MATRIX = re.compile(r"(?P<question>.+)_(?P<item>\d+)_*")
NUMBERED = re.compile(r"(\D+)\d[\d.]*_*")
FEWEST_PLAIN_QUESTIONS = 3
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
    """The header rows are the names, the questions and, except in a workbook, the import ids."""
    for start, (names, questions) in enumerate(zip(top, top[1:], strict=False)):
        third = top[start + 2] if start + 2 < len(top) else []
        has_ids = any(cell.startswith('{"ImportId"') for cell in third)
        by_name = dict(zip(map(str.strip, names), questions, strict=False))
        fixed = [("StartDate", "Start Date"), ("ResponseId", "Response ID")]
        if has_ids or any(by_name.get(name) == question for name, question in fixed):
            return Header(names, questions), top[start + 2 + has_ids :]
    return None


def adapt(table: pd.DataFrame, reading: Reading, notes: Notes) -> Shape | None:
    # Remove them from `attrs`, which pandas would copy with every column.
    questions = table.attrs.pop("questions", {})
    if not (questions or is_qualtrics(table.columns)):
        return None
    batteries = [
        replace(battery, name=_own_name(battery, table))
        for battery in _batteries_in(table, questions)
    ]
    if (chosen := _chosen(table, batteries, reading)) is None:
        return None
    answers = _answers(table, chosen)
    if _is_ranking(answers):
        raise InputError(
            f"{PLATFORM} has a ranking in {chosen.name!r}, and pairflow reads one class per item. "
            "Name another question with --label."
        )
    _warn_of_unread(chosen, batteries, questions, notes)
    shape = row_per_item(table, chosen, batteries, questions, reading, notes)
    if not reading.positive:
        refuse_joined_answers(shape.rows[chosen.name], ",", PLATFORM)
    return shape


def _warn_of_unread(
    chosen: Battery, batteries: list[Battery], questions: dict[str, str], notes: Notes
) -> None:
    """Warn of columns that ask the same question as `chosen`, but whose names do not fit it."""
    read = {name for one in batteries if one.has_items_of(chosen) for name in one.columns.values()}
    first = next(iter(chosen.columns.values()))
    unread = [
        name
        for name in questions
        if name not in read and chosen.wording and not NO_QUESTION.fullmatch(name)
        if battery_of("", {first: first, name: name}, questions).wording == chosen.wording
    ]
    if unread:
        notes.warnings.append(
            f"{some(unread)} ask the same question as {chosen}, but were not read. If they are "
            "items too, name all the items' columns with --item-columns."
        )


def _own_name(battery: Battery, table: pd.DataFrame) -> str:
    is_taken = battery.name in table and battery.name not in battery.columns.values()
    return free_name(table, battery.name, "items_") if is_taken else battery.name


def _chosen(table: pd.DataFrame, batteries: list[Battery], reading: Reading) -> Battery | None:
    """The battery that holds the labels. None if each response rates a single item."""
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
            f"{', '.join(map(str, rated[:20]))}. Name one with --label. If they are all one "
            "question, name their columns with --item-columns."
        )
    return next(iter(rated), None)


def _names_its_items(table: pd.DataFrame, reading: Reading) -> bool:
    if reading.item:
        return find_column(table, reading.item) is not None
    if any(find_column(table, name) for name in reading.texts) or (reading.label and "id" in table):
        return True
    columns = usual("item", table) + usual("text", table)
    # A `comment` that few have filled in is the respondent's own remark, not an item.
    return any((per_value(table[name]) != "").mean() > 0.5 for name in columns)


def _answers(table: pd.DataFrame, battery: Battery) -> pd.DataFrame:
    cells = wide.cells_in(table, list(battery.columns.values()), SEEN_BUT_UNANSWERED)
    return pd.DataFrame(cells.to_numpy(object).reshape(-1, len(table)).T, dtype=object)


def _are_boxes(answers: pd.DataFrame) -> bool:
    """Whether the columns are checkboxes: each holds a single mark, or is blank."""
    given = answers.where(answers != "")
    if (given.nunique() > 1).any() or given.notna().all(axis=None):
        return False
    marks = given.bfill().iloc[0].dropna()  # the options' own names, or all 1
    return bool(marks.is_unique or marks.nunique() == 1)


def _is_ranking(answers: pd.DataFrame) -> bool:
    whole = answers[(answers != "").all(axis=1)]
    ranks = {str(rank) for rank in range(1, answers.shape[1] + 1)}
    return min(whole.shape) > 2 and all(set(row) == ranks for row in whole.to_numpy())


def _batteries_in(table: pd.DataFrame, questions: dict[str, str]) -> list[Battery]:
    """Loops (`1_Q1`), matrices (`Q1_1`), and plain questions that share their wording."""
    groups: dict[tuple[str, bool], dict[str, str]] = defaultdict(dict)
    for name in table:
        if parts := LOOP.fullmatch(name) or MATRIX.fullmatch(name):
            groups[parts["question"], parts.re is LOOP][parts["item"]] = name
    found = [
        battery_of(name, columns, questions, is_loop)
        for (name, is_loop), columns in groups.items()
        if len(columns) > 1
    ]
    grouped = {name for battery in found for name in battery.columns.values()}
    plain = _worded_alike(table.drop(columns=list(grouped)), questions)
    return _merged(found, questions) + plain


def _worded_alike(table: pd.DataFrame, questions: dict[str, str]) -> list[Battery]:
    """Batteries of questions that share their wording. Numbered names, like `Q1, Q2`, go first."""
    groups = defaultdict(list)
    for name in table:
        parts, numbered = SEAM.split(questions.get(name, "").strip()), NUMBERED.fullmatch(name)
        for end in (0, -1):
            if len(parts) > 1 and parts[end] != "Selected Choice":
                for stem in ["", numbered[1]] if numbered else [""]:
                    groups[stem, end, parts[end]].append(name)
    found, taken = [], set[str]()
    for (stem, *_), group in sorted(groups.items(), key=lambda of: (not of[0][0], -len(of[1]))):
        if len(group) < FEWEST_PLAIN_QUESTIONS or taken & set(group):
            continue
        # Timers and the browser's details share their wording too, but not their values.
        if stem or 2 * len(wide.alike_columns(table[group])) > len(group):
            taken |= set(group)
            found.append(battery_of(group[0], {name: name for name in group}, questions))
    return found


def _merged(batteries: list[Battery], questions: dict[str, str]) -> list[Battery]:
    """Merge pages that ask the same question about different items. Column names become the ids."""
    pages = defaultdict(list)
    for place, battery in enumerate(batteries):
        pages[battery.wording if battery.wording and battery.texts else place].append(battery)
    found = []
    for group in pages.values():
        texts = [text for page in group for text in set(page.texts)]
        if (
            len(group) == 1 or len(set(texts)) < len(texts) * 0.75
        ):  # a few may be repeated as checks
            found += group
        else:
            columns = {name: name for page in group for name in page.columns.values()}
            found.append(battery_of(group[0].name, columns, questions, group[0].is_loop))
    return found
