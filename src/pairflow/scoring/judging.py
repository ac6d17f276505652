"""Score models against the pool and the population, and compare each pair of models.

A model is scored on the items that it predicted, and a pair on the items that both predicted.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.data.arrays import Codes, Mask, Vector
from pairflow.data.labels import Classes, Predictions, calls
from pairflow.scoring.areas import influence_on_areas
from pairflow.scoring.influence import Influence, influence_of_ratings
from pairflow.scoring.intervals import Annotators, Block, as_table, intervals
from pairflow.scoring.perspectives import averaged, influence_per_annotator
from pairflow.weighting.rates import Panel, Ratings

SCORE_COLUMNS = ["model", "reference", "group", "metric", "value", "low", "high"]
DIFFERENCE_COLUMNS = ["model", "baseline", "reference", "metric", "value", "low", "high"]
Numbers = TypeVar("Numbers", float, Vector)


class Each(NamedTuple):
    """Predictions per annotator and the labels that they aim at, with a row per annotation."""

    q: Vector
    called: Vector
    labels: Vector


@dataclass(frozen=True)
class Model:
    """A model's predictions. `q` and `called` have a row per item and a column per class."""

    q: Vector
    called: Vector  # the predicted class, one-hot
    answered: Mask  # the items that the model predicted; the other rows are placeholders
    each: Each | None = None  # of a model that predicts per annotator; `q` is then their plain mean
    scale: tuple[float, float] = (0, 1)  # the ratings that stand for the probabilities 0 and 1
    threshold: float | None = None  # the user's, on that scale

    @classmethod
    def of(cls, q: Vector) -> Self:
        return cls(q, calls(q), np.ones(len(q), bool))

    @classmethod
    def on(cls, items: pd.Index, predictions: Predictions) -> Self:
        """Align `predictions` with `items`. A hard label counts as a probability of 1."""
        predicted, called, q = predictions
        q, places = called if q is None else q, predicted.get_indexer(items)
        return cls(q[places] / q[places].sum(axis=1, keepdims=True), called[places], places >= 0)

    @classmethod
    def per_annotator(cls, panel: Panel, q: Vector, called: Vector, answered: Mask) -> Self:
        """`q` and `called` have a row per annotation of `panel`, and `answered` one per item."""
        mean = averaged(q, panel.as_pool(), panel.classes)
        mean = np.pad(mean, [(0, len(answered) - len(mean)), (0, 0)], "edge")  # unrated items
        return cls(mean, calls(mean), answered, Each(q, called, panel.one_hot))

    def of_items(self, items: Codes) -> Self:
        return replace(
            self, q=self.q[items], called=self.called[items], answered=self.answered[items]
        )

    def of_annotations(self, rows: Codes | Mask) -> Self:
        """The model for a panel that has only these rows."""
        return replace(self, each=self.each and Each(*(part[rows] for part in self.each)))

    def for_those_of(self, ratings: Ratings, classes: Classes) -> "Model":
        """One prediction per item, for the people whom the `ratings` represent."""
        if not self.each:
            return self
        if ratings.scored is not None:
            raise InputError(
                "The models answered different items, and some too few to compare the groups. With "
                "predictions per annotator, give every model the same items, or score each alone."
            )
        mean = averaged(self.each.q, ratings, classes)
        # Rounding errors must not part a mean from an equal one, nor from an equal threshold.
        return self.giving(self.chance_of(self.rating_of(mean).round(12)))

    def giving(self, q: Vector) -> "Model":
        """A model with other probabilities for the items, and the same threshold."""
        return replace(Model.of(q), scale=self.scale).at(self.threshold)

    def at(self, threshold: float | None) -> Self:
        """The model that calls positive what it scores above `threshold`."""
        if threshold is None:
            return self

        def called(q: Vector) -> Vector:
            return np.asarray(np.eye(2)[1 * (q[:, 1] > self.chance_of(threshold))])

        each = self.each and self.each._replace(called=called(self.each.q))
        return replace(self, called=called(self.q), each=each, threshold=threshold)

    def chance_of(self, rating: Numbers) -> Numbers:
        return (rating - self.scale[0]) / (self.scale[1] - self.scale[0])

    def rating_of(self, chance: Numbers) -> Numbers:
        return self.scale[0] + chance * (self.scale[1] - self.scale[0])

    @property
    def present(self) -> float | None:
        """The threshold in use, on the model's scale. None if it makes its own calls."""
        if self.threshold is None and (calls(self.q) == self.called)[self.answered].all():
            return self.rating_of(0.5)
        return self.threshold

    @property
    def gives_labels(self) -> bool:
        return bool(np.isin(self.q, (0, 1)).all())

    def influence(self, ratings: Ratings, classes: Classes, with_areas: bool = True) -> Influence:
        mean = self.for_those_of(ratings, classes)
        if self.each:
            found = influence_per_annotator(*self.each, mean.called, ratings, classes)
        else:
            found = influence_of_ratings(self.q, self.called, ratings, classes)
        if with_areas and classes.binary:
            return found.joined(influence_on_areas(mean.q[: len(ratings.totals), 1], ratings))
        return found


