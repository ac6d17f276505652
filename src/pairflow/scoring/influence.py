"""The jackknife: how much each item, and each annotation, influences each score."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from pairflow.data.arrays import Codes, Vector
from pairflow.data.labels import Classes
from pairflow.scoring.metrics import Terms, as_reported, ratio, scores_of, summed, terms_by_item
from pairflow.weighting.rates import Layout, Ratings

STEP = 1e-5  # the step of a numerical derivative, as a share of the total weight
ROUNDING = 1e-11  # a sum below this share of the total weight is rounding error, and is set to 0


@dataclass(frozen=True)
class Influence:
    """Scores, and how much each would fall if one item or one annotation were left out.

    The last axis of each array runs over `metrics`. A study trains many times, and its score is the
    mean over those draws (replicates or seeds).
    """

    metrics: list[str]
    values: Vector  # a row per draw
    by_item: Vector  # for each draw, a row per item
    by_annotation: Vector  # for the mean over the draws; it has no rows if labels are simulated

    def __add__(self, other: Self) -> "Influence":
        return Influence(self.metrics, *map(np.add, self._parts, other._parts))

    def __sub__(self, other: Self) -> "Influence":
        return Influence(self.metrics, *map(np.subtract, self._parts, other._parts))

    def only(self, metrics: Sequence[str]) -> "Influence":
        places = [self.metrics.index(name) for name in metrics]
        return Influence(list(metrics), *(part[..., places] for part in self._parts))

    def updated(self, other: Self) -> "Influence":
        """These scores, with those that `other` has taken from it."""
        places = [self.metrics.index(name) for name in other.metrics]
        parts = [part.copy() for part in self._parts]
        for part, new in zip(parts, other._parts, strict=True):
            part[..., places] = new
        return Influence(self.metrics, *parts)

    def joined(self, other: Self) -> "Influence":
        parts = (np.concatenate(pair, -1) for pair in zip(self._parts, other._parts, strict=True))
        return Influence(self.metrics + other.metrics, *parts)

    @property
    def _parts(self) -> tuple[Vector, Vector, Vector]:
        return self.values, self.by_item, self.by_annotation


def influence_of_items(q: Vector, called: Vector, totals: Vector, classes: Classes) -> Influence:
    """Each array has a row per item and a column per class. Items with no labels are not scored."""
    mass = totals.sum(axis=1)
    scored = np.flatnonzero(totals.any(axis=1))
    q, called, actual = (_columns(table, scored) for table in (q, called, totals))
    terms = terms_by_item(q, called, actual, classes)
    values = as_reported(scores_of(sums := summed(terms), classes), q, actual)
    by_item = np.zeros((len(totals), len(values)))
    # The jackknife inflates a heavy item's influence by 1 / (1 − its share of the weight). The
    # right factor is the square root of that.
    rest = (1 - mass[scored, None] / mass.sum()).clip(0)
    by_item[scored] = _loss(sums, terms, classes) * np.sqrt(rest)
    return Influence(
        list(values), np.hstack([*values.values()])[None], by_item[None], np.zeros((0, len(values)))
    )


def influence_of_ratings(
    q: Vector, called: Vector, ratings: Ratings, classes: Classes, apart: Vector | None = None
) -> Influence:
    """First-order influences, which allow for the weights and leans being estimated too.

    Leaving out an item or an annotation also changes how the levels compare. If `q` is a mean
    over annotators, they move it too: `apart` then has each annotation's prediction minus `q`.
    """
    found = influence_of_items(q, called, ratings.totals, classes)
    moves: Iterable[tuple[Vector, Vector]] = ()
    if apart is not None:
        moves = zip(apart.T[1:, :, None], _gains_by_q(q, called, ratings, classes), strict=True)
    return _with_annotations(found, _gradients(q, called, ratings, classes), ratings, moves)


def influence_of_gradients(values: Terms, gradients: Vector, ratings: Ratings) -> Influence:
    """For scores whose derivatives by `ratings.totals` are known: by class, item and metric."""
    totals = ratings.totals.T[..., None]
    gradients = gradients * totals.any(axis=0)
    # An item pulls its class's mean towards itself. This undoes that, as n − 1 does in a variance.
    rest = 1 - ratio(totals, totals.sum(axis=1, keepdims=True))
    by_item = ratio(totals * gradients, np.sqrt(rest.round(9).clip(0))).sum(axis=0)
    found = Influence(list(values), np.array([[*values.values()]]), by_item[None], np.zeros(0))
    return _with_annotations(found, iter(gradients), ratings)


def _with_annotations(
    found: Influence,
    gradients: Iterator[Vector],
    ratings: Ratings,
    moves: Iterable[tuple[Vector, Vector]] = (),
) -> Influence:
    """`moves` has whatever else the annotations move: a column of them, and its derivatives."""
    layout, comparison, weights = ratings.layout, ratings.comparison, ratings.weights[:, None]
    shares, first = np.asarray(ratings.shares), next(gradients)
    worth, on_slopes = first[layout.items], np.zeros((len(weights), len(found.metrics)))
    # The labels sum to 1, so each other class is measured against the first.
    gains = zip(ratings.labels.T[1:, :, None], (later - first for later in gradients), strict=True)
    for labels, by_move in chain(gains, moves):
        gain = by_move[layout.items]
        worth += gain * labels
        # A label also affects the estimated leans, which are subtracted from all the labels.
        if comparison:
            exposure = comparison.marks.T @ (weights * gain)
            exposure -= np.outer(shares, weights.T @ gain)
            surprise = comparison.votes[:, None] * layout.less_item_means(labels)
            on_slopes -= comparison.within_items(exposure) * surprise
    by_item = found.by_item[0]
    if comparison:
        leans = comparison.leans(comparison.slopes(worth), shares)
        worth -= leans
        by_item = by_item + layout.by_item @ (on_slopes - weights * leans)
    within = weights * layout.less_item_means(worth) + on_slopes
    return Influence(found.metrics, found.values, by_item[None], of_voters(layout, within, by_item))


def of_voters(layout: Layout, within: Vector, by_item: Vector) -> Vector:
    """Each annotation's influence, given its weighted deviation from its item's mean (`within`).

    If an annotation is left out, the item's other annotators take over its weight. If there are no
    others, the item is left out too.
    """
    workloads = (layout.by_person @ layout.votes)[layout.annotators]
    # The item's mean includes 1 / raters of the annotator's own lean, which is restored here. The
    # pool's mean includes the share `workloads` of it, and `Annotators` corrects for that part.
    found = within * (layout.raters / (layout.raters - 1).clip(1) * (1 - workloads))[:, None]
    alone = np.flatnonzero(layout.raters == 1)
    found[alone] = layout.of_vote[alone, None] * by_item[layout.items[alone]]
    return np.asarray(found)


def _gradients(q: Vector, called: Vector, ratings: Ratings, classes: Classes) -> Iterator[Vector]:
    """For each class, the derivatives of the scores by each item's total of it. A row per item."""
    scored = np.flatnonzero(ratings.totals.any(axis=1))
    q, called, actual = (_columns(table, scored) for table in (q, called, ratings.totals))
    terms = terms_by_item(q, called, actual, classes)
    sums, step = summed(terms), STEP * actual.sum()
    for nudge in np.eye(len(actual))[:, :, None] * step / len(scored):
        nudged = terms_by_item(q, called, actual + nudge, classes)
        parts = {name: (terms[name] - nudged[name]) * len(scored) for name in terms}
        lost = _loss(sums, parts, classes)
        gradient = np.zeros((len(ratings.totals), lost.shape[1]))
        gradient[scored] = -lost / step
        yield gradient


