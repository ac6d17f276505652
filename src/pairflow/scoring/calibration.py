"""Whether a model's probabilities mean what they say, and what recalibrating would gain."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.data.arrays import Codes, Vector
from pairflow.data.heads import shifted
from pairflow.data.labels import Classes
from pairflow.scoring.influence import Ratings
from pairflow.scoring.intervals import Annotators, as_table, intervals
from pairflow.scoring.judging import Model
from pairflow.scoring.recalibration import fit_shift, weighted_rate

MOST_BINS, ITEMS_PER_BIN = 10, 20
TWO_CLASSES = Classes(["0", "1"], ordered=True)
CURVE_COLUMNS = ["model", "items", "predicted", "observed", "low", "high"]
GAIN_COLUMNS = ["model", "metric", "before", "after", "value", "low", "high"]


def calibration_table(models: dict[str, Model], ratings: Ratings, classes: Classes) -> pd.DataFrame:
    """For bins of items: the mean prediction, and the weighted share of annotations that agree.

    That is for the positive class, or with more classes, for the one that the model calls.
    """
    rows = [
        (name, *point)
        for name, model in models.items()
        for point in _curve(model, ratings, classes)
    ]
    return pd.DataFrame(rows, columns=CURVE_COLUMNS)


def _curve(model: Model, ratings: Ratings, classes: Classes) -> Iterator[tuple[float, ...]]:
    aim = np.ones(len(model.q), int) if classes.binary else model.called.argmax(axis=1)
    chance = model.q[np.arange(len(aim)), aim]
    agrees = (ratings.labels == aim[ratings.items]).astype(int)
    binary = Ratings(ratings.items, ratings.annotators, agrees, ratings.weights)
    bins = _bins(chance)[ratings.items]
    for number in np.unique(bins):
        items, part = binary.where(np.flatnonzero(bins == number))
        q = np.column_stack([1 - chance[items], chance[items]])
        bias = intervals(Model.of(q).influence(part, TWO_CLASSES).only(["bias"]), Annotators(part))
        predicted = part.shares @ q[part.items, 1]
        observed = (predicted - bias[end].item() for end in ("value", "high", "low"))
        yield len(items), predicted, *np.clip(list(observed), 0, 1)


def _bins(chance: Vector) -> Codes:
    """A bin for each of a few values, or else bins of equally many items."""
    values, places = np.unique(chance, return_inverse=True)
    if len(values) <= MOST_BINS:
        return places
    count = np.clip(len(chance) // ITEMS_PER_BIN, 2, MOST_BINS)
    return np.searchsorted(np.quantile(chance, np.arange(1, count) / count), chance)


def gain_table(models: dict[str, Model], ratings: Ratings, classes: Classes) -> pd.DataFrame:
    """Each score after `recalibrate` on these items, less that before. Labels cannot be shifted."""
    totals, annotators, blocks = ratings.totals(classes), Annotators(ratings), []
    for name, model in models.items():
        if model.gives_labels:
            continue
        with suppress(InputError):  # too many of its probabilities are 0 or 1
            shift = fit_shift(model.q, totals.sum(axis=1), weighted_rate(totals))
            before = model.influence(ratings, classes)
            after = Model.of(shifted(model.q, shift)).influence(ratings, classes)
            labels = {"model": name, "before": before.values[0], "after": after.values[0]}
            blocks.append(labels | intervals(after, annotators, before))
    return as_table(blocks)[GAIN_COLUMNS] if blocks else pd.DataFrame(columns=GAIN_COLUMNS)
