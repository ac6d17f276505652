"""Find the column of each role: item, annotator, label and text. Guess only if just one fits."""

from collections.abc import Iterable, Sequence

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.texts import joined_texts, without_spaces
from pairflow.inputs.listed_notes import add_to_note
from pairflow.inputs.tables.cells import column_key, per_value
from pairflow.settings.reading import Reading, ReadingOfLabels, ReadingOfSystems
from pairflow.settings.validation import as_columns, unknown

THINGS = "item instance comment tweet post text hit task example doc document sentence question"
PEOPLE = "annotator worker rater coder labeler labeller user participant respondent"
TEXTS = "text tweet post comment sentence content document message body"
USUAL_NAMES = {
    "item": {"item", *(f"{thing}id" for thing in THINGS.split())},
    "annotator": {
        *(f"{person}{end}" for person in PEOPLE.split() for end in ("", "id", "idhashed")),
        *("prolificpid", "prolificid", "completedby"),
    },
    "label": {"label", "rating", "annotation", "answer", "class", "judgment", "judgement", "vote"},
    "text": {*TEXTS.split(), *(f"{thing}text" for thing in THINGS.split())},
}
PREFIXES = {"label": "answer.", "text": "input."}  # as in MTurk's batch files
ROWS_LOOKED_AT = 50_000
MOST_GUESSED_CLASSES = 20
PAIR = ("chosen", "rejected")  # the columns of a preference

# The column of each role. A second text or label has the role `text 2` or `label 2`.
Roles = dict[str, str | None]


def numbered(role: str, columns: Sequence[str]) -> Roles:
    others = {f"{role} {number}": name for number, name in enumerate(columns[1:], 2)}
    return {role: columns[0] if columns else None, **others}


def columns_of(role: str, roles: Roles) -> list[str]:
    return [name for key, name in roles.items() if name and key.split()[0] == role]


def other_labels(reading: Reading) -> list[str]:
    return reading.other_labels if isinstance(reading, ReadingOfLabels) else []


def _named(reading: Reading) -> list[str]:
    given = [name for role in USUAL_NAMES for name in as_columns(getattr(reading, role))]
    systems = reading.systems if isinstance(reading, ReadingOfSystems) else []
    return given + other_labels(reading) + systems


def known_names(reading: Reading) -> set[str]:
    return {"id", *map(column_key, _named(reading))}.union(PAIR, *USUAL_NAMES.values())


def usual(role: str, table: pd.DataFrame) -> list[str]:
    return [str(name) for name in table if column_key(name) in USUAL_NAMES[role]]


def _alike(table: pd.DataFrame, name: str) -> list[str]:
    """The columns that `name` could mean. An exact name wins: `Q1_1` does not also find `Q11`."""
    alike = [str(column) for column in table if column_key(column) == column_key(name)]
    return [column for column in alike if column.casefold() == name.strip().casefold()] or alike


def find_column(table: pd.DataFrame, name: str) -> str | None:
    if len(alike := _alike(table, name)) > 1:
        raise InputError(
            f"{name!r} could mean any of the columns {some(alike)}. Write the exact name of the "
            "one you mean, or rename the others."
        )
    return alike[0] if alike else None


def free_name(table: pd.DataFrame, column: str, prefix: str) -> str:
    """Put `prefix` before `column`, as many times as it takes to get an unused name."""
    name = prefix + column
    while _alike(table, name):
        name = prefix + name
    return name


def require_column(table: pd.DataFrame, name: str, setting: str) -> str:
    if column := find_column(table, name):
        return column
    raise InputError(f"{setting}: {unknown('column', name, table.columns[:60])}")


def no_column(request: str, table: pd.DataFrame) -> InputError:
    """The error for a missing column. It also explains wide tables, which are a common cause."""
    return InputError(
        f"{request} The columns are {some(table, 60)}. pairflow expects a row per annotation, with "
        "an item, an annotator and one class. If your table has a column per annotator or per "
        "item instead, name those with --annotator-columns or --item-columns."
    )


def column_for(role: str, table: pd.DataFrame, reading: Reading, notes: Notes) -> str | None:
    """The column that `reading` names for `role`, or the only one with a usual name."""
    if name := getattr(reading, role):
        return require_column(table, name, f"--{role}")
    if len(fits := could_hold(role, table, reading)) > 1:
        raise InputError(f"The {role} could be in any of {some(fits)}. Name it with --{role}.")
    return guessed(role, fits[0], notes) if fits else None


