"""Leave out, and count, work that a platform marks as rejected or withdrawn."""

import re
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from pairflow.base.notes import Notes
from pairflow.inputs.annotations.columns import find_column
from pairflow.inputs.annotations.joins import ids_of, matched_ids
from pairflow.inputs.platforms import MARKS
from pairflow.inputs.platforms.marks import (
    OF_A_REVIEW,
    STATUS,
    STATUS_WORDS,
    WITHDRAWN,
    Marked,
    kept_rows,
    marked_rows,
    matching,
    rejected_rows,
)
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.settings.reading import Reading


def accepted(
    rows: pd.DataFrame,
    columns: dict[str, str | None],
    of_items: list[str],
    annotators: pd.DataFrame | None,
    reading: Reading,
    notes: Notes,
) -> pd.Series:
    """Which `rows` to keep. The columns `of_items` say nothing of anyone's work."""
    unclear = []

    def has_shared_items() -> bool:
        return bool(columns["item"]) and not ids_of(rows[columns["item"]]).is_unique

    def is_about_work(name: str) -> bool:
        """A status that goes with the item, as a loan's would, is part of what was rated."""
        if name in columns.values():
            return False
        by_item, by_person = (_is_steady(rows, name, columns[r]) for r in ("item", "annotator"))
        if re.fullmatch(OF_A_REVIEW, column_key(name)) and not by_item and has_shared_items():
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
        found += _of_annotators(annotators, rows[person])
    keep = kept_rows(found, rows.index, reading, notes)
    for name in [] if reading.keep_rejected else dict.fromkeys(unclear):
        if count := (matching(rows[name], WITHDRAWN) & keep).sum():
            notes.warnings.append(
                f"{count:,} rows are rejected or withdrawn by the column {name!r}, and were kept: "
                "it may not be about the work. If it is, remove them."
            )
    return keep


def still_to_join(table: pd.DataFrame, rows: pd.DataFrame, person: str) -> pd.DataFrame:
    """The table of annotators, less what its statuses have settled.

    Someone who returned the study and then took it counts by the latter row. A status that `rows`
    have a namesake of has done its work, and needs no place among them.
    """
    rejected = rejected_rows(table, MARKS, of_annotators=True)
    if rejected.any():
        wanted = ids_of(rows[person]).cat.categories
        if match := matched_ids(table, "annotator", person, wanted):
            table = table[~(rejected & match.ids.isin(match.ids[~rejected]))]
    statuses = [name for name in table if re.fullmatch(STATUS, column_key(name))]
    statuses = [name for name in statuses if matching(table[name], f"{STATUS_WORDS}|").all()]
    return table.drop(columns=[name for name in statuses if find_column(rows, name)])


def _is_steady(rows: pd.DataFrame, name: str, ids: str | None) -> bool:
    """Whether some ids have several rows, and those agree in the column `name`."""
    if ids is None:
        return False
    codes = per_value(rows[name], value_key).cat.codes
    values = codes.groupby(ids_of(rows[ids]).cat.codes).nunique()
    return len(values) < len(rows) and bool((values == 1).all())


def _is_a_label(
    marked: Marked, rows: pd.DataFrame, columns: dict[str, str | None], reading: Reading
) -> bool:
    if marked.mark.is_a_class and (label := columns["label"]):
        return marked.mark.is_a_class(rows[label], reading)
    return marked.column in columns.values()


def _of_annotators(table: pd.DataFrame, people: pd.Series) -> Iterator[Marked]:
    """An annotator who is listed twice counts by the better of the two rows."""
    if not (found := list(marked_rows(table, MARKS, lambda _: True))):
        return
    ids = ids_of(people)
    listed_ids = matched_ids(table, "annotator", str(people.name), ids.cat.categories)
    if listed_ids is None:
        return
    rejected = rejected_rows(table, MARKS, of_annotators=True)
    any_mark = pd.concat([marked.rows for marked in found], axis=1).any(axis=1)
    for marked in found:
        cleared = listed_ids.ids[~(rejected if marked.mark.rejects else any_mark)]
        yield replace(marked, rows=ids.isin(set(listed_ids.ids[marked.rows]) - set(cleared)))
