"""How much of each score is due to each item, and to each annotation: the jackknife."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pairflow.data.arrays import Codes, Vector
from pairflow.data.labels import Classes, totals_of_codes
from pairflow.scoring.metrics import Terms, scores_of, summed, terms_by_item
from pairflow.scoring.reweighing import Reweighing, grouping_matrix

CELLS_AT_ONCE = 20_000  # annotations × classes, so that the work stays in the processor's cache
ROUNDING = 1e-11  # of the total weight: a smaller sum is what subtracting left of 0


@dataclass(frozen=True)
class Influence:
    """Scores, and by how much leaving one thing out would lower them. The last axis is `metrics`.

    A study trains many times, and its score is the mean over those draws.
    """

    metrics: list[str]
    values: Vector  # a row per draw
    by_item: Vector  # for each draw, a row per item
    by_annotation: Vector  # on the mean over the draws. It has no rows if they are simulated

    def __add__(self, other: Self) -> "Influence":
        return self._with(other, np.add)

    def __sub__(self, other: Self) -> "Influence":
        return self._with(other, np.subtract)

    def only(self, metrics: Sequence[str]) -> "Influence":
        places = [self.metrics.index(name) for name in metrics]
        return Influence(list(metrics), *(part[..., places] for part in self._parts))

    @property
    def _parts(self) -> tuple[Vector, Vector, Vector]:
        return self.values, self.by_item, self.by_annotation

    def _with(self, other: Self, operation: Callable[[Vector, Vector], Vector]) -> "Influence":
        return Influence(self.metrics, *map(operation, self._parts, other._parts))


@dataclass(frozen=True)
class Ratings:
    """Real annotations. Those with a weight of 0 are not scored, but may steer the weights."""

    items: Codes
    annotators: Codes
    labels: Codes
    weights: Vector
    reweighing: Reweighing | None = None

    @property
    def shares(self) -> Vector:
        return np.asarray(self.weights / self.weights.sum())

    @property
    def leverage(self) -> Vector:
        return self.reweighing.leverage(self.shares) if self.reweighing else self.shares

    def where(self, rows: Codes) -> tuple[Codes, "Ratings"]:
        """The items of these rows, and the rows with their weights taken as fixed."""
        items, places = np.unique(self.items[rows], return_inverse=True)
        return items, Ratings(places, self.annotators[rows], self.labels[rows], self.weights[rows])

    def totals(self, classes: Classes) -> Vector:
        """The weight of each class, a row per item."""
        shape = int(self.items.max()) + 1, len(classes.names)
        return totals_of_codes(self.items, self.labels, self.weights, shape)


def influence_of_items(q: Vector, called: Vector, totals: Vector, classes: Classes) -> Influence:
    """Each table has a row per item and a column per class. An item with no total is not scored."""
    mass = totals.sum(axis=1)
    scored = np.flatnonzero(mass)
    q, called, actual = (_columns(table, scored) for table in (q, called, totals))
    terms = terms_by_item(q, called, actual, classes)
    values = scores_of(sums := summed(terms), classes)
    by_item = np.zeros((len(totals), len(values)))
    # The jackknife overstates a heavy item by 1 / (1 − its share), where the root is right.
    by_item[scored] = _loss(sums, terms, classes) * np.sqrt(1 - mass[scored, None] / mass.sum())
    return Influence(
        list(values), np.hstack([*values.values()])[None], by_item[None], np.zeros((0, len(values)))
    )


def influence_of_ratings(
    q: Vector, called: Vector, ratings: Ratings, classes: Classes
) -> Influence:
    totals = ratings.totals(classes)
    found = influence_of_items(q, called, totals, classes)
    sums = summed(terms_by_item(q.T, called.T, totals.T, classes))
    by_annotation = np.zeros((len(ratings.items), len(found.metrics)))
    scored = np.flatnonzero(ratings.weights)
    for rows in np.array_split(scored, 1 + len(scored) * len(classes.names) // CELLS_AT_ONCE):
        items = ratings.items[rows]
        chances, calls, actual = (_columns(table, items) for table in (q, called, totals))
        rest = actual.copy()
        rest[ratings.labels[rows], np.arange(len(rows))] -= ratings.weights[rows]
        whole, without = (terms_by_item(chances, calls, t, classes) for t in (actual, rest))
        parts = {name: whole[name] - without[name] for name in whole}
        by_annotation[rows] = _loss(sums, parts, classes)
    # Fewer labels per item raise |q − t| whoever gave them, and that is nobody's own influence.
    by_annotation -= np.outer(ratings.shares, by_annotation.sum(axis=0))
    by_item = found.by_item
    if ratings.reweighing:
        change = ratings.reweighing.change(by_annotation)
        by_annotation += change
        by_item = by_item + grouping_matrix(ratings.items) @ change
    return Influence(found.metrics, found.values, by_item, by_annotation)


def _columns(table: Vector, items: Codes) -> Vector:
    return np.ascontiguousarray(table.take(items, axis=0).T)


def _loss(sums: Terms, parts: Terms, classes: Classes) -> Vector:
    """The scores, less those without each of the `parts`: a row per part."""
    rest = {name: sums[name] - parts[name] for name in sums}
    for name in ("actual", "called"):
        rest[name][rest[name] < ROUNDING * sums["actual"].sum()] = 0
    whole, without = scores_of(sums, classes), scores_of(rest, classes)
    return np.array([whole[name] - without[name] for name in whole]).T