def could_hold(role: str, table: pd.DataFrame, reading: Reading) -> list[str]:
    """The columns whose names fit `role` best, leaving out any that a flag already names."""
    taken = {column for name in _named(reading) for column in _alike(table, name)}
    free = [name for name in table if name not in taken]
    prefixed = [name for name in free if name.lower().startswith(PREFIXES.get(role, "\0"))]
    return (
        # A column named after its role wins, except for `label`: beside `rating`, that could just
        # as well be the item's gold label.
        [name for name in free if column_key(name) == role != "label"]
        or [name for name in free if column_key(name) in USUAL_NAMES[role]]
        or [name for name in prefixed if column_key(name.partition(".")[2]) in USUAL_NAMES[role]]
        or prefixed
    )


def text_columns(table: pd.DataFrame, reading: Reading, notes: Notes) -> list[str]:
    """The text columns that --text names, or else the one that is guessed."""
    named = [require_column(table, name, "--text") for name in reading.texts]
    return list(dict.fromkeys(named)) or as_columns(column_for("text", table, reading, notes))


def guessed(role: str, column: str, notes: Notes) -> str:
    if column_key(column) != role:
        add_to_note(notes.remarks, "Guessed the columns: {}.", f"{role} in {column!r}")
    return column


def item_without_a_usual_name(
    table: pd.DataFrame,
    annotator: str | None,
    texts: list[str],
    splits: pd.Series | None,
    notes: Notes,
) -> str:
    """Choose the item column: `id` if its values behave like item ids, or else `texts[0]`.

    The check is needed because `id` could also number rows or annotators. Ids may restart in each
    of the `splits`. With `texts[0]`, each distinct text is one item.
    """
    plain = find_column(table, "id")
    if not texts:
        if plain and annotator and _are_shared_names(table[plain], table[annotator]):
            return guessed("item", plain, notes)
        raise no_column(
            "Name the column of item ids with --item, or the columns that make up an item with "
            "--text. If this is a table of people, such as Prolific's, give it as --annotators "
            "instead.",
            table,
        )
    if plain:
        rows = pd.DataFrame({"id": per_value(table[plain]), "text": joined_texts(table, texts)})
        if _names_texts(rows) or (splits is not None and _names_texts(rows.assign(split=splits))):
            return guessed("item", plain, notes)
    each = " with ".join(map(repr, texts))
    notes.remarks.append(f"There are no item ids, so each distinct {each} is one item.")
    return texts[0]


def _are_shared_names(ids: pd.Series, people: pd.Series) -> bool:
    """Whether several people rate each id, about once each.

    Numeric ids never pass, because they could be a counter that restarts for each person.
    """
    pairs = pd.DataFrame({"id": per_value(ids), "person": per_value(people)}).drop_duplicates()
    names = pairs["id"].cat.categories
    return not names.str.fullmatch(r"[\d.]*").any() and len(pairs) > max(
        1.5 * len(names), 0.9 * len(ids)
    )


def _names_texts(rows: pd.DataFrame) -> bool:
    """Whether the columns other than `text` identify the texts, and do not just number the rows."""
    pairs, ids = rows.drop_duplicates(), list(rows.columns.drop("text"))
    if not pairs.duplicated(ids).any():
        return len(pairs) < len(rows) or bool(pairs["text"].is_unique)
    pairs = pairs.assign(text=per_value(pairs["text"], without_spaces)).drop_duplicates()
    return not pairs[pairs["text"] != ""].duplicated(ids).any()


def label_without_a_usual_name(table: pd.DataFrame, ids: list[str], notes: Notes) -> str:
    fits = like_labels(table.head(ROWS_LOOKED_AT), ids)
    if len(fits) == 1 and len(ids) == 2:
        return guessed("label", fits[0], notes)
    raise no_column("Name the column of labels with --label.", table)


def like_labels(table: pd.DataFrame, ids: Iterable[str]) -> list[str]:
    """The columns that behave like labels: few values, which vary within each column of `ids`."""
    values = table.apply(per_value)
    return [
        name
        for name in values
        if values[name].nunique() <= MOST_GUESSED_CLASSES
        and all((values.groupby(key)[name].nunique() > 1).mean() > 0.2 for key in ids)
    ]
