"""From exports to one row per annotation."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from unicodedata import normalize

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.places import errors_headed
from pairflow.base.prose import counted, some
from pairflow.data.labels import Classes
from pairflow.inputs import platforms
from pairflow.inputs.annotations import given_split
from pairflow.inputs.annotations.asked_once import with_survey_answers
from pairflow.inputs.annotations.classes import LISTS_OF_LABELS, NO_LABEL, classes_of
from pairflow.inputs.annotations.columns import PAIR, Roles, columns_of, known_names
from pairflow.inputs.annotations.joins import ids_of, join
from pairflow.inputs.annotations.label_checks import check_label
from pairflow.inputs.annotations.layout import lay_out
from pairflow.inputs.annotations.missed_ids import refuse_missed_ids
from pairflow.inputs.annotations.preferences import comparisons, needs_a_label
from pairflow.inputs.annotations.rejected import accepted
from pairflow.inputs.annotations.systems import tidy_systems
from pairflow.inputs.annotations.texts import joined_texts, one_text_each
from pairflow.inputs.annotations.votes import check_unread_columns
from pairflow.inputs.tables.cells import per_value, value_key
from pairflow.inputs.tables.read import Table, name_of, read_table
from pairflow.settings.reading import Reading, ReadingOfSystems, SplitOrigin

ROUNDED_ID = r"-?\d(?:[.,]\d+)?[eE]\+\d+"
NO_ID = ["NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A", "#REF!", "#VALUE!", "#DIV/0!"]
UNFILLED = ("{{", "${")  # an unfilled placeholder in a survey link, as `{{%PROLIFIC_PID%}}`


@dataclass(frozen=True)
class Annotations:
    """Annotations while they are being read. Code outside `inputs` gets a `Crowd` instead."""

    rows: pd.DataFrame  # as they were given, with the joined tables' columns
    tidy: pd.DataFrame  # the same rows, as the categories `item, annotator, label, written, text`
    columns: Roles  # which column of `rows` each of those came from
    # If set, `tidy` also has a column `given_split`. It is not called `split`, because adjusting
    # would then weigh each split separately.
    split_origin: SplitOrigin | None = None
    personal: Sequence[str] = ()  # the columns of `rows` that came from the table of annotators

    @property
    def are_preferences(self) -> bool:
        return self.columns["label"] is None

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
        raise InputError("A file is named twice, so its rows would count twice. Name each once.")
    known = known_names(reading)
    tables = [read_table(source, known, notes, platforms.OF_ANNOTATIONS) for source in sources]
    joined = {
        role: (read_table(source, known, notes, platforms.OF_OTHER_TABLES), name_of(source))
        for role, source in [("annotator", annotators), ("item", items)]
        if source is not None
    }
    origin = ", ".join(map(name_of, sources))
    with errors_headed(f"In {origin}"):
        rows, columns, file_numbers, reading, of_items = lay_out(
            tables, sources, joined, reading, split, notes
        )
        del tables
        people, their_file = joined.get("annotator", (None, ""))
        keep, people = accepted(rows, columns, of_items, people, reading, notes)
        keep = _less_the_nameless(keep, rows, columns, notes)
        if not keep.all():
            rows = rows[keep].reset_index(drop=True)
            file_numbers = file_numbers[keep].reset_index(drop=True)
        own = rows.columns
        if people is not None and (person := columns["annotator"]):
            rows = join(rows, person, people, "annotator", their_file, notes)
        personal = [name for name in rows if name not in own]
        annotations = replace(_tidied(rows, columns, reading, notes), personal=personal)
        if split:
            annotations = _with_split(annotations, split, sources, file_numbers, notes)
        annotations = _labelled(annotations, notes)
        if found := annotations.split_origin:
            tidy = given_split.with_distinct_ids(annotations.tidy, found, "item" in joined, notes)
            annotations = replace(annotations, tidy=tidy)
        annotations = _checked(annotations, reading.label is None, notes)
        return _settle_repeats(annotations, reading, notes)


def _less_the_nameless(
    keep: pd.Series, rows: pd.DataFrame, columns: Roles, notes: Notes
) -> pd.Series:
    """Leave out labelled rows that have no annotator.

    This runs before the classes are found, or the sum in a row of totals would become a class.
    """
    if not (person := columns["annotator"]) or not (blank := per_value(rows[person]) == "").any():
        return keep
    answers = [name for role in ("label", *PAIR) for name in columns_of(role, columns)]
    lacks = [per_value(rows[name], value_key).isin(NO_LABEL) for name in answers]
    labelled = keep & ~pd.concat(lacks, axis=1).all(axis=1)
    # If half or more are blank, the ids may be in merged cells. Keep the rows, so that the file is
    # refused later.
    if not 0 < (nameless := blank & labelled).sum() < labelled.sum() / 2:
        return keep
    notes.warnings.append(
        f"Left out {nameless.sum():,} of {labelled.sum():,} annotations, which have no annotator "
        f"in {person!r}. To keep them, fill in their ids, or name another column with --annotator."
    )
    return keep & ~nameless


def _tidied(rows: pd.DataFrame, columns: Roles, reading: Reading, notes: Notes) -> Annotations:
    if isinstance(reading, ReadingOfSystems):
        tidy = tidy_systems(rows, columns, reading, notes)
    elif columns["label"] is None:
        for flag in (flag for flag in LISTS_OF_LABELS if getattr(reading, flag)):
            raise needs_a_label(f"--{flag}")
        tidy = comparisons(rows, columns, notes)
    else:
        tidy = pd.DataFrame({"text": joined_texts(rows, columns_of("text", columns))})
        tidy["item"] = (
            tidy["text"] if columns["item"] == columns["text"] else ids_of(rows[columns["item"]])
        )
        written = [per_value(rows[name]).rename(name) for name in columns_of("label", columns)]
        tidy["written"], tidy["label"] = written[0], _labels(written, reading, notes)
    if columns["annotator"]:
        tidy["annotator"] = ids_of(rows[columns["annotator"]])
    else:
        if not reading.annotator:
            refuse_missed_ids(rows, tidy["item"], columns)
        notes.warnings.append(
            "No column of annotator ids was read, so each row counts as a different person. If "
            "people labelled several items, the intervals may be too narrow."
        )
        tidy["annotator"] = pd.Categorical(np.arange(len(rows)).astype(str))
    if not (reading.annotator or "system" in columns):
        check_unread_columns(rows, columns, tidy["item"], notes)
    return Annotations(rows, tidy, columns)


def _labels(written: list[pd.Series], reading: Reading, notes: Notes) -> pd.Series:
    """The classes of the first label column. A row that has only the other labels gets `""`."""
    each = {labels.name: classes_of(labels, reading, notes) for labels in written}
    first, *others = each.values()
    if not others:
        return first
    has_any = pd.DataFrame(each).notna().any(axis=1)
    for name, labels in each.items():
        if blank := (has_any & labels.isna()).sum():
            notes.warnings.append(
                f"{blank:,} rows have no {name!r}, and were kept for their other labels. So the "
                "rows that have it may not match the population's shares. To match them, give "
                f"--label {shlex.quote(name)} alone."
            )
    return first.cat.add_categories("").mask(has_any & first.isna(), "")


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


def _labelled(annotations: Annotations, notes: Notes) -> Annotations:
    labels = annotations.tidy["label"]
    if blank := labels.isna().sum():
        notes.remarks.append(f"Left out {blank:,} of {len(labels):,} rows, which have no label.")
        people = annotations.tidy["annotator"]
        rows = with_survey_answers(annotations.rows, people, labels.notna(), notes)
        annotations = replace(annotations, rows=rows)
    annotations = annotations.where(labels.notna())
    _check_ids(annotations, notes)
    return annotations


def _check_ids(annotations: Annotations, notes: Notes) -> None:
    for role in ("item", "annotator"):
        ids, column = annotations.tidy[role], annotations.columns[role]
        if role == "item" and "prompt" in annotations.tidy:  # `rank` makes its items from those
            ids = annotations.tidy["prompt"]
        if blank := (ids == "").sum():
            raise InputError(
                f"{blank:,} labelled rows have no {role} in {column!r}. Fill them in, or name "
                f"another column with --{role}."
            )
        if (rounded := ids.cat.categories[ids.cat.categories.str.fullmatch(ROUNDED_ID)]).size:
            raise InputError(
                f"Ids in {column!r}, such as {rounded[0]!r}, were rounded as numbers, so different "
                "ids may have merged. Export them again as text."
            )
        if column != annotations.columns["text"] and (count := _with_odd_ids(ids)):
            notes.warnings.append(
                f"In {counted(count, 'row')}, the id in {column!r} looks like a missing value, or "
                "like another id typed in different characters (such as full-width digits). Each "
                f"such id counts as a separate {role}. Correct those cells."
            )


def _with_odd_ids(rows: pd.Series) -> int:
    ids = rows.cat.categories
    usual = {text: normalize("NFKC", text) for text in ids[~ids.str.isascii()]}
    odd = [text for text, to in usual.items() if text != to and to in ids]
    odd += list(ids[ids.isin(NO_ID) | ids.str.startswith(UNFILLED)])
    return int(rows.isin(odd).sum()) if odd else 0


def _checked(annotations: Annotations, is_guess: bool, notes: Notes) -> Annotations:
    rows, tidy, columns = annotations.rows, annotations.tidy, annotations.columns
    if annotations.are_preferences:
        return annotations
    if texts := columns_of("text", columns):
        tidy = one_text_each(tidy, rows, texts, notes)
    for name in columns_of("label", columns):
        check_label(rows, tidy, columns, name, is_guess, notes)
    return replace(annotations, tidy=tidy)


def _settle_repeats(annotations: Annotations, reading: Reading, notes: Notes) -> Annotations:
    keys = annotations.tidy.filter(["item", "annotator", "system"])  # a swapped pair is no repeat
    # One row per label column is not a repeat.
    if len(names := columns_of("label", annotations.columns)) > 1:
        blanks = (per_value(annotations.rows[name], value_key).isin(NO_LABEL) for name in names)
        keys = keys.assign(**{f"lacks {number}": blank for number, blank in enumerate(blanks)})
    repeated = keys.duplicated()
    if not repeated.any():
        return annotations
    fact = f"{repeated.sum():,} rows repeat an annotator's earlier annotation of the same item"
    if reading.duplicates == "error":
        item = annotations.tidy["item"][repeated].iloc[0]
        raise InputError(
            f"{fact}, such as {item[:60]!r}. Give --duplicates keep to use them all, or "
            "--duplicates first to use only the first."
        )
    if reading.duplicates == "keep":
        notes.warnings.append(f"{fact}. They were kept. To drop them, give --duplicates first.")
        return annotations
    notes.remarks.append(f"{fact}. They were left out.")
    return annotations.where(~repeated)


def require_labels(annotations: Annotations, what: str) -> None:
    if annotations.are_preferences:
        raise needs_a_label(what)


def warn_of_one_class(annotations: Annotations, notes: Notes) -> None:
    """For the commands that still work when there is only one class."""
    for name in columns_of("label", annotations.columns):
        labels = annotations.tidy["label"]
        if name != annotations.columns["label"]:
            labels = per_value(annotations.rows[name], value_key)
        if len(set(labels.unique()) - NO_LABEL) < 2 and labels.size > 1:
            notes.warnings.append(
                f"Every label in {name!r} is the same. Check --label and --positive."
            )


def require_trainable(annotations: Annotations, needs_two_classes: bool = False) -> None:
    require_labels(annotations, "a study")
    labels, column = annotations.tidy["label"], annotations.columns["label"]
    if labels.nunique() < 2:
        raise InputError(f"Every label in {column!r} is the same. Check --label and --positive.")
    if needs_two_classes and not Classes.of(labels).binary:
        raise InputError(
            "A simulation or a subset by `p` needs a positive and a negative class, but "
            f"{column!r} holds {some(labels.cat.categories, 10)}. List the positive labels with "
            "--positive."
        )
    if (annotations.tidy["text"] == "").all():
        raise InputError(
            "There are no texts to train on. Name their column with --text, or give a table that "
            f"has them as --items. The columns are {some(annotations.rows, 60)}."
        )
