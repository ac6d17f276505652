"""A row per item that holds several annotators' votes becomes a row per vote.

Each new row has the index of the row that it came from.
"""

import shlex

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, some
from pairflow.inputs.annotations import vote_finding as finding
from pairflow.inputs.annotations import wide
from pairflow.inputs.annotations.classes import labels_in
from pairflow.inputs.annotations.columns import (
    USUAL_NAMES,
    Roles,
    find_column,
    free_name,
    no_column,
    usual,
)
from pairflow.inputs.annotations.joins import ids_of, key_column
from pairflow.inputs.annotations.missed_ids import NO_IDS
from pairflow.inputs.annotations.vote_finding import OF_PERSON, OF_VOTE, Votes
from pairflow.inputs.annotations.vote_lists import exploded, lists_in, with_a_list_per_key
from pairflow.inputs.annotations.wide import ROWS_LOOKED_AT, VOTE
from pairflow.inputs.tables.cells import column_key, per_value
from pairflow.inputs.tables.headers import refuse_repeated
from pairflow.settings.reading import Reading
from pairflow.settings.validation import as_columns

OFTEN = 0.2  # of the items
NO_PEOPLE = wide.IDS_AND_TEXTS | USUAL_NAMES["label"]


def from_named_columns(
    rows: pd.DataFrame, reading: Reading, notes: Notes
) -> tuple[pd.DataFrame, Reading]:
    """Make a row per vote from the columns that --annotator-columns names."""
    columns, label = wide.columns_named(rows, reading, notes), reading.label or VOTE
    rows = _row_per_vote(rows, columns, finding.ids_beside(columns, rows), label, notes)
    return rows, reading.model_copy(update={"label": label, "annotator": "annotator"})


