"""Combine the tables into one with a row per annotation, and find the column of each role."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations import columns as guess
from pairflow.inputs.annotations import systems, votes, wide
from pairflow.inputs.annotations.classes import MAX_CLASSES
from pairflow.inputs.annotations.columns import PAIR, Roles, numbered
from pairflow.inputs.annotations.given_split import known_splits
from pairflow.inputs.annotations.joins import join
from pairflow.inputs.annotations.missed_ids import NO_IDS
from pairflow.inputs.annotations.own_files import (
    item_across_files,
    named_after_files,
    refuse_unnamed_people,
)
from pairflow.inputs.annotations.preferences import PROMPTS, columns_under, holds_preferences
from pairflow.inputs.annotations.side_by_side import advice_on_pairs
from pairflow.inputs.platforms import long_tables
from pairflow.inputs.platforms.item_columns import with_respondents
from pairflow.inputs.tables.cells import per_value
from pairflow.inputs.tables.read import Table, stack
from pairflow.settings.reading import Reading, ReadingOfSystems, SplitOrigin

Joined = dict[str, tuple[pd.DataFrame, str]]  # by role, a table to join and its name


class Layout(NamedTuple):
    rows: pd.DataFrame
    roles: Roles
    file_numbers: pd.Series  # for each row, the file that it came from
    reading: Reading  # updated with the columns that the layout revealed
    of_items: list[str]  # the columns that came from the table of items


def lay_out(
    tables: list[pd.DataFrame],
    sources: Sequence[Table],
    joined: Joined,
    reading: Reading,
    split: SplitOrigin | None,
    notes: Notes,
) -> Layout:
    """The table of annotators is not joined here, but later, after rejected work is left out."""
    people = joined["annotator"][0] if "annotator" in joined else None
    given = reading
    if given.annotator_from and given.annotator:
        raise InputError("--annotator and --annotator-from both say who annotated. Use only one.")
    names = [name for table in tables for name in table]
    wide.require_matches(reading.annotator_columns, names, "--annotator-columns")
    wide.require_matches(reading.item_columns, names, "--item-columns")
    if reading.item_columns and people is None and not given.annotator_from:
        tables, reading = with_respondents(tables, reading, notes)
    tables, reading = long_tables(tables, reading, notes, None if given.annotator_from else people)
    if given.annotator_from:
        tables = named_after_files(tables, sources, people, notes)
        reading = reading.model_copy(update={"annotator": "annotator"})
    rows = stack(tables)
    if isinstance(reading, ReadingOfSystems):
        reading = systems.with_guesses(rows, reading, notes)
    if reading.annotator_columns:
        rows, reading = votes.from_named_columns(rows, reading, notes)
    else:
        rows, reading = votes.from_plain_votes(rows, reading, people is not None, notes)
    has_no_ids = reading.annotator == NO_IDS and not guess.find_column(rows, NO_IDS)
    annotator = None if has_no_ids else guess.column_for("annotator", rows, reading, notes)
    if annotator is None and people is not None:
        rows, annotator = votes.from_listed_columns(rows, people, notes), "annotator"
    file_numbers = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    if not rows.index.equals(pd.RangeIndex(len(file_numbers))):
        file_numbers, rows = file_numbers[rows.index], rows.reset_index(drop=True)
    files = pd.Series(file_numbers, copy=False)

    has_no_prompts = isinstance(reading, ReadingOfSystems) and reading.item == NO_IDS
    item = None if has_no_prompts else guess.column_for("item", rows, reading, notes)
    own = set(rows)
    if "item" in joined:
        if not (item := item or guess.find_column(rows, "id")):
            raise guess.no_column("Name the column of item ids with --item.", rows)
        rows = join(rows, item, joined["item"][0], "item", joined["item"][1], notes)
    roles = {"item": item, "annotator": annotator}
    if isinstance(reading, ReadingOfSystems):
        roles |= systems.roles_of_systems(rows, reading, notes)
    elif holds_preferences(rows) and not _has_labels(rows, roles, reading):
        roles |= _roles_of_preferences(rows, reading, notes)
    else:
        splits = None if item else known_splits(split, rows, files)
        roles["item"], texts = _item_and_texts(rows, roles, splits, reading, notes)
        roles |= numbered("label", _label_columns(rows, roles, reading, notes))
        roles |= numbered("text", texts)
    for name in filter(None, roles.values()):
        if len({guess.find_column(table, name) is None for table in tables}) > 1:
            raise InputError(
                f"Only some of the files have the column {name!r}. Add it to the others. If one "
                "file is a table of people or of texts, give it as --annotators or --items "
                "instead."
            )
    if len(tables) > 1 and not has_no_ids:
        refuse_unnamed_people(rows, roles, files, sources)
        if "item" not in joined:
            roles["item"] = item_across_files(rows, roles, files, bool(given.item), notes)
    return Layout(rows, roles, files, reading, [name for name in rows if name not in own])


def _item_and_texts(
    rows: pd.DataFrame, ids: Roles, splits: pd.Series | None, reading: Reading, notes: Notes
) -> tuple[str, list[str]]:
    """The item column and the text columns.

    If the items have ids, an ambiguous text column is no error here: not every command needs texts.
    """

    def item_by(texts: list[str]) -> str:
        return ids["item"] or guess.item_without_a_usual_name(
            rows, ids["annotator"], texts, splits, notes
        )

    rivals = [] if reading.texts else guess.could_hold("text", rows, reading)
    if len(rivals) > 1 and (item := item_by(rivals)) not in rivals:
        notes.remarks.append(
            f"Read no texts, since they could be in any of {some(rivals)}. Choose with --text."
        )
        return item, []
    texts = guess.text_columns(rows, reading, notes)
    return item_by(texts), texts


def _label_columns(rows: pd.DataFrame, ids: Roles, reading: Reading, notes: Notes) -> list[str]:
    label = guess.column_for("label", rows, reading, notes)
    if not label and (advice := advice_on_pairs(rows)):
        raise InputError(f"{advice} Otherwise, name the column of labels with --label.")
    label = label or guess.label_without_a_usual_name(rows, [*filter(None, ids.values())], notes)
    others = [guess.require_column(rows, name, "--label") for name in guess.other_labels(reading)]
    return [label, *others]


def _has_labels(rows: pd.DataFrame, ids: Roles, reading: Reading) -> bool:
    """Whether a table with `chosen` and `rejected` also has ordinary items and labels."""
    if reading.label:
        return True
    with suppress(InputError):  # preferences need no label or text, so ambiguity is no error
        label = guess.column_for("label", rows, reading, Notes())
        if not label and (item := ids["item"]) and _shows_one_pair(rows, item):
            label = guess.label_without_a_usual_name(rows, [*filter(None, ids.values())], Notes())
        if label and (ids["item"] or guess.text_columns(rows, reading, Notes())):
            return bool(1 < per_value(rows[label]).nunique() <= MAX_CLASSES)
    return False


def _shows_one_pair(rows: pd.DataFrame, item: str) -> bool:
    """Whether `chosen` never varies within an item. If so, it is not an annotator's choice."""
    top = rows.head(guess.ROWS_LOOKED_AT)[[item, *columns_under(rows, {"chosen"})]]
    return bool(top.apply(per_value).drop_duplicates()[item].is_unique)


def _roles_of_preferences(rows: pd.DataFrame, reading: Reading, notes: Notes) -> Roles:
    named = guess.text_columns(rows, reading, notes) if reading.texts else []
    roles = {"label": None} | numbered("text", named or columns_under(rows, PROMPTS))
    for side in PAIR:
        roles |= numbered(side, columns_under(rows, {side}))
    notes.remarks.append(f"Read preferences from {some(filter(None, roles.values()))}.")
    return roles
