"""From exports to one row per annotation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.data.labels import Classes
from pairflow.formats.cells import column_key, per_value, plain_text, value_key
from pairflow.formats.limits import MAX_ROWS, require_within
from pairflow.formats.read import Table, name_of, read_table, stack
from pairflow.reading import columns as guess
from pairflow.reading import given_split
from pairflow.reading.classes import NO_LABEL, classes_of
from pairflow.reading.given_split import SplitOrigin
from pairflow.reading.joins import ids_of, join, key_column
from pairflow.reading.platforms import long_tables
from pairflow.reading.rejected import accepted
from pairflow.settings.options import Reading

ROUNDED_ID = r"-?\d(?:[.,]\d+)?[eE]\+\d+"
NO_IDS = "No column of item ids"


@dataclass(frozen=True)
class Annotations:
    rows: pd.DataFrame  # as they were given, with the joined tables' columns
    tidy: pd.DataFrame  # the same rows, as the categories `item, annotator, label, text`
    columns: dict[str, str | None]  # which column of `rows` each of those came from
    # If set, `tidy` also has `given_split`. Under the name `split`, adjusting would go by it.
    split_origin: SplitOrigin | None = None

    def where(self, keep: pd.Series) -> Self:
        if keep.all():
            return self
        rows, tidy = (table[keep].reset_index(drop=True) for table in (self.rows, self.tidy))
        return replace(self, rows=rows, tidy=tidy)


def read_annotations(
    sources: Sequence[Table],
    reading: Reading,
    notes: Notes,
    annotators: Table | None = None,
    items: Table | None = None,
    split: SplitOrigin | None = None,
) -> Annotations:
    """With `split`, each row's given split is read too. `ANY_SPLIT` looks for one."""
    if not sources:
        raise InputError("There are no annotations. Give a DataFrame, or the paths of files.")
    paths = [Path(source).resolve() for source in sources if isinstance(source, Path | str)]
    if len(set(paths)) < len(paths):
        raise InputError("A file is named twice, and would count twice. Name each once.")
    known = guess.known_names(reading)
    tables = [read_table(source, known, notes) for source in sources]
    joined = {
        role: (read_table(source, known, notes), name_of(source))
        for role, source in [("annotator", annotators), ("item", items)]
        if source is not None
    }
    origin = ", ".join(map(name_of, sources))
    try:
        tables, reading = long_tables(tables, reading, notes)
        rows, columns = _lay_out(stack(tables), joined, reading, notes)
        for name in filter(None, columns.values()):
            if len({guess.find_column(table, name) is None for table in tables}) > 1:
                raise InputError(f"Only some of the files have the column {name!r}. Add it to all.")
        file_numbers = _file_numbers([len(table) for table in tables], rows)
        del tables
        people = joined["annotator"][0] if "annotator" in joined else None
        if not (keep := accepted(rows, columns, people, reading, notes)).all():
            rows = rows[keep].reset_index(drop=True)
            file_numbers = file_numbers[keep].reset_index(drop=True)
        annotations = _tidied(rows, columns, reading, notes)
        if split:
            annotations = _with_split(annotations, split, sources, file_numbers, notes)
        if split and split.is_known and reading.item is None:
            annotations = _with_plain_ids(annotations, notes)
        annotations = _labelled(annotations, notes)
        if found := annotations.split_origin:
            tidy = given_split.with_distinct_ids(annotations.tidy, found, "item" in joined, notes)
            annotations = replace(annotations, tidy=tidy)
        _check_texts(annotations, notes)
        return _settle_repeats(annotations, reading, notes)
    except InputError as error:
        raise InputError(f"In {origin}: {error}") from None


