"""Shift anyone's predictions to a population's rate: `pairflow.recalibrate`, and its command."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.commands.arguments import as_inputs, with_diagnostics
from pairflow.commands.weighing import population_of
from pairflow.data.arrays import Vector
from pairflow.data.heads import shifted
from pairflow.data.labels import Classes
from pairflow.inputs.annotations.columns import find_column, free_name
from pairflow.inputs.door import Inputs, Table, naming, read_crowd
from pairflow.inputs.predictions.reader import PredictionFile, predictions_in, read_prediction_file
from pairflow.inputs.tables.json_cells import as_frame
from pairflow.scoring.recalibration import fit_shift, weighted_rate
from pairflow.weighting.rates import Panel

FEW_ITEMS = 100


def recalibrate(
    annotations: Table | Sequence[Table],
    population: Table,
    predictions: Table,
    *,
    annotators: Table | None = None,
    items: Table | None = None,
    recode: Table | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Shift the logits of `predictions`, so that their mean is the rate of `population`.

    The shift is fitted on the predicted items that have annotations, which the model should not
    have been trained on. Returns every row and column of `predictions`, with the scores replaced
    and the old ones as `raw_…`. Its `attrs["pairflow"]` holds each class's `shift`, the `rate`, and
    the `mean_before`. Tables are DataFrames or paths, and the other options are the flags of
    `pairflow recalibrate`. Raises `pairflow.InputError` for a mistake in the input.
    """
    options |= {"annotators": annotators, "items": items, "recode": recode}
    if population is None:
        raise InputError("Name the population to recalibrate to.")
    (inputs,) = as_inputs(annotations, population, options)
    table, facts = recalibrated(inputs, predictions, notes := Notes())
    table = as_frame(table)
    if isinstance(predictions, pd.DataFrame):  # so that its columns can be assigned back
        from_index = [name for name in predictions.index.names if name not in predictions]
        table = table.drop(columns=from_index, errors="ignore").set_axis(predictions.index)
    return with_diagnostics(table, facts | asdict(notes))


def recalibrated(
    inputs: Inputs, predictions: Table, notes: Notes
) -> tuple[pd.DataFrame, dict[str, dict[str, float]]]:
    """With the cells as they were read, so that a file can be written back in its own form."""
    crowd = read_crowd(inputs, "recalibrating", notes)
    rows, classes = crowd.rows, crowd.classes
    with naming([predictions]):
        file = read_prediction_file(predictions, crowd, notes)
        items, _, q = predictions_in(file.values, crowd, notes, strangers_are_expected=True)
        if q is None:
            wanted = "`score`" if classes.binary else some(classes.columns)
            raise InputError(f"Only probabilities can be shifted. Give them as {wanted}.")
    if len(items) < FEW_ITEMS:
        notes.warnings.append(f"The shift rests on only {len(items)} items, so it is noisy.")
    is_predicted = rows["item"].isin(items).to_numpy() & (crowd.pool.counts_for > 0)
    if rows["label"][is_predicted].nunique() < 2:
        raise InputError("Every label of the predicted items is the same. Check --positive.")
    panel = Panel.of(rows[is_predicted], crowd.pool.where(is_predicted))
    ratings = population_of(inputs, panel, notes)
    rated = np.unique(panel.items)
    totals, q = ratings.totals[rated], q[items.get_indexer(rows["item"].cat.categories[rated])]
    mass, rate = totals.sum(axis=1), weighted_rate(totals)
    before = np.average(q := q / q.sum(axis=1, keepdims=True), axis=0, weights=mass)
    with naming([predictions]):
        if never := [name for name, mean in zip(classes.names, before, strict=True) if not mean]:
            raise InputError(f"Class {never[0]!r} always has a chance of 0, which no shift raises.")
        shift = fit_shift(q, mass, rate)
    facts = {"shift": shift, "rate": rate, "mean_before": before}
    by_class = {
        key: dict(zip(classes.names, found.tolist(), strict=True)) for key, found in facts.items()
    }
    return _replaced(file, shift, classes), by_class


def _replaced(file: PredictionFile, shift: Vector, classes: Classes) -> pd.DataFrame:
    table = file.table
    q = pd.DataFrame(
        shifted(file.values[classes.columns].to_numpy(), shift), table.index, classes.columns
    )
    new = dict(q.items()) | ({"score": q["p_1"]} if classes.binary else {})
    if "call" in file.values:
        # Spelt as the file spells each class, where it has one.
        column = table[find_column(table, "prediction")]
        spellings = column.groupby(file.values["call"]).first().to_dict()
        if len(spellings) < len(classes.names):
            spellings = {
                code: code if classes.binary else name for code, name in enumerate(classes.names)
            }
        calls = pd.Series(q.to_numpy().argmax(axis=1), q.index).map(spellings).convert_dtypes()
        new["prediction"] = calls.where(q.notna().all(axis=1))
    for name, values in new.items():
        if column := find_column(table, name):
            free = free_name(table, column, "raw_")
            table = table.assign(**{free: _as_numbers(table[column]), column: _as_numbers(values)})
    return table


def _as_numbers(column: pd.Series) -> pd.Series:
    """Cells of a text file are text, in which "0" would pass for true."""
    if not pd.api.types.is_string_dtype(column):
        return column
    try:
        return (
            column.replace("", None).map(float, na_action="ignore").astype(float).convert_dtypes()
        )
    except ValueError:
        return column
