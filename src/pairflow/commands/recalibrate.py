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
    annotations: Table | Sequence[Table], population: Table, predictions: Table, **options: Any
) -> pd.DataFrame:
    """`predictions`, with its probabilities shifted and the old ones kept as `raw_…`."""
    if population is None:
        raise InputError("Name the population to recalibrate to, with --population.")
    (inputs,) = as_inputs(annotations, population, options)
    table, facts = recalibrated(inputs, predictions, notes := Notes())
    table = as_frame(table)
    # The result keeps the index of `predictions`, so that its columns can be assigned back.
    if isinstance(predictions, pd.Series):
        table = table.iloc[:, 1:].set_axis(predictions.index)
    elif isinstance(predictions, pd.DataFrame):
        from_index = [name for name in predictions.index.names if name not in predictions]
        table = table.drop(columns=from_index, errors="ignore").set_axis(predictions.index)
    return with_diagnostics(table, facts | asdict(notes))


def recalibrated(
    inputs: Inputs, predictions: Table, notes: Notes
) -> tuple[pd.DataFrame, dict[str, dict[str, float]]]:
    """The shifted table, and the facts of the shift. Other cells stay as they were read."""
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
        # Spell each class as the file does, if the file has an example of every class.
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
    """A text file's cells are text. Make them numbers, or a later "0" would count as true."""
    if not pd.api.types.is_string_dtype(column):
        return column
    try:
        return (
            column.replace("", None).map(float, na_action="ignore").astype(float).convert_dtypes()
        )
    except ValueError:
        return column
