"""Leave out, and count, work that a platform marks as rejected or withdrawn."""

import re
from dataclasses import replace

import pandas as pd

from pairflow.base.notes import Notes
from pairflow.inputs.annotations.columns import Roles, find_column
from pairflow.inputs.annotations.joins import ids_of, matched_ids
from pairflow.inputs.annotations.label_checks import varies_within
from pairflow.inputs.platforms import MARKS
from pairflow.inputs.platforms.marks import (
    OF_A_REVIEW,
    STATUS,
    STATUS_WORDS,
    WITHDRAWN,
    Marked,
    any_of,
    kept_rows,
    marked_rows,
    matching,
)
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.settings.reading import Reading


def accepted(
    rows: pd.DataFrame,
    columns: Roles,
    of_items: list[str],
    annotators: pd.DataFrame | None,
    reading: Reading,
    notes: Notes,
) -> tuple[pd.Series, pd.DataFrame | None]:
    """A mask of the `rows` to keep, and the part of `annotators` that is still to be joined.

    The columns in `of_items` describe the items, so they are not searched for marks.
    """
    unclear = []

    def is_about_work(name: str) -> bool:
        """A status that is fixed for each item, such as a loan's, describes the item instead."""
        if name in columns.values():
            return False
        by_item, by_person = (_is_steady(rows, name, columns[r]) for r in ("item", "annotator"))
        is_review = re.fullmatch(OF_A_REVIEW, column_key(name))
        if is_review and not by_item and _repeats(rows, columns["item"]):
            return True  # a verdict on each annotation
        if by_item == by_person:
            unclear.append(name)
        return by_person and not by_item

    found = [
        marked
        for marked in marked_rows(rows.drop(columns=of_items), MARKS, is_about_work)
        if not _is_a_label(marked, rows, columns, reading)
    ]
    if annotators is not None and (person := columns["annotator"]):
        annotators, of_people = _settled(annotators, rows[person])
        annotators = _without_spent_statuses(annotators, rows)
        found += of_people
    keep = kept_rows(found, rows.index, reading, notes)
    for name in [] if reading.keep_rejected else dict.fromkeys(unclear):
        if count := (matching(rows[name], WITHDRAWN) & keep).sum():
            notes.warnings.append(
                f"{count:,} rows are rejected or withdrawn according to the column {name!r}. They "
                "were kept, because that column may describe the items. If it describes the "
                "annotators' work, remove those rows."
            )
    return keep, annotators


def _settled(table: pd.DataFrame, people: pd.Series) -> tuple[pd.DataFrame, list[Marked]]:
    """Carry the marks in the table of annotators over to the annotations by `people`.

    Someone may be listed twice, for example after returning a study and then taking it. Their
    better row counts, and their rejected row is removed from the table that is returned.
    """
    if not (found := list(marked_rows(table, MARKS, lambda _: True))):
        return table, []
    ids = ids_of(people)
    if not (match := matched_ids(table, "annotator", str(people.name), ids.cat.categories)):
        return table, []
    rejected = any_of((marked for marked in found if marked.mark.rejects), table.index)
    marks = []
    for marked in found:
        cleared = match.ids[~(rejected if marked.mark.rejects else any_of(found, table.index))]
        marks.append(replace(marked, rows=ids.isin(set(match.ids[marked.rows]) - set(cleared))))
    return table[~(rejected & match.ids.isin(match.ids[~rejected]))], marks


def _without_spent_statuses(table: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Drop status columns whose names are also in `rows`. Their marks have been read already."""
    statuses = [name for name in table if re.fullmatch(STATUS, column_key(name))]
    statuses = [name for name in statuses if matching(table[name], f"{STATUS_WORDS}|").all()]
    return table.drop(columns=[name for name in statuses if find_column(rows, name)])


def _repeats(rows: pd.DataFrame, ids: str | None) -> bool:
    return ids is not None and not ids_of(rows[ids]).is_unique


def _is_steady(rows: pd.DataFrame, name: str, ids: str | None) -> bool:
    """Whether some ids have several rows, and the column `name` never varies within an id."""
    values = per_value(rows[name], value_key)
    return _repeats(rows, ids) and not varies_within(ids_of(rows[ids]), values)


def _is_a_label(marked: Marked, rows: pd.DataFrame, columns: Roles, reading: Reading) -> bool:
    if marked.mark.is_a_class and (label := columns["label"]):
        return marked.mark.is_a_class(rows[label], reading)
    return marked.column in columns.values()
