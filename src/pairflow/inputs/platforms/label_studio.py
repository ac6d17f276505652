"""Label Studio's exports: the full JSON, and the CSV and JSON-MIN that mix answers with data."""

import re
from collections.abc import Iterable, Iterator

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
from pairflow.inputs.platforms.marks import Mark, has_any, kept_rows, marked_rows
from pairflow.inputs.platforms.questions import with_label
from pairflow.inputs.platforms.shape import Shape
from pairflow.inputs.platforms.wrapped import members, unwrapped
from pairflow.inputs.tables.cells import column_key, per_value
from pairflow.inputs.tables.flat_records import Record
from pairflow.settings.reading import Reading

PLATFORM = "The Label Studio export"
ALWAYS_THERE = {"id", "annotationid", "annotator", "leadtime"}
REVIEWS = ["history", "reviews"]
ABOUT_THE_WORK = ALWAYS_THERE | {"createdat", "updatedat", "agreement", "wascancelled"}
ABOUT_THE_WORK |= {"lastaction", *REVIEWS}
OFTEN = 0.2
ONE_CLASS = {"choices", "rating", "number"}
OF_A_REGION = {"start", "x", "points"}
# Details of the work, from the full JSON. `rows_of` adds these columns; `of_json` removes them.
EMAIL, CANCELLED, LAST_ACTION = "label_studio.email", "was_cancelled", "last_action"
WORK = [EMAIL, CANCELLED, LAST_ACTION]

is_label_studio = has_any(f"completedby leadtime annotationid groundtruth {column_key(EMAIL)}")
MARKS = [
    Mark("rejected in Label Studio's review", "lastaction", "rejected", is_label_studio),
    Mark("cancelled in Label Studio", "wascancelled", "true|1", is_label_studio),
]


def rows_of(records: Iterable[Record], notes: Notes, with_work: bool) -> Iterator[Record]:
    """Turn each task of the full JSON into a row per annotation. Other records pass unchanged."""
    skipped, cancelled = 0, []
    for task in records:
        if not (isinstance(task.get("annotations"), list) and "data" in task):
            yield task
            continue
        skipped += not task["annotations"]
        for annotation in task["annotations"]:
            row, work = _row(task, annotation)
            if not annotation.get(CANCELLED):
                yield row | work if with_work else row
            elif with_work and any(name.startswith("answer.") for name in row):
                cancelled.append(row | work | {CANCELLED: "true"})
            else:
                skipped += 1
    yield from cancelled  # last, so that they do not decide the columns' order
    if skipped:
        notes.remarks.append(f"Left out {skipped:,} cancelled annotations or unannotated tasks.")


def _row(task: Record, annotation: Record) -> tuple[Record, Record]:
    """The annotation's own cells, and those about the work."""
    answers = {}
    for result in annotation.get("result") or []:
        if result["type"] in ONE_CLASS and not OF_A_REGION & result["value"].keys():
            answers[f"answer.{result['from_name']}"] = result["value"].get(result["type"])
    person = annotation.get("completed_by")
    if not isinstance(person, dict):
        email = re.search(r"[^\s,]+@[^\s,]+", annotation.get("created_username") or "")
        person = {"id": person, "email": email and email[0]}
    # A file that a script wrote for import may have neither kind of id.
    ids = {"item": task.get("id"), "annotator": person.get("id", person.get("email"))}
    row = {role: given for role, given in ids.items() if given is not None}
    work = {EMAIL: person.get("email")}
    if _is_rejected(annotation):
        work[LAST_ACTION] = "rejected"
    return row | answers | {"input": task["data"]}, work


def _is_rejected(annotation: Record) -> bool:
    """Whether a reviewer in Label Studio rejected it, and nobody has mended it since."""
    action = annotation.get(LAST_ACTION) or _latest(annotation.get("history"), "action")
    if action in (None, "submitted", "imported"):
        return _latest(annotation.get("reviews"), "accepted") is False
    return bool(action == "rejected")


