"""Whether a model's probabilities mean what they say, and what recalibrating would gain."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pairflow.base.errors import InputError
from pairflow.data.arrays import Codes, Vector
from pairflow.data.heads import shifted
from pairflow.data.labels import Classes
from pairflow.scoring.intervals import Annotators, Block, intervals
from pairflow.scoring.judging import Model
from pairflow.scoring.recalibration import fit_shift, weighted_rate
from pairflow.weighting.rates import Ratings

MOST_BINS, ITEMS_PER_BIN = 10, 20
LEAST_WEIGHT = 1e-12  # a bin's annotators may all have the weight 0 in the population
TWO_CLASSES = Classes(["0", "1"], ordered=True)


def calibration_curve(
    model: Model, ratings: Ratings, classes: Classes
) -> Iterator[tuple[float, ...]]:
    """For each bin of items, compare the mean predicted probability with the observed share.

    Yields the number of items, the mean prediction, the observed share and its interval. The class
    in question is the positive one, or with more classes, the one that the model predicts.
    """
    model = model.for_those_of(ratings, classes)
    aim = np.ones(len(model.q), int) if classes.binary else model.called.argmax(axis=1)
    chance, of_rows = model.q[np.arange(len(aim)), aim].clip(0, 1), ratings.layout.items
    agrees = ratings.labels[np.arange(len(of_rows)), aim[of_rows]]
    binary = replace(ratings, labels=np.column_stack([1 - agrees, agrees]))
    scored, bins = np.flatnonzero(ratings.totals.any(axis=1)), np.full(len(chance), -1)
    bins[scored] = _bins(chance[scored])
    bin_of_rows = np.where(ratings.layout.votes > 0, bins[of_rows], -1)
    for number in np.unique(bins[scored]):
        rows = np.flatnonzero(bin_of_rows == number)
        if ratings.weights[rows].sum() < LEAST_WEIGHT:
            continue
        items, part = binary.where(rows)
        q = np.column_stack([1 - chance[items], chance[items]])
        found = Model.of(q).influence(part, TWO_CLASSES, with_areas=False)
        bias = intervals(found.only(["bias"]), Annotators(part))
        predicted = part.weights @ q[part.layout.items, 1]
        observed = (predicted - bias[end].item() for end in ("value", "high", "low"))
        yield len(items), predicted, *np.clip(list(observed), 0, 1)


def _bins(chance: Vector) -> Codes:
    """One bin per value if there are few distinct values; otherwise bins of equal size."""
    values, places = np.unique(chance, return_inverse=True)
    if len(values) <= MOST_BINS:
        return places
    count = np.clip(len(chance) // ITEMS_PER_BIN, 2, MOST_BINS)
    return np.searchsorted(np.quantile(chance, np.arange(1, count) / count), chance)


def recalibration_gain(model: Model, ratings: Ratings, classes: Classes) -> Iterator[Block]:
    """How each score would change after `recalibrate` on these items.

    Yields nothing for a model that gives hard labels or predicts per annotator, since
    `recalibrate` takes neither.
    """
    if model.gives_labels or model.each:
        return
    with suppress(InputError):  # too many of its probabilities are 0 or 1
        totals = ratings.totals
        shift = fit_shift(model.q[: len(totals)], totals.sum(axis=1), weighted_rate(totals))
        before, after = (
            one.influence(ratings, classes, with_areas=False)  # a shift keeps the items' order
            for one in (model, model.giving(shifted(model.q, shift)))
        )
        values = {"before": before.values[0], "after": after.values[0]}
        yield values | intervals(after, Annotators(ratings), before)
