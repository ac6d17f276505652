"""Read a run's final predictions: with its heads mixed, and recalibrated if its dataset asks."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pairflow.data.arrays import Mask, Vector
from pairflow.data.draws import uniform
from pairflow.data.examples import class_columns, distributions
from pairflow.data.heads import head_weights, mix_heads
from pairflow.data.tables import load_table
from pairflow.scoring.recalibration import fit_shift, rate_for_held_out

FOLDS = 5


@dataclass(frozen=True)
class Predicted:
    """Each table has a row per item and a column per class."""

    test: pd.DataFrame
    dev: pd.DataFrame
    held_out_dev: pd.DataFrame  # cross-fitted: each fold is shifted by a fit to the other folds
    shift: list[float]  # empty if the run is not recalibrated


def read_run(folder: Path, shares: Mapping[str, float], totals: pd.DataFrame | None) -> Predicted:
    """Read the predictions in `folder`. To recalibrate them, give `totals`.

    `totals` has each item's weighted count of each class. It covers the dev items, and any training
    items that are like them.
    """
    test, test_outputs = _outputs(folder / "predictions.parquet")
    dev, dev_outputs = _outputs(folder / "dev_predictions.parquet")
    shift: list[float] = []
    held_out = mix_heads(dev_outputs, shares)
    if totals is not None:
        dev_totals = totals.reindex(dev.index, fill_value=0).to_numpy()
        others = totals[~totals.index.isin(dev.index)].to_numpy()

        def shift_from(items: Mask) -> Vector:
            return _shift(dev_outputs[items], shares, dev_totals[items], others)

        rated = dev_totals.any(axis=1)
        shift = shift_from(rated).tolist()
        folds = (FOLDS * uniform(dev.index.to_frame(), "fold")).astype(int)
        for fold in np.unique(folds):
            if (rest := rated & (folds != fold)).any():
                outputs = dev_outputs[folds == fold]
                held_out[folds == fold] = mix_heads(outputs, shares, shift_from(rest))
    return Predicted(
        pd.DataFrame(mix_heads(test_outputs, shares, shift), test.index, test.columns),
        pd.DataFrame(mix_heads(dev_outputs, shares, shift), dev.index, dev.columns),
        pd.DataFrame(held_out, dev.index, dev.columns),
        shift,
    )


def _outputs(path: Path) -> tuple[pd.DataFrame, Vector]:
    """Returns an empty table of items × classes, and a row per item with all its heads' outputs."""
    table = load_table(path)
    items = pd.Index(table["item"].unique(), name="item")
    empty = pd.DataFrame(np.nan, items, class_columns(table))
    return empty, distributions(table).reshape(len(items), -1)


def _shift(outputs: Vector, shares: Mapping[str, float], totals: Vector, others: Vector) -> Vector:
    rate = rate_for_held_out(mix_heads(outputs, shares), totals, others)
    # Treat each pair of item and head as a row, whose weight is the product of their weights.
    weights = np.outer(totals.sum(axis=1), head_weights(shares)).ravel()
    return fit_shift(outputs.reshape(len(weights), -1), weights, rate)
