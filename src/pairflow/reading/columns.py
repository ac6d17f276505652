"""Which column holds what. A column is guessed only when it alone fits."""

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.formats.cells import column_key, per_value
from pairflow.settings.options import Reading
from pairflow.settings.validation import unknown

THINGS = "item instance comment tweet post text hit task example doc document sentence question"
PEOPLE = "annotator worker rater coder labeler labeller user participant respondent"
USUAL_NAMES = {
    "item": {"item", *(f"{thing}id" for thing in THINGS.split())},
    "annotator": {
        *(f"{person}{end}" for person in PEOPLE.split() for end in ("", "id", "idhashed")),
        *("prolificpid", "prolificid", "completedby"),
    },
    "label": {"label", "rating", "annotation", "answer", "class", "judgment", "judgement", "vote"},
    "text": {
        "text",
        "tweet",
        "post",
        "comment",
        "sentence",
        "content",
        "document",
        "message",
        "body",
    }
    | {f"{thing}text" for thing in THINGS.split()},
}
PREFIXES = {"label": "answer.", "text": "input."}  # as in MTurk's batch files
ROWS_LOOKED_AT = 50_000
MOST_GUESSED_CLASSES = 20


def known_names(reading: Reading) -> set[str]:
    given = (getattr(reading, role) for role in USUAL_NAMES)
    return {"id", *(column_key(name) for name in given if name)}.union(*USUAL_NAMES.values())


def find_column(table: pd.DataFrame, name: str) -> str | None:
    return next((str(column) for column in table if column_key(column) == column_key(name)), None)


def free_name(table: pd.DataFrame, column: str, prefix: str) -> str:
    """A new name for `column`: with `prefix`, repeated until no other column has that name."""
    name = prefix + column
    while find_column(table, name):
        name = prefix + name
    return name


def require_column(table: pd.DataFrame, name: str, setting: str) -> str:
    if column := find_column(table, name):
        return column
    raise InputError(f"{setting}: {unknown('column', name, table.columns[:60])}")


def column_for(role: str, table: pd.DataFrame, reading: Reading, notes: Notes) -> str | None:
    """The column that `reading` names for `role`, or the only one with a usual name."""
    if name := getattr(reading, role):
        return require_column(table, name, f"--{role}")
    taken = {column_key(getattr(reading, other)) for other in USUAL_NAMES}
    free = [name for name in table if column_key(name) not in taken]
    prefixed = [name for name in free if name.lower().startswith(PREFIXES.get(role, "\0"))]
    for fits in (
        # `label` beside `rating` is as likely to be an item's gold label.
        [name for name in free if column_key(name) == role != "label"],
        [name for name in free if column_key(name) in USUAL_NAMES[role]],
        [name for name in prefixed if column_key(name.partition(".")[2]) in USUAL_NAMES[role]],
        prefixed,
    ):
        if len(fits) > 1:
            raise InputError(f"The {role} could be in any of {some(fits)}. Name it with --{role}.")
        if fits:
            return guessed(role, fits[0], notes)
    return None


def guessed(role: str, column: str, notes: Notes) -> str:
    if column_key(column) != role:
        notes.remarks.append(f"Guessed that the {role} is in the column {column!r}.")
    return column


def item_without_a_usual_name(table: pd.DataFrame, text: str | None, notes: Notes) -> str:
    """`id` could also number rows or annotators, so use it only if the texts agree with it."""
    plain = find_column(table, "id")
    if plain and text:
        pairs = table[[plain, text]].apply(per_value).drop_duplicates()
        one_text_each = pairs[plain].is_unique
        if one_text_each and (len(pairs) < len(table) or pairs[text].is_unique):
            return guessed("item", plain, notes)
    if text:
        notes.remarks.append(f"No column of item ids: each distinct {text!r} is one item.")
        return text
    raise InputError(f"Name the column of item ids with --item. There are {some(table, 60)}.")


def label_without_a_usual_name(table: pd.DataFrame, ids: list[str], notes: Notes) -> str:
    """A label has few values, and varies both within an annotator and within an item."""
    top = table.head(ROWS_LOOKED_AT).apply(per_value)
    fits = [
        name
        for name in top
        if top[name].nunique() <= MOST_GUESSED_CLASSES
        and all((top.groupby(key)[name].nunique() > 1).mean() > 0.2 for key in ids)
    ]
    if len(fits) == 1 and len(ids) == 2:
        return guessed("label", fits[0], notes)
    raise InputError(f"Name the column of labels with --label. There are {some(table, 60)}.")
