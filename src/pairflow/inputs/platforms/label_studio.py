"""Label Studio's exports: the full JSON, and the CSV and JSON-MIN that mix answers with data."""

import re

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.columns import (
    MOST_GUESSED_CLASSES,
    ROWS_LOOKED_AT,
    find_column,
    usual,
)
from pairflow.inputs.annotations.joins import ids_of, key_column
from pairflow.inputs.annotations.rejected import kept_rows
from pairflow.inputs.annotations.statuses import marked_rows
from pairflow.inputs.platforms.questions import with_label
from pairflow.inputs.platforms.shape import Shape
from pairflow.inputs.platforms.wrapped import members, unwrapped
from pairflow.inputs.tables.cells import column_key, per_value
from pairflow.inputs.tables.json_exports import EMAIL, HELPERS, LAST_ACTION, UNREAD, is_rejected
from pairflow.settings.reading import Reading

PLATFORM = "The Label Studio export"
ALWAYS_THERE = {"id", "annotationid", "annotator", "leadtime"}
REVIEWS = ["history", "reviews"]
ABOUT_THE_WORK = ALWAYS_THERE | {"createdat", "updatedat", "agreement", "wascancelled"}
ABOUT_THE_WORK |= {"lastaction", *REVIEWS}
OFTEN = 0.2


def with_ids_of(
    annotators: pd.DataFrame | None, tables: list[pd.DataFrame], notes: Notes
) -> list[pd.DataFrame]:
    """The full JSON has a number and an email for each annotator. Use what their table uses."""
    pairs = [table[["annotator", EMAIL]].apply(ids_of) for table in tables if EMAIL in table]
    if annotators is None or not pairs:
        return tables
    people = pd.concat(pairs).astype("str").drop_duplicates()
    people = people[people[EMAIL] != ""]
    emails = dict(zip(people["annotator"], people[EMAIL].str.lower(), strict=True))
    columns = (ids_of(annotators[name]).astype("str") for name in annotators)
    listed = next((ids for ids in columns if ids.str.lower().isin(emails.values()).any()), None)
    if listed is None:
        return tables
    if key := key_column(annotators, "annotator", "annotator", pd.Index(list(emails))):
        expected = ids_of(annotators[key]).astype("str").map(emails)
        if (expected.isna() | (listed == "") | (expected == listed.str.lower())).all():
            return tables  # or else that column only numbers the rows
    spelt = dict(zip(listed.str.lower(), listed, strict=True))
    names = {number: spelt.get(email, email) for number, email in emails.items()}
    notes.remarks.append("Label Studio's annotators go by their emails, as in their table.")
    return [
        table.assign(annotator=ids_of(table["annotator"]).astype("str").replace(names))
        if EMAIL in table
        else table
        for table in tables
    ]


def of_json(table: pd.DataFrame, reading: Reading, notes: Notes) -> Shape | None:
    if EMAIL not in table:
        return None
    answers = [name for name in table if name.startswith("answer.")]
    kinds = {kind for cell in per_value(table[UNREAD]).cat.categories for kind in cell.split(",")}
    if not (answers or reading.label) and (kinds := kinds - {""}):
        raise InputError(
            f"{PLATFORM} has only results of the type {some(sorted(kinds))}, such as spans or "
            "regions of images. pairflow reads the choices, ratings and numbers of whole tasks: "
            "export a project that has one."
        )
    marked = list(marked_rows(table.filter(HELPERS)))
    table = table[kept_rows(marked, table.index, reading, notes)].reset_index(drop=True)
    table = table.drop(columns=HELPERS, errors="ignore")
    if not answers:
        return Shape(table)
    return with_label(table, {name: table[name] for name in answers}, PLATFORM, reading, notes)


def of_table(table: pd.DataFrame, reading: Reading, notes: Notes) -> Shape | None:
    names, keys = list(table), [column_key(name) for name in table]
    if not set(keys) >= ALWAYS_THERE:
        return None
    table = _with_last_action(table)
    columns = [name for name in names if column_key(name) not in ABOUT_THE_WORK]
    if reading.label:
        own = find_column(table, reading.label)
        columns = [own] if own else columns
    else:
        # JSON-MIN has a task's data before its id, and the answers between that and the annotator.
        between = names[keys.index("id") : keys.index("annotator")]
        columns = _answers(table, [name for name in columns if name in between] or columns, notes)
    shape = Shape(table)
    if columns:
        shape = with_label(table, {name: table[name] for name in columns}, PLATFORM, reading, notes)
    return (
        shape
        if reading.text or usual("text", table)
        else shape.unless_usual(item=find_column(table, "id"))
    )


def _with_last_action(table: pd.DataFrame) -> pd.DataFrame:
    """The flat exports keep an annotation's reviews as JSON in a cell."""
    cells = {key: per_value(table[name]) for key in REVIEWS if (name := find_column(table, key))}
    if not cells or find_column(table, LAST_ACTION):
        return table
    rejected = [
        is_rejected({key: _events(key, cell) for key, cell in row.items()})
        for row in pd.DataFrame(cells).to_dict("records")
    ]
    actions = ["rejected" if is_so else "" for is_so in rejected]
    return table.assign(**{LAST_ACTION: actions}) if any(rejected) else table


def _events(name: str, cell: str) -> list[object]:
    if (events := members(cell)) == [cell] and re.search(r"""["'](action|accepted)["']:""", cell):
        raise InputError(
            f"{PLATFORM} has reviews in {name!r} that are not valid JSON, so rejected work cannot "
            "be told. Give the file as it was exported, or remove that column."
        )
    return events


def _answers(table: pd.DataFrame, columns: list[str], notes: Notes) -> list[str]:
    """What was imported with a task is the same for all of its annotators."""
    top = table.head(ROWS_LOOKED_AT)
    top = top[per_value(top[find_column(top, "annotator")]) != ""]
    ids = per_value(top[find_column(top, "id")])
    texts = usual("text", table)
    columns = [name for name in columns if name not in texts + usual("item", table)]
    cells = pd.DataFrame({name: per_value(top[name], unwrapped) for name in columns}, top.index)
    given = cells.astype("str").where(cells != "").dropna(axis=1, how="all")
    # A project may get several annotators per text by holding it as several tasks.
    tasks = per_value(top[texts[0]]) if texts and ids.is_unique else ids
    disputed = (given.groupby(tasks).nunique() > 1).mean()  # the share of tasks, by column
    named = usual("label", given)
    if answers := [name for name in named if disputed[name]]:
        return answers
    few = [name for name in given if given[name].nunique() <= MOST_GUESSED_CLASSES]
    answers = [name for name in given if disputed[name] and given[name].notna().mean() > 0.5]
    if answers and named:
        notes.warnings.append(
            f"{some(named)} is the same for all annotators of a task, so it was taken for imported "
            "data. If it holds their answers, name it with --label."
        )
    elif named and (others := [name for name in few if name not in named]):
        notes.warnings.append(
            f"Nothing shows whether {some(named)} holds the annotators' answers or was imported "
            f"with the tasks. If the answers are in {some(others)}, name that with --label."
        )
    likely = [name for name in answers if name in few and disputed[name] > OFTEN]
    return likely or answers or named or list(given)