def _file_numbers(file_sizes: list[int], rows: pd.DataFrame) -> pd.Series:
    # Each row of a wide file has become one per annotator.
    lengths = np.array(file_sizes) * (len(rows) // sum(file_sizes))
    return pd.Series(np.repeat(np.arange(len(file_sizes)), lengths), rows.index)


def _lay_out(
    rows: pd.DataFrame, joined: dict[str, tuple[pd.DataFrame, str]], reading: Reading, notes: Notes
) -> tuple[pd.DataFrame, dict[str, str | None]]:
    """The rows in long form with the other tables joined, and the column of each role."""
    if "lewidi_split" in rows and rows.groupby("item")["lewidi_split"].nunique().max() > 1:
        notes.remarks.append("Item ids restart in each file, so each now begins with its split.")
        rows["item"] = rows["lewidi_split"] + "-" + rows["item"]
    annotator = guess.column_for("annotator", rows, reading, notes)
    if annotator is None and "annotator" in joined:
        rows, annotator = _from_wide(rows, joined["annotator"][0], notes), "annotator"
    item = guess.column_for("item", rows, reading, notes)
    if "item" in joined:
        item = item or guess.require_column(rows, "id", "--item")
        rows = join(rows, item, joined["item"][0], "item", joined["item"][1], notes)
    text = guess.column_for("text", rows, reading, notes)
    item = item or guess.item_without_a_usual_name(rows, text, notes)
    label = guess.column_for("label", rows, reading, notes)
    label = label or guess.label_without_a_usual_name(
        rows, [*filter(None, [item, annotator])], notes
    )
    if annotator and "annotator" in joined:
        table, origin = joined["annotator"]
        rows = join(rows, annotator, table, "annotator", origin, notes)
    return rows, {"item": item, "annotator": annotator, "label": label, "text": text}


def _from_wide(rows: pd.DataFrame, annotators: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """Reshape a column per annotator into a row per annotation.

    A column is an annotator's if the annotators' table names it, or if its name and its labels
    are like those of such a column.
    """
    if (key := key_column(annotators, "annotator", "annotator", rows.columns)) is None:
        raise InputError(
            f"Name the column of annotator ids with --annotator. There are {some(rows, 60)}."
        )
    values = {
        name: set(per_value(rows[name], value_key).cat.categories) - NO_LABEL for name in rows
    }
    listed = set(ids_of(annotators[key])) & set(rows)
    labels = set().union(*(values[name] for name in listed))
    roles = guess.known_names(Reading())
    alike = [
        name
        for name in rows
        if name not in listed and values[name] <= labels and column_key(name) not in roles
    ]
    stems = {name.rstrip("0123456789") for name in listed}
    people = [name for name in rows if name in listed]
    people += [name for name in alike if name.rstrip("0123456789") in stems]
    notes.remarks.append(f"Read a column per annotator, {len(people)} in all: {some(people)}.")
    if unsure := [name for name in alike if name not in people]:
        notes.remarks.append(f"Not read as annotators: {some(unsure)}.")
        notes.warnings.append(
            f"{len(unsure)} columns hold labels but were not read as annotators. "
            "If they are, list them in the annotators' table."
        )
    require_within(len(rows) * len(people), MAX_ROWS, "cells of labels")
    rows = rows.assign(**{name: per_value(rows[name]).astype("str") for name in people})
    rows = rows.rename(columns=lambda name: f"input_{name}" if name.lower() == "label" else name)
    others = [name for name in rows if name not in people]
    long = rows.melt(others, people, "annotator", "label", ignore_index=False)
    return long.sort_index(kind="stable").reset_index(drop=True)


def _tidied(
    rows: pd.DataFrame, columns: dict[str, str | None], reading: Reading, notes: Notes
) -> Annotations:
    def text_of(name: str | None) -> pd.Series:
        column = rows[name] if name else pd.Series("", rows.index)
        return per_value(column, plain_text)

    tidy = pd.DataFrame({"text": text_of(columns["text"])})
    tidy["item"] = (
        tidy["text"] if columns["item"] == columns["text"] else ids_of(rows[columns["item"]])
    )
    tidy["label"] = classes_of(rows[columns["label"]], reading, notes)
    if columns["annotator"]:
        tidy["annotator"] = ids_of(rows[columns["annotator"]])
    else:
        notes.warnings.append("No column of annotator ids: each row counts as another annotator.")
        tidy["annotator"] = pd.Categorical(np.arange(len(rows)).astype(str))
    return Annotations(rows, tidy, columns)


def _with_split(
    annotations: Annotations,
    wanted: SplitOrigin,
    sources: Sequence[Table],
    file_numbers: pd.Series,
    notes: Notes,
) -> Annotations:
    rows, origin = annotations.rows, wanted
    if wanted.column:
        origin = SplitOrigin(given_split.column_named(rows, wanted.column, "split.column"))
    elif not wanted.files:
        noticed = given_split.notice_split(rows, sources, annotations.columns.values(), notes)
        if noticed is None:
            return annotations
        origin = noticed
    splits = given_split.splits_of_rows(origin, rows, file_numbers)
    if origin.column:
        given_split.warn_if_names_disagree(splits, sources, file_numbers, notes)
    tidy = annotations.tidy.assign(given_split=splits)
    return replace(annotations, tidy=tidy, split_origin=origin)


def _with_plain_ids(annotations: Annotations, notes: Notes) -> Annotations:
    """A column `id` that restarts in each split was passed over, since an id had several texts."""
    rows, tidy, text = annotations.rows, annotations.tidy, annotations.columns["text"]
    plain = guess.find_column(rows, "id")
    if (
        plain is None
        or annotations.columns["item"] != text
        or plain in annotations.columns.values()
    ):
        return annotations
    ids = ids_of(rows[plain])
    within = rows.assign(**{plain: given_split.prefixed(ids, tidy["given_split"])})
    if guess.item_without_a_usual_name(within, text, Notes()) != plain:
        return annotations
    notes.remarks[:] = [line for line in notes.remarks if not line.startswith(NO_IDS)]
    columns = annotations.columns | {"item": guess.guessed("item", plain, notes)}
    return replace(annotations, tidy=tidy.assign(item=ids), columns=columns)


def _labelled(annotations: Annotations, notes: Notes) -> Annotations:
    labels = annotations.tidy["label"]
    if blank := labels.isna().sum():
        notes.remarks.append(f"Left out {blank:,} of {len(labels):,} rows, which have no label.")
    annotations = annotations.where(labels.notna())
    _check_ids(annotations)
    return annotations


def _check_ids(annotations: Annotations) -> None:
    for role in ("item", "annotator"):
        ids, column = annotations.tidy[role], annotations.columns[role]
        if blank := (ids == "").sum():
            raise InputError(f"{blank:,} labelled rows have no {role} in {column!r}. Fill them in.")
        if (rounded := ids.cat.categories[ids.cat.categories.str.fullmatch(ROUNDED_ID)]).size:
            raise InputError(
                f"Ids in {column!r}, such as {rounded[0]!r}, were rounded as numbers, so that "
                "different ones may have become one. Export them again as text."
            )


def _check_texts(annotations: Annotations, notes: Notes) -> None:
    if (column := annotations.columns["text"]) is None:
        return
    items = annotations.tidy[["item", "text"]].drop_duplicates()
    if (twice := items["item"][items["item"].duplicated()]).size:
        raise InputError(
            f"Item {twice.iloc[0]!r} has more than one text in {column!r}. "
            "Give each text an id of its own, or check --item."
        )
    if empty := (items["text"] == "").sum():
        notes.warnings.append(f"{empty:,} of the {len(items):,} items have an empty text.")


def _settle_repeats(annotations: Annotations, reading: Reading, notes: Notes) -> Annotations:
    repeated = annotations.tidy.duplicated(["item", "annotator"])
    if not repeated.any():
        return annotations
    fact = f"{repeated.sum():,} rows repeat an annotator's earlier annotation of the same item"
    if reading.duplicates == "error":
        item = annotations.tidy["item"][repeated].iloc[0]
        raise InputError(f"{fact}, such as {item[:60]!r}. Choose --duplicates keep or first.")
    if reading.duplicates == "keep":
        notes.warnings.append(f"{fact}. They were kept; --duplicates first drops them.")
        return annotations
    notes.remarks.append(f"{fact}. They were left out.")
    return annotations.where(~repeated)


def require_trainable(annotations: Annotations, needs_two_classes: bool = False) -> None:
    labels, column = annotations.tidy["label"], annotations.columns["label"]
    if labels.nunique() < 2:
        raise InputError(f"Every label in {column!r} is the same. Check --label and --positive.")
    if needs_two_classes and not Classes.of(labels).binary:
        raise InputError(
            f"A simulation, and a subset by `p`, need a positive and a negative class. {column!r} "
            f"holds {some(labels.cat.categories, 10)}. List the positive ones with --positive."
        )
    if (annotations.tidy["text"] == "").all():
        raise InputError("There are no texts to train on. Name them with --text, or join --items.")
