"""From an export and a population to a training set: `pairflow.adjust` and `pairflow adjust`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.commands.arguments import as_inputs, label_names, with_diagnostics
from pairflow.commands.training_sets import TrainingSet, side_by_side
from pairflow.data.arrays import Codes, Vector
from pairflow.data.crowd import Crowd
from pairflow.data.draws import per_annotation
from pairflow.data.examples import distributions
from pairflow.data.labels import Classes
from pairflow.inputs.annotations.classes import NUMBER
from pairflow.inputs.annotations.columns import find_column, free_name
from pairflow.inputs.door import Inputs, Table, against, read_for_adjusting
from pairflow.inputs.tables.json_cells import as_frame
from pairflow.settings.options import Adjustment, Method
from pairflow.settings.reading import ReadingOfLabels
from pairflow.settings.validation import as_columns
from pairflow.weighting.adjusting import adjust_pool
from pairflow.weighting.few_people import require_enough_people
from pairflow.weighting.labelling import label, with_class_columns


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
    options are the flags of `pairflow adjust`, with underscores, such as `label`, `positive`, `on`
    and `annotator_columns`. The result's `attrs["pairflow"]` holds the diagnostics.
    Of the columns of `annotators`, the result has those that are weighed on, and `keep_column`.
    `label` and `text` may be lists. Rows of `prompt, chosen, rejected` need no label.
    A split that the input has, in a column or by its files' names, is kept in the column `split`.
    Raises `pairflow.InputError` for a mistake in the input.
    """
    options |= {"annotators": annotators, "items": items, "recode": recode}
    aligned = align(annotations, population, method, keep_column, **options)
    table = as_frame(aligned.rows).take(np.repeat(np.arange(len(aligned.rows)), aligned.copies))
    return with_diagnostics(table.reset_index(drop=True), aligned.diagnostics)


def align(
    annotations: Table | Sequence[Table],
    population: Table,
    method: Method = "replicate",
    keep_column: str | Sequence[str] = (),
    **options: Any,
) -> TrainingSet:
    first, *others = label_names(options)
    inputs, how = as_inputs(
        annotations, population, options | {"adjust": method, "label": first}, Adjustment
    )
    if (keep := as_columns(keep_column)) and how.labels != "individual":
        raise InputError("--keep-column needs a row per annotation. Leave out --labels.")
    inputs.reading.require_one_label(1 + len(others))
    if not others:
        return _training_set(inputs, how, keep)
    if how.labels == "individual":
        reading = ReadingOfLabels(**dict(inputs.reading), other_labels=others)
        return _training_set(replace(inputs, reading=reading), how, keep)
    each = {name: _training_set(inputs.with_label(name), how, keep) for name in [first, *others]}
    return side_by_side(each)


def _training_set(inputs: Inputs, how: Adjustment, keep: Sequence[str]) -> TrainingSet:
    crowd = read_for_adjusting(inputs, how.labels, keep, notes := Notes())
    draws = per_annotation(crowd.rows, "copies")
    with against(inputs.population):
        adjusted = adjust_pool(crowd.rows, crowd.pool, draws, inputs.weighting, how, notes)
        require_enough_people(crowd.pool, adjusted.mass)
    copies, items, has_split = adjusted.copies, crowd.rows["item"], "given_split" in crowd.rows
    if dropped := np.count_nonzero(copies == 0):
        lost = items.nunique() - items[copies > 0].nunique()
        notes.warnings.append(f"Adjusting drops {dropped:,} annotations, and {lost:,} whole items.")

    if (rows := crowd.raw) is not None:
        if how.adjust == "weight":
            rows = _with_weights(rows, adjusted.loss_weights, notes)
        if has_split:
            rows = _with_split_of_rows(rows, crowd, copies, notes)
        elif copies.max() > 1:
            unit = "item" if crowd.columns["label"] else "prompt"
            notes.warnings.append(
                f"Rows are repeated, so split the output by {unit}, never by row: "
                "a copy in the test set would flatter the model."
            )
    else:
        if crowd.columns["text"] is None:
            notes.warnings.append(
                "The output has no texts. Name them with --text, or join --items."
            )
        rows = _per_item(crowd.rows, adjusted.mass, how, notes)
        if has_split:
            rows = _with_split_of_items(rows, crowd, notes)
        copies = np.ones(len(rows), np.int64)
    return TrainingSet(rows, copies, adjusted.diagnostics | asdict(notes))


def _with_split_of_rows(
    rows: pd.DataFrame, crowd: Crowd, copies: Codes, notes: Notes
) -> pd.DataFrame:
    splits, name = crowd.rows["given_split"], find_column(rows, "split")
    if not name or name != crowd.columns["given_split"]:
        name = free_name(rows, "split", "given_") if name else "split"
        rows = rows.assign(**{name: splits.astype("str")})
    notes.remarks.append(f"The output keeps the split in {name!r}.")
    of_test = copies[(splits == "test").to_numpy()]
    if (of_test != 1).any():
        notes.warnings.append(
            f"Of the {len(of_test):,} test rows, {(of_test > 1).sum():,} are copied and "
            f"{(of_test == 0).sum():,} dropped. To score on the test set as it was given, take it "
            "from the input, or use --method weight, which keeps each row once."
        )
    return rows


def _with_split_of_items(rows: pd.DataFrame, crowd: Crowd, notes: Notes) -> pd.DataFrame:
    """An item whose rows differ in their split gets none."""
    pairs = crowd.rows[["item", "given_split"]].drop_duplicates().astype("str")
    splits = pairs.drop_duplicates("item", keep=False).set_index("item")["given_split"]
    notes.remarks.append("The output keeps the split in 'split'.")
    test = splits.index[splits == "test"]
    if lost := len(test.difference(rows["item"])):
        notes.warnings.append(
            f"{lost:,} of the {len(test):,} test items are dropped. To keep all, use "
            "--method weight with --labels soft, or take the test set from the input."
        )
    return rows.assign(split=rows["item"].map(splits).fillna("").astype("str"))


def _with_weights(rows: pd.DataFrame, weights: Vector, notes: Notes) -> pd.DataFrame:
    if "weight" in rows:
        free = free_name(rows, "weight", "input_")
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
