"""A run's final predictions, with its heads mixed and any recalibration, and their scores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pairflow.data.annotators import OWN_PREDICTIONS
from pairflow.data.arrays import Mask, Vector
from pairflow.data.crowd import Crowd
from pairflow.data.draws import uniform
from pairflow.data.examples import class_columns, distributions
from pairflow.data.heads import head_weights, mix_heads, shifted
from pairflow.data.labels import Classes, calls
from pairflow.data.tables import load_table
from pairflow.scoring.metrics import as_reported, scores
from pairflow.scoring.perspectives import own_losses
from pairflow.scoring.recalibration import fit_shift, rate_for_held_out

FOLDS = 5


@dataclass(frozen=True)
class Predicted:
    """Each table has a row per item and a column per class."""

    test: pd.DataFrame
    dev: pd.DataFrame
    held_out_dev: pd.DataFrame  # cross-fitted: each fold is shifted by a fit to the other folds
    shift: list[float]  # empty if the run is not recalibrated
    heads: dict[str, pd.DataFrame]  # with `mix`, each stratum's own test predictions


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
    heads = test_outputs.reshape(len(test), -1, test.shape[1]).swapaxes(0, 1)
    by_stratum = zip(sorted(shares), shifted(heads, shift) if shift else heads, strict=False)
    return Predicted(
        pd.DataFrame(mix_heads(test_outputs, shares, shift), test.index, test.columns),
        pd.DataFrame(mix_heads(dev_outputs, shares, shift), dev.index, dev.columns),
        pd.DataFrame(held_out, dev.index, dev.columns),
        shift,
        {stratum: pd.DataFrame(q, test.index, test.columns) for stratum, q in by_stratum},
    )


def read_own_losses(folder: Path, shift: list[float], crowd: Crowd) -> pd.DataFrame:
    """The losses of a run's predictions per annotator, by each test annotation's `row`."""
    own = load_table(folder / f"{OWN_PREDICTIONS}.parquet")
    rows = crowd.rows.rename_axis("row").reset_index().merge(own, on=["item", "annotator"])
    q, labels = distributions(rows), np.eye(len(crowd.classes.names))[rows["label"].cat.codes]
    losses = own_losses(calls(shifted(q, shift) if shift else q), labels, crowd.classes)
    return losses.set_index(rows["row"])


def run_scores(
    predicted: pd.DataFrame, references: pd.DataFrame, classes: Classes
) -> Iterator[dict[str, Any]]:
    """Rows of the table `metrics`. `references` has `reference, item, weight, p_<class>…`."""
    q = predicted.loc[references["item"]].to_numpy()
    t, w = distributions(references), references["weight"].to_numpy()
    for name, rows in references.groupby("reference", sort=False).indices.items():
        found = scores(q[rows], t[rows], w[rows], classes)
        for metric, value in as_reported(found, q[rows], t[rows] * w[rows, None]).items():
            yield {"reference": name, "group": "all", "metric": metric, "value": value}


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