def _latest(events: object, key: str) -> object:
    listed = events if isinstance(events, list) else []
    given = [event for event in listed if isinstance(event, dict) and event.get(key) is not None]
    given.sort(key=lambda event: (event.get("created_at") or "", str(event.get("id")).zfill(20)))
    return given[-1][key] if given else None


def with_ids_of(
    annotators: pd.DataFrame | None, tables: list[pd.DataFrame], notes: Notes
) -> list[pd.DataFrame]:
    """The full JSON has a number and an email for each person. Use the one in `annotators`."""
    own = {"annotator", EMAIL}
    pairs = [table[sorted(own)].apply(ids_of) for table in tables if own <= set(table)]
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
            return tables  # the numbers agree with the emails, so they are real ids
    spelt = dict(zip(listed.str.lower(), listed, strict=True))
    names = {number: spelt.get(email, email) for number, email in emails.items()}
    notes.remarks.append("Matched Label Studio's annotators to their table by email.")
    return [
        table.assign(annotator=ids_of(table["annotator"]).astype("str").replace(names))
        if own <= set(table)
        else table
        for table in tables
    ]


def of_json(table: pd.DataFrame, reading: Reading, notes: Notes) -> Shape | None:
    if EMAIL not in table:
        return None
    answers = [name for name in table if name.startswith("answer.")]
    if not (answers or reading.label):
        raise InputError(
            f"{PLATFORM} has no choices, ratings or numbers that apply to a whole task, and "
            "pairflow cannot read spans or regions of images. Export a project that has such a "
            "question."
        )
    marked = list(marked_rows(table.filter(WORK), MARKS))
    table = table[kept_rows(marked, table.index, reading, notes)].reset_index(drop=True)
    table = table.drop(columns=WORK, errors="ignore")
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
        _is_rejected({key: _events(key, cell) for key, cell in row.items()})
        for row in pd.DataFrame(cells).to_dict("records")
    ]
    actions = ["rejected" if is_so else "" for is_so in rejected]
    return table.assign(**{LAST_ACTION: actions}) if any(rejected) else table


def _events(name: str, cell: str) -> list[object]:
    if (events := members(cell)) == [cell] and re.search(r"""["'](action|accepted)["']:""", cell):
        raise InputError(
            f"{PLATFORM} has reviews in {name!r} that are not valid JSON, so rejected work cannot "
            "be identified. Give the file as it was exported, or remove that column."
        )
    return events


def _answers(table: pd.DataFrame, columns: list[str], notes: Notes) -> list[str]:
    """The columns that may hold answers. Unlike imported data, answers vary within a task."""
    top = table.head(ROWS_LOOKED_AT)
    top = top[per_value(top[find_column(top, "annotator")]) != ""]
    ids = per_value(top[find_column(top, "id")])
    texts = usual("text", table)
    columns = [name for name in columns if name not in texts + usual("item", table)]
    cells = pd.DataFrame({name: per_value(top[name], unwrapped) for name in columns}, top.index)
    given = cells.astype("str").where(cells != "").dropna(axis=1, how="all")
    # A project may repeat a text as several tasks, to get several annotators for it.
    tasks = per_value(top[texts[0]]) if texts and ids.is_unique else ids
    disputed = (given.groupby(tasks).nunique() > 1).mean()  # the share of tasks, by column
    named = usual("label", given)
    if answers := [name for name in named if disputed[name]]:
        return answers
    few = [name for name in given if given[name].nunique() <= MOST_GUESSED_CLASSES]
    answers = [name for name in given if disputed[name] and given[name].notna().mean() > 0.5]
    if answers and named:
        notes.warnings.append(
            f"{some(named)} is the same for all annotators of a task, so it was read as imported "
            "data, not as labels. If it holds their answers, name it with --label."
        )
    elif named and (others := [name for name in few if name not in named]):
        notes.warnings.append(
            f"{some(named)} could hold the annotators' answers, or data that was imported with the "
            f"tasks. If the answers are in {some(others)}, name that with --label."
        )
    likely = [name for name in answers if name in few and disputed[name] > OFTEN]
    return likely or answers or named or list(given)
