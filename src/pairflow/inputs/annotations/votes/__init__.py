"""A row per item that holds several annotators' votes, in numbered columns or in a list."""

import re

import pandas as pd

from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.columns import USUAL_NAMES, find_column, free_name, usual
from pairflow.inputs.annotations.votes.aggregates import aggregate_of, keys_of
from pairflow.inputs.annotations.votes.finding import (
    Votes,
    holds_votes_as_objects,
    in_columns,
    in_lists,
)
from pairflow.inputs.annotations.votes.lists import ROWS_LOOKED_AT, lists_in, with_a_list_per_key
from pairflow.inputs.annotations.votes.reshaping import exploded, melted
from pairflow.inputs.tables.cells import as_text, column_key, per_value, value_key
from pairflow.settings.reading import Reading
from pairflow.settings.validation import as_columns

OFTEN = 0.2  # of the items
FEWEST_UNNAMED_ROWS = 6  # on fewer, columns could match a label's majority by chance
AGGREGATE = re.compile("majority|gold|final|consensus|aggregat|mean|average|median")
SUMMARIES = {"total", "totals", "sum", "average"}


def with_a_row_per_vote(
    rows: pd.DataFrame, reading: Reading, needs_ids: bool, notes: Notes
) -> tuple[pd.DataFrame, Reading]:
    """Unchanged, unless the rows hold votes. Each new row has the index of the row it came from."""
    given, top = rows, rows.head(ROWS_LOOKED_AT)
    if any(lists_in(top[name]) is None for name in _people(top, reading)):
        return given, reading
    for name in [name for name in top if holds_votes_as_objects(top[name])]:
        rows = with_a_list_per_key(rows, name)
    top = rows.head(ROWS_LOOKED_AT)
    if not (people := _people(top, reading)) and reading.annotator:
        return given, reading
    aggregates = [
        name
        for name in top
        if column_key(name) in {*USUAL_NAMES["label"], column_key(reading.label)}
        or AGGREGATE.search(column_key(name))
    ]
    named = None
    if reading.label:  # `rude` also names the key of objects, `annotations.rude`
        keys = (name for name in top if name not in given and name.endswith(f".{reading.label}"))
        named = find_column(top, reading.label) or next(keys, reading.label)
    found = [*in_lists(top, aggregates, people, named)]
    found += [] if people else in_columns(top, aggregates)
    found = [votes for votes in found if votes.ids or not needs_ids]
    if named:
        key = column_key(named)
        wanted = [votes for votes in found if column_key(_label_name(rows, votes)) == key]
    else:
        wanted = [] if _are_annotations(top, reading) else found
    if len(wanted) != 1:
        if not needs_ids:
            _warn_of_unread(top, found, aggregates, reading, notes)
        return given, reading
    votes, label = wanted[0], _label_name(rows, wanted[0])
    beside = f", and not their aggregate {votes.aggregate!r}" if votes.aggregate else ""
    notes.remarks.append(f"Read the votes in {some(votes.columns)}{beside}, as a row for each.")
    if SUMMARIES & {value_key(as_text(cell)) for cell in rows.iloc[-1]}:
        notes.warnings.append("The last row may sum up the others. If so, remove it.")
    if len(votes.columns) == 1:
        rows, annotator = exploded(rows, votes), next(iter(votes.ids), None)
    else:
        rows, annotator = melted(rows, votes, label, notes), "annotator"
    return rows, reading.model_copy(update={"label": label, "annotator": annotator})


def _people(top: pd.DataFrame, reading: Reading) -> list[str]:
    if reading.annotator:
        return as_columns(find_column(top, reading.annotator))
    return usual("annotator", top)


def _are_annotations(top: pd.DataFrame, reading: Reading) -> bool:
    """Whether items often have rows with different labels, which then sum up no votes."""
    keys = {"id", *USUAL_NAMES["item"], *USUAL_NAMES["text"]}
    keys |= set(map(column_key, [*as_columns(reading.item), *reading.texts]))
    about = [name for name in top if column_key(name) in keys]
    labels = [
        name for name in top if column_key(name) in USUAL_NAMES["label"] and name not in about
    ]
    if not (about and labels):
        return False
    cells = top[[*about, labels[0]]].apply(per_value)
    return bool((cells.groupby(about)[labels[0]].nunique() > 1).mean() > OFTEN)


def _label_name(rows: pd.DataFrame, votes: Votes) -> str:
    if len(votes.columns) == 1:
        return votes.columns[0]
    return free_name(rows, "vote", "each_") if find_column(rows, "vote") else "vote"


def _warn_of_unread(
    top: pd.DataFrame, found: list[Votes], aggregates: list[str], reading: Reading, notes: Notes
) -> None:
    for votes in found:
        notes.warnings.append(
            f"The annotators' own votes seem to be in {some(votes.columns)}, which were not read. "
            f"To read them, give --label {_label_name(top, votes)}."
        )
    if found or len(top) < FEWEST_UNNAMED_ROWS:
        return
    values = {name: set(keys_of(list(per_value(top[name]).cat.categories))) for name in top}
    for label in aggregates:
        alike = [name for name in top if name != label and set() < values[name] <= values[label]]
        if len(alike) > 2 and aggregate_of(
            top[alike].map(as_text).to_numpy().tolist(), top, [label]
        ):
            notes.warnings.append(
                f"{label!r} looks like the majority of {some(alike)}, which were not read. If each "
                "is an annotator, list their names in a table for --annotators."
            )