def _gains_by_q(q: Vector, called: Vector, ratings: Ratings, classes: Classes) -> Iterator[Vector]:
    """For each later class, the derivatives by the part of `q` moved to it from the first."""
    mass = ratings.totals.sum(axis=1)
    scored = np.flatnonzero(np.abs(mass) > ROUNDING)
    q, called, actual = (_columns(table, scored) for table in (q, called, ratings.totals))
    terms, unit = terms_by_item(q, called, actual, classes), np.eye(len(q))[:, :, None]
    for move in unit[1:] - unit[0]:
        # Step both ways, since a good model's distances lie at their kink, at 0.
        up, down = (terms_by_item(q + move * to, called, actual, classes) for to in (STEP, -STEP))
        lost = _loss(summed(terms), {name: down[name] - up[name] for name in terms}, classes)
        gain = np.zeros((len(mass), lost.shape[1]))
        gain[scored] = -lost / (2 * STEP * mass[scored, None])
        yield gain


def _columns(table: Vector, items: Codes) -> Vector:
    return np.ascontiguousarray(table.take(items, axis=0).T)


def _loss(sums: Terms, parts: Terms, classes: Classes) -> Vector:
    """How much the scores fall when each of the `parts` is left out. Returns a row per part."""
    rest = {name: sums[name] - parts[name] for name in sums}
    for name in ("actual", "called"):
        rest[name][np.abs(rest[name]) < ROUNDING * sums["actual"].sum()] = 0
    whole, without = scores_of(sums, classes), scores_of(rest, classes)
    return np.array([whole[name] - without[name] for name in whole]).T
