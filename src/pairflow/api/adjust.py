"""From an export and a population to a training set: `pairflow.adjust` and `pairflow adjust`."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from pairflow.api.arguments import as_sources, label_names
from pairflow.api.several_labels import side_by_side
from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.data.arrays import Codes, Vector
from pairflow.data.draws import per_annotation
from pairflow.data.examples import distributions
from pairflow.data.labels import Classes
from pairflow.inputs.annotations.classes import NUMBER
from pairflow.inputs.annotations.columns import find_column, free_name, require_column
from pairflow.inputs.annotations.given_split import ANY_SPLIT
from pairflow.inputs.annotations.joins import ids_of
from pairflow.inputs.annotations.reader import Annotations, require_labels, warn_of_one_class
from pairflow.inputs.annotations.split_checks import (
    describe_split,
    split_fault,
    warn_of_shared_texts,
)
from pairflow.inputs.annotations.split_names import NO_SPLIT
from pairflow.inputs.matching.characteristics import columns_of_variable
from pairflow.inputs.matching.export import Export, against, read_export
from pairflow.inputs.tables.cells import column_key
from pairflow.inputs.tables.json_cells import as_frame
from pairflow.inputs.tables.read import Table
from pairflow.settings.options import Adjustment, Method, Weighting, sort_options
from pairflow.settings.reading import Reading, ReadingOfLabels
from pairflow.settings.validation import as_columns
from pairflow.weighting.adjusting import adjust_pool
from pairflow.weighting.few_people import require_enough_people
from pairflow.weighting.labelling import label, with_class_columns


@dataclass(frozen=True)
class TrainingSet:
    """`rows`, each to appear `copies` times. Not repeated yet, to save memory."""

    rows: pd.DataFrame
    copies: Codes
    diagnostics: dict[str, Any]


def adjust(
    annotations: Table | Sequence[Table],
    population: Table,
    *,
    method: Method = "replicate",
    annotators: Table | None = None,
    items: Table | None = None,
    recode: Table | None = None,
    keep_column: str | Sequence[str] = (),
    **options: Any,
) -> pd.DataFrame:
    """Align `annotations` with `population`, and return the training set.

    Tables are DataFrames or paths; `population` may also be a name, such as "us-adults". The other
    options are the flags of `pairflow adjust`: item, annotator, label, text, positive, negative,
    order, missing_values, duplicates, on, missing, unmatched, basis, base_weight, trim, strength,
    rounding, scale, labels and ties. The result's `attrs["pairflow"]` holds the diagnostics.
    Of the columns of `annotators`, the result has those that are weighed on, and `keep_column`.
    `label` and `text` may be lists. Rows of `prompt, chosen, rejected` need no label.
    A split that the input has, in a column or by its files' names, is kept in the column `split`.
    Raises `pairflow.InputError` for a mistake in the input.
    """
    sources = as_sources(annotations)
    aligned = align(sources, population, method, annotators, items, recode, keep_column, **options)
    for warning in aligned.diagnostics["warnings"]:
        warnings.warn(warning, stacklevel=2)
    table = as_frame(aligned.rows).take(np.repeat(np.arange(len(aligned.rows)), aligned.copies))
    table = table.reset_index(drop=True)
    table.attrs = {"pairflow": aligned.diagnostics}
    return table


def align(
    sources: Sequence[Table],
    population: Table,
    method: Method = "replicate",
    annotators: Table | None = None,
    items: Table | None = None,
    recode: Table | None = None,
    keep_column: str | Sequence[str] = (),
    **options: Any,
) -> TrainingSet:
    first, *others = label_names(options)
    reading, weighting, how = sort_options(
        options | {"adjust": method, "label": first}, Reading, Weighting, Adjustment
    )
    tables = {"annotators": annotators, "items": items, "recode": recode}
    if keep_column and how.labels != "individual":
        raise InputError("--keep-column needs a row per annotation. Leave out --labels.")

    def aligned(reading: Reading) -> TrainingSet:
        notes = Notes()
        export = read_export(sources, population, reading, weighting, notes, ANY_SPLIT, **tables)
        if how.labels == "individual":
            export = _without_personal_columns(export, weighting, as_columns(keep_column), notes)
        return _training_set(export, sources, population, weighting, how, notes)

    if not others:
        return aligned(reading)
    if how.labels == "individual":
        return aligned(ReadingOfLabels(**dict(reading), other_labels=others))
    each = {name: aligned(reading.model_copy(update={"label": name})) for name in [first, *others]}
    rows, diagnostics = side_by_side(
        {name: (one.rows, one.diagnostics) for name, one in each.items()}
    )
    return TrainingSet(rows, np.ones(len(rows), np.int64), diagnostics)


def _without_personal_columns(
    export: Export, weighting: Weighting, asked: Sequence[str], notes: Notes
) -> Export:
    """A training set is passed around, and a table of annotators may hold names and addresses."""
    annotations, rows = export.annotations, export.annotations.rows
    kept = {require_column(rows, name, "--keep-column") for name in asked}
    if weighting.base_weight:
        kept.add(require_column(rows, weighting.base_weight, "--base-weight"))
    for variable in {name for margin in export.margins for name in margin.index.names}:
        kept.update(columns_of_variable(variable, rows, export.recodes.get(column_key(variable))))
    if left_out := [name for name in annotations.personal if name not in kept]:
        notes.remarks.append(
            f"The output leaves out the annotators' {some(left_out)}. --keep-column passes one on."
        )
    return replace(export, annotations=replace(annotations, rows=rows.drop(columns=left_out)))


def _training_set(
    export: Export,
    sources: Sequence[Table],
    population: Table,
    weighting: Weighting,
    how: Adjustment,
    notes: Notes,
) -> TrainingSet:
    annotations, pool = export.annotations, export.pool
    if how.labels != "individual":
        require_labels(annotations, f"--labels {how.labels}")
    warn_of_one_class(annotations, notes)
    tidy = annotations.tidy
    with against(population):
        adjusted = adjust_pool(tidy, pool, _draws(annotations), weighting, how, notes)
        require_enough_people(pool, adjusted.mass)
    copies = adjusted.copies
    if dropped := np.count_nonzero(copies == 0):
        lost = tidy["item"].nunique() - tidy["item"][copies > 0].nunique()
        notes.warnings.append(f"Adjusting drops {dropped:,} annotations, and {lost:,} whole items.")

    if how.labels == "individual":
        if copies.max() > 1 and not annotations.split_origin:
            unit = "prompt" if annotations.are_preferences else "item"
            notes.warnings.append(
                f"Rows are repeated, so split the output by {unit}, never by row: "
                "a copy in the test set would flatter the model."
            )
        rows = _individual(
            annotations, adjusted.loss_weights if how.adjust == "weight" else None, notes
        )
        if annotations.split_origin:
            rows = _with_split_of_rows(rows, annotations, copies, notes)
    else:
        if annotations.columns["text"] is None:
            notes.warnings.append(
                "The output has no texts. Name them with --text, or join --items."
            )
        rows = _per_item(tidy, adjusted.mass, how, notes)
        if annotations.split_origin:
            rows = _with_split_of_items(rows, annotations, notes)
        copies = np.ones(len(rows), np.int64)
    if annotations.split_origin:
        if fault := split_fault(annotations, sources):  # no error: adjusting does not go by it
            notes.warnings.append(fault)
        warn_of_shared_texts(annotations, notes)
    return TrainingSet(rows, copies, adjusted.diagnostics | asdict(notes))


def _draws(annotations: Annotations) -> Vector:
    """By the ids as they were written, so that noticing a split changes no row's copies."""
    tidy, columns = annotations.tidy, annotations.columns
    has_ids = not annotations.are_preferences and columns["item"] != columns["text"]
    if annotations.split_origin and has_ids:
        tidy = tidy.assign(item=ids_of(annotations.rows[columns["item"]]))
    return per_annotation(tidy, "copies")