def from_listed_columns(rows: pd.DataFrame, people: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """Make a row per vote from the columns that are named after the annotators in `people`.

    A column with a similar name and the same labels counts as an annotator too.
    """
    if (key := key_column(people, "annotator", "annotator", rows.columns)) is None:
        raise no_column("Name the column of annotator ids with --annotator.", rows)
    ids = set(ids_of(people[key]))
    listed = {name for name in rows if not ids.isdisjoint([name, name.rstrip("_")])}
    labels = set().union(*(labels_in(rows[name]) for name in listed))
    stems = {name.rstrip("0123456789") for name in listed}
    others = (name for name in rows if name not in listed and column_key(name) not in NO_PEOPLE)
    alike = {name for name in others if labels_in(rows[name]) <= labels}
    if unsure := [name for name in alike if name.rstrip("0123456789") not in stems]:
        notes.remarks.append(f"Not read as annotators: {some(sorted(unsure))}.")
        notes.warnings.append(
            f"Skipped {counted(len(unsure), 'column')} of labels that the table of annotators does "
            "not list. To read them too, name all the annotators' columns with "
            "--annotator-columns."
        )
    chosen = listed | alike.difference(unsure)
    return _row_per_vote(rows, [name for name in rows if name in chosen], [], "label", notes)


def from_plain_votes(
    rows: pd.DataFrame, reading: Reading, needs_ids: bool, notes: Notes
) -> tuple[pd.DataFrame, Reading]:
    """Make a row per vote if the rows clearly hold votes, in numbered columns or in a list."""
    given, top = rows, rows.head(ROWS_LOOKED_AT)
    if any(lists_in(top[name]) is None for name in _people(top, reading)):
        return given, reading
    for name in [name for name in top if finding.holds_votes_as_objects(top[name])]:
        rows = with_a_list_per_key(rows, name)
    top = rows.head(ROWS_LOOKED_AT)
    if not (people := _people(top, reading)) and reading.annotator:
        return given, reading
    named = None
    if reading.label:  # `--label rude` also finds the nested column `annotations.rude`
        keys = (name for name in top if name not in given and name.endswith(f".{reading.label}"))
        named = find_column(top, reading.label) or next(keys, reading.label)
    aggregates = [name for name in top if wide.is_aggregate(name) or name == named]
    found = [*finding.in_lists(top, aggregates, people, named)]
    found += [] if people else finding.in_columns(top, aggregates)
    found = [votes for votes in found if votes.ids or not needs_ids]
    if named:
        key = column_key(named)
        wanted = [votes for votes in found if column_key(_label_name(rows, votes)) == key]
    else:
        wanted = [] if _are_annotations(top, reading) else found
    if len(wanted) != 1:
        notes.warnings += [
            f"The annotators' own votes seem to be in {some(votes.columns)}, which were not read. "
            f"To read them, give --label {shlex.quote(_label_name(top, votes))}."
            for votes in ([] if needs_ids else found)
        ]
        return given, reading
    (votes,) = wanted
    label, annotator = _label_name(rows, votes), next(iter(votes.ids), None)
    if votes.aggregate:
        notes.remarks.append(f"Read the individual votes, not their summary {votes.aggregate!r}.")
    if len(votes.columns) == 1:
        notes.remarks.append(f"Read the list {label!r} as a row for each vote.")
        rows = exploded(rows, label, votes.ids)
    else:
        if not votes.ids:
            notes.warnings.append(
                f"Each of {some(votes.columns)} was read as one annotator. If the people behind a "
                "column differ from row to row, the annotator counts and intervals are wrong. In "
                "that case, give a row per annotation, with the annotator's id."
            )
        rows, annotator = _row_per_vote(rows, votes.columns, votes.ids, label, notes), "annotator"
    return rows, reading.model_copy(update={"label": label, "annotator": annotator})


def check_unread_columns(rows: pd.DataFrame, roles: Roles, items: pd.Series, notes: Notes) -> None:
    """If there is a row per item, check that the label is not just one of several annotators.

    A guessed column of annotators does not rule that out: `user` may be the text's author.
    """
    if 2 * items.nunique() <= len(items) or not (label := roles["label"]):
        return
    alike = wide.alike_columns(rows)
    kin = [name for name in alike if label in alike and _are_kin(name, label)]
    if len(kin) > 1 and not roles["annotator"]:
        raise InputError(
            f"{label!r} may be just one annotator's labels. If each of {some(kin)} is an "
            "annotator, name them with --annotator-columns. If they are different questions, "
            f"give --annotator {NO_IDS}."
        )
    if len(columns := kin if roles["annotator"] else alike) > 1:
        notes.remarks.append(f"The columns {some(columns)} hold the same kind of values.")
        notes.warnings.append(
            f"Most items have only one label, but {len(columns):,} columns hold the same kind of "
            "values. If each of those is an annotator, name them with --annotator-columns."
        )


def _are_kin(first: str, second: str) -> bool:
    """Whether two names share their first or last word, and look like columns of votes."""
    ours, theirs = (wide.words_of(name) or [name] for name in (first, second))
    shared = [ours[end] for end in (0, -1) if ours[end] == theirs[end]]
    are_numbered = all(any(map(str.isdecimal, words)) for words in (ours, theirs))
    return any(
        are_numbered or OF_VOTE.fullmatch(word) or OF_PERSON.fullmatch(word) for word in shared
    )


def _row_per_vote(
    rows: pd.DataFrame, columns: list[str], ids: list[str], label: str, notes: Notes
) -> pd.DataFrame:
    """If `ids` is empty, each of `columns` is one annotator."""
    refuse_repeated(columns, rows)
    whose = f"The annotators are in {some(ids)}" if ids else "Each is one annotator"
    notes.remarks.append(f"Read the votes in {len(columns):,} columns: {some(columns)}. {whose}.")
    wide.warn_of_totals(rows, columns, notes)
    rows = wide.making_way(rows, ["annotator", label], columns)
    if ids:
        return wide.row_per_cell(rows, {}, {"annotator": ids, label: columns})
    return wide.row_per_cell(rows, {"annotator": columns}, {label: columns})


def _people(top: pd.DataFrame, reading: Reading) -> list[str]:
    if reading.annotator:
        return as_columns(find_column(top, reading.annotator))
    return usual("annotator", top)


def _are_annotations(top: pd.DataFrame, reading: Reading) -> bool:
    """Whether the rows are annotations already, since an item's rows often differ in label."""
    keys = {"id", *USUAL_NAMES["item"], *USUAL_NAMES["text"]}
    keys |= set(map(column_key, [*as_columns(reading.item), *reading.texts]))
    about = [name for name in top if column_key(name) in keys]
    labels = [name for name in usual("label", top) if name not in about]
    if not (about and labels):
        return False
    cells = top[[*about, labels[0]]].apply(per_value)
    return bool((cells.groupby(about)[labels[0]].nunique() > 1).mean() > OFTEN)


def _label_name(rows: pd.DataFrame, votes: Votes) -> str:
    if len(votes.columns) == 1:
        return votes.columns[0]
    return free_name(rows, VOTE, "each_") if find_column(rows, VOTE) else VOTE
