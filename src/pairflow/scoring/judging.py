"""Anyone's models on the same items: against the pool and the population."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from pairflow.data.arrays import Vector
from pairflow.data.labels import Classes, Predictions, calls
from pairflow.data.pool import Pool
from pairflow.scoring.influence import Influence, Ratings, influence_of_ratings
from pairflow.scoring.intervals import Annotators, as_table, intervals
from pairflow.scoring.reweighing import Reweighing

SCORE_COLUMNS = ["model", "reference", "group", "metric", "value", "low", "high"]
DIFFERENCE_COLUMNS = ["model", "baseline", "reference", "metric", "value", "low", "high"]


@dataclass(frozen=True)
class Model:
    """Each table has a row per item and a column per class."""

    q: Vector
    called: Vector  # one-hot

    @classmethod
    def of(cls, q: Vector) -> Self:
        return cls(q, calls(q))

    @classmethod
    def on(cls, items: pd.Index, predictions: Predictions) -> Self:
        """A label counts as a probability of 1."""
        predicted, called, q = predictions
        q, places = called if q is None else q, predicted.get_indexer(items)
        return cls(q[places] / q[places].sum(axis=1, keepdims=True), called[places])

    @property
    def gives_labels(self) -> bool:
        return bool(np.isin(self.q, (0, 1)).all())

    def influence(self, ratings: Ratings, classes: Classes) -> Influence:
        found = influence_of_ratings(self.q, self.called, ratings, classes)
        if not self.q[ratings.items, ratings.labels].all():
            # It gave no chance to a label that someone chose, so its cross-entropy is infinite.
            found.values[:, found.metrics.index("cross_entropy")] = np.nan
        return found


def constant_name(taken: Collection[str]) -> str:
    name = "constant"
    while name in taken:
        name += "_"
    return name


def with_constant(
    models: dict[str, Model], references: dict[str, Ratings], classes: Classes
) -> dict[str, Model]:
    """First the best that can be done without reading the items: the last reference's rate."""
    totals = [*references.values()][-1].totals(classes)
    constant = Model.of(np.tile(totals.sum(axis=0) / totals.sum(), (len(totals), 1)))
    return {constant_name(models): constant} | models


def references_of(
    rows: pd.DataFrame, items: pd.Index, pool: Pool, basis: str, weights: Vector | None
) -> dict[str, Ratings]:
    """`rows` are the annotations of `items`. With `weights`, the population comes last."""
    places = items.get_indexer(rows["item"].cat.categories)[rows["item"].cat.codes]
    codes = places, pool.annotators, rows["label"].cat.codes.to_numpy()
    references = {"pool": Ratings(*codes, np.ones(len(rows)))}
    if weights is not None:
        references["population"] = Ratings(*codes, weights, Reweighing(pool, basis, weights))
    return references


def overall_tables(
    models: dict[str, Model], references: dict[str, Ratings], classes: Classes
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each model's scores, and those less each earlier model's. Give two models or more."""
    scores, differences = [], []
    for reference, ratings in references.items():
        annotators = Annotators(ratings)
        found = {name: model.influence(ratings, classes) for name, model in models.items()}
        for name, influence in found.items():
            labels = {"model": name, "reference": reference, "group": "all"}
            scores.append(labels | intervals(influence, annotators))
        for baseline, name in combinations(found, 2):
            labels = {"model": name, "baseline": baseline, "reference": reference}
            differences.append(labels | intervals(found[name], annotators, found[baseline]))
    return as_table(scores), as_table(differences)
