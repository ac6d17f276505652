"""From an export and a population to a training set: `pairflow.adjust` and `pairflow adjust`."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from pairflow.adjustments import adjusted
from pairflow.diagnostics import diagnose
from pairflow.draws import per_annotation
from pairflow.errors import InputError
from pairflow.examples import label
from pairflow.labels import Classes, distributions
from pairflow.notes import Notes
from pairflow.options import Adjustment, Method, Reading, Weighting, sort_options
from pairflow.pools import read_export
from pairflow.reading.annotations import Annotations
from pairflow.reading.classes import NUMBER
from pairflow.reading.tables import Table, name_of
from pairflow.weights import Codes, Vector, weights_of


@dataclass(frozen=True)
class TrainingSet:
    """`rows`, each to appear `copies` times. Kept apart, so that copies take no memory."""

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
    **options: Any,
) -> pd.DataFrame:
    """Align `annotations` with `population`, and return the training set.

    Tables are DataFrames or paths; `population` may also be a name, such as "us-adults". The other
    options are the flags of `pairflow adjust`: item, annotator, label, text, positive, negative,
    order, missing_values, duplicates, on, missing, unmatched, basis, base_weight, trim, rounding,
    scale, labels and ties. The result's `attrs["pairflow"]` holds the diagnostics.
    Raises `pairflow.InputError` for a mistake in the input.
    """
    sources = annotations if isinstance(annotations, list | tuple) else [annotations]
    aligned = align(sources, population, method, annotators, items, recode, **options)
    for warning in aligned.diagnostics["warnings"]:
        warnings.warn(warning, stacklevel=2)
    table = aligned.rows.take(np.repeat(np.arange(len(aligned.rows)), aligned.copies))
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
    **options: Any,
) -> TrainingSet:
    reading, weighting, how = sort_options(
        options | {"adjust": method}, Reading, Weighting, Adjustment
    )
    notes = Notes()
    export = read_export(sources, population, reading, weighting, notes, annotators, items, recode)
    annotations, pool = export.annotations, export.pool
    tidy = annotations.tidy
    try:
        weights = weights_of(pool, weighting)
    except InputError as error:
        raise InputError(f"Against {name_of(population)}: {error}") from None
    copies, loss_weights = adjusted(pool, weights, how, per_annotation(tidy, "copies"))
    if not copies.any():
        raise InputError(f"With --scale {how.scale} no annotation is left. Raise it.")
    item_codes = tidy["item"].cat.codes.to_numpy()
    figures = diagnose(pool, weighting, weights, copies * loss_weights, item_codes, notes)
    if dropped := np.count_nonzero(copies == 0):
        lost = tidy["item"].nunique() - tidy["item"][copies > 0].nunique()
        notes.warnings.append(f"Adjusting drops {dropped:,} annotations, and {lost:,} whole items.")

    if how.labels == "individual":
        if copies.max() > 1:
            notes.warnings.append(
                "Rows are repeated, so split the output by item, never by row: "
                "a copy in the test set would flatter the model."
            )
        rows = _individual(annotations, loss_weights if method == "weight" else None, notes)
    else:
        if annotations.columns["text"] is None:
            notes.warnings.append(
                "The output has no texts. Name them with --text, or join --items."
            )
        rows = _per_item(tidy, copies * loss_weights, how, notes)
        copies = np.ones(len(rows), np.int64)
    return TrainingSet(rows, copies, figures | asdict(notes))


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
    totals = totals["weight"].sum().reset_index()
    rows = pd.get_dummies(totals, prefix="p", columns=["label"], dtype=float)
    classes = tidy["label"].cat.categories
    Classes.of(tidy["label"]).require_order_for(how.ties)
    rows = rows.reindex(columns=["item", "text", "weight", *("p_" + classes)], fill_value=0.0)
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