def _with_split_of_rows(
    rows: pd.DataFrame, annotations: Annotations, copies: Codes, notes: Notes
) -> pd.DataFrame:
    splits, origin = annotations.tidy["given_split"], annotations.split_origin
    name = find_column(rows, "split")
    if not (name and origin and name == origin.column):
        name = free_name(rows, "split", "given_") if name else "split"
        rows = rows.assign(**{name: splits.astype("str")})
    notes.remarks.append(f"{describe_split(annotations)} The output keeps it in {name!r}.")
    of_test = copies[(splits == "test").to_numpy()]
    if (of_test != 1).any():
        notes.warnings.append(
            f"Of the {len(of_test):,} test rows, {(of_test > 1).sum():,} are copied and "
            f"{(of_test == 0).sum():,} dropped. To score on the test set as it was given, take it "
            "from the input, or use --method weight, which keeps each row once."
        )
    return rows


def _with_split_of_items(
    rows: pd.DataFrame, annotations: Annotations, notes: Notes
) -> pd.DataFrame:
    """An item whose rows differ in their split gets none."""
    pairs = annotations.tidy[["item", "given_split"]].drop_duplicates().astype("str")
    splits = pairs.drop_duplicates("item", keep=False).set_index("item")["given_split"]
    notes.remarks.append(f"{describe_split(annotations)} The output keeps it in 'split'.")
    test = splits.index[splits == "test"]
    if lost := len(test.difference(rows["item"])):
        notes.warnings.append(
            f"{lost:,} of the {len(test):,} test items are dropped. To keep all, use "
            "--method weight with --labels soft, or take the test set from the input."
        )
    return rows.assign(split=rows["item"].map(splits).fillna(NO_SPLIT).astype("str"))


def _individual(annotations: Annotations, weights: Vector | None, notes: Notes) -> pd.DataFrame:
    rows = annotations.rows
    if weights is None:
        return rows
    if "weight" in rows:
        names = (f"{'input_' * times}weight" for times in count(1))
        free = next(name for name in names if name not in rows)
        notes.remarks.append(f"The input's column 'weight' is now named {free!r}.")
        rows = rows.rename(columns={"weight": free})
    return rows.assign(weight=weights)


def _per_item(tidy: pd.DataFrame, mass: Vector, how: Adjustment, notes: Notes) -> pd.DataFrame:
    totals = tidy.assign(weight=mass)[mass > 0].groupby(["item", "text", "label"], sort=False)
    rows = with_class_columns(totals["weight"].sum().reset_index())
    classes = tidy["label"].cat.categories
    Classes.of(tidy["label"]).require_order_for(how.ties)
    rows, ties = label(rows.astype({"item": "str", "text": "str"}), how)
    if ties:
        notes.warnings.append(f"{ties:,} items have a tied majority; --ties is {how.ties}.")
    if how.labels == "soft":
        return rows
    if rows.empty:
        raise InputError("Every item's majority is tied. Choose other --ties, or --labels soft.")
    if all(map(NUMBER.fullmatch, classes)):
        classes = pd.to_numeric(classes)
    winners = classes[distributions(rows).argmax(axis=1)]
    return rows[["item", "text", "weight"]].assign(label=winners).reset_index(drop=True)