class Reference:
    """What models are scored against: the pool or the population, on any subset of the items."""

    def __init__(self, panel: Panel, is_population: bool) -> None:
        """Raises an `InputError` if the panel cannot stand for the population."""
        self.panel, self.is_population = panel, is_population
        self.whole = panel.as_population() if is_population else panel.as_pool()
        self._on = lru_cache(maxsize=4)(self._on_anew)  # most models answer the same items

    def on(self, items: Mask) -> Ratings:
        return self._on(items.tobytes())

    def _on_anew(self, items: bytes) -> Ratings:
        rows = np.frombuffer(items, bool)[self.panel.items]
        if rows.all():
            return self.whole
        return self.panel.as_population_on(rows) if self.is_population else self.panel.as_pool(rows)


def references_of(panel: Panel) -> dict[str, Reference]:
    """The pool, followed by the population if the panel has target shares."""
    names = ["pool", "population"] if panel.pool.targets else ["pool"]
    return {name: Reference(panel, name == "population") for name in names}


def constant_name(taken: Collection[str]) -> str:
    name = "constant"
    while name in taken:
        name += "_"
    return name


def with_constant(models: dict[str, Model], references: dict[str, Reference]) -> dict[str, Model]:
    """Put a constant baseline first, which predicts the last reference's rate for every item.

    That is the best that a model can do without reading the items.
    """
    rate = [*references.values()][-1].whole.rate.clip(0)
    answered = np.any([model.answered for model in models.values()], axis=0)
    q = np.tile(rate / rate.sum(), (len(answered), 1))
    return {constant_name(models): Model(q, calls(q), answered)} | models


def overall_tables(
    models: dict[str, Model], references: dict[str, Reference], classes: Classes
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each model's scores, and their differences from each earlier model's. Needs two or more."""
    scores, differences = [], []
    for reference, truth in references.items():
        own = {}
        for name, model in models.items():
            own[name] = model.influence(ratings := truth.on(model.answered), classes)
            labels = {"model": name, "reference": reference, "group": "all"}
            scores.append(labels | intervals(own[name], Annotators(ratings)))
        for baseline, name in combinations(models, 2):
            labels = {"model": name, "baseline": baseline, "reference": reference}
            pair = [(models[one], own[one]) for one in (name, baseline)]
            differences.append(labels | _difference(pair, truth, classes))
    return as_table(scores), as_table(differences)


def _difference(pair: list[tuple[Model, Influence]], truth: Reference, classes: Classes) -> Block:
    """Compare two models on the items that both predicted, so skipping hard items gains nothing."""
    shared = pair[0][0].answered & pair[1][0].answered
    if shared.sum() < 2:
        empty = dict.fromkeys(["value", "low", "high", "se"], np.nan)
        return {"metric": np.array(pair[0][1].metrics)} | empty
    ratings = truth.on(shared)
    first, second = (
        own if np.array_equal(model.answered, shared) else model.influence(ratings, classes)
        for model, own in pair
    )
    return intervals(first, Annotators(ratings), second)
