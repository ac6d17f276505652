"""What a rate or a score is: the mean over items of the pool's or the population's value on each.

Items count once unless the user weighs them, an annotator's repeats of an item share one vote, and
levels are compared on the same items. Training has other weights, those of `weights.py`.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from pairflow.base.errors import InputError
from pairflow.data.arrays import Codes, Mask, Vector
from pairflow.data.labels import Classes
from pairflow.data.pool import Pool
from pairflow.settings.options import Weighting
from pairflow.weighting.comparison import ROUNDING, Comparison, grouping_matrix
from pairflow.weighting.weights import full_target, weights_of

LEAST_SHARE = 0.01
ASSUMES_RANDOM_ITEMS = (
    "The groups share too few items to be compared on the same ones, so the population's figures "
    "assume that items were dealt out to the annotators at random."
)


class Layout:
    """Who rated which item, and what each annotation counts for before any weighing."""

    def __init__(
        self, items: Codes, annotators: Codes, counts_for: Vector, by_labels: bool
    ) -> None:
        """`counts_for` is the weight of each annotation's item, or 0 to leave it out."""
        self.items, self.annotators = items, annotators
        self.pairs = pd.factorize(annotators.astype(np.int64) * (int(items.max()) + 1) + items)[0]
        counted = counts_for > 0
        self.of_vote = counted / np.bincount(self.pairs, counted).clip(1)[self.pairs]
        self.raters = np.bincount(items, self.of_vote).round().clip(1)[items]
        self.of_item = self.of_vote / self.raters
        votes = counts_for * self.of_item
        if by_labels:
            votes *= np.bincount(items, counted)[items]
        self.votes: Vector = votes / votes.sum()

    @cached_property
    def by_item(self) -> sparse.csc_array:
        return grouping_matrix(self.items)

    @cached_property
    def by_person(self) -> sparse.csc_array:
        return grouping_matrix(self.annotators)

    @cached_property
    def by_pair(self) -> sparse.csc_array:
        return grouping_matrix(self.pairs)

    def less_item_means(self, values: Vector) -> Vector:
        """`values` has a row per annotation."""
        return np.asarray(values - (self.by_item @ (self.of_item[:, None] * values))[self.items])


@dataclass(frozen=True)
class Ratings:
    """Annotations under the weights that make their sums the pool's or a population's."""

    layout: Layout
    labels: Vector  # a row per annotation: one-hot, less its levels' lean from the population
    weights: Vector  # they sum to 1, and one may be negative
    comparison: Comparison | None = None
    shares: Vector | None = None  # the population's, of the comparison's levels
    scored: Mask | None = None  # by item; the others only show how levels differ. None is all

    @cached_property
    def totals(self) -> Vector:
        """The weight of each class, a row per item."""
        return np.asarray(self.layout.by_item @ (self.scored_weights[:, None] * self.labels))

    @property
    def rate(self) -> Vector:
        """Each class's share."""
        return np.asarray(self.totals.sum(axis=0) / self.totals.sum())

    @property
    def scored_weights(self) -> Vector:
        return (
            self.weights if self.scored is None else self.weights * self.scored[self.layout.items]
        )

    @property
    def assumes_random_items(self) -> bool:
        return bool(self.comparison and self.comparison.assumes_random_items)

    def where(self, rows: Codes) -> tuple[Codes, Self]:
        """The items of these rows, and the rows with their weights taken as fixed."""
        items, places = np.unique(self.layout.items[rows], return_inverse=True)
        layout = Layout(places, self.layout.annotators[rows], self.layout.votes[rows], False)
        weights = self.weights[rows] / self.weights[rows].sum()
        return items, type(self)(layout, self.labels[rows], weights)


@dataclass(frozen=True)
class Panel:
    """All the annotations, of which a rate may use some."""

    items: Codes
    labels: Codes
    classes: Classes
    pool: Pool

    @classmethod
    def of(cls, rows: pd.DataFrame, pool: Pool) -> Self:
        """`rows` has the categories `item` and `label`."""
        items, labels = rows["item"].array.codes, rows["label"].array.codes
        return cls(items.astype(np.intp), labels, Classes.of(rows["label"]), pool)

    @property
    def one_hot(self) -> Vector:
        return np.asarray(np.eye(len(self.classes.names))[self.labels])

    def where(self, rows: Codes) -> tuple[Codes, Self]:
        """The items of these rows, and the rows with those items numbered from 0."""
        items, places = np.unique(self.items[rows], return_inverse=True)
        return items, type(self)(places, self.labels[rows], self.classes, self.pool.where(rows))

    def as_pool(self, used: Mask | None = None) -> Ratings:
        """The annotators as they are."""
        pool = self.pool
        counts_for = pool.counts_for if used is None else pool.counts_for * used
        layout = Layout(self.items, pool.annotators, counts_for, pool.by_labels)
        return Ratings(layout, self.one_hot, layout.votes)

    def base_votes(self, as_pool: Ratings) -> Vector:
        votes = as_pool.weights * (1 if self.pool.base is None else self.pool.base)
        return np.asarray(votes / votes.sum())

    def as_population(self, used: Mask | None = None) -> Ratings:
        """Raises an `InputError` if these annotations cannot stand for the pool's targets."""
        ratings, pool = self.as_pool(used), self.pool
        votes = self.base_votes(ratings)
        known = (votes > 0) & pool.stands_for_someone
        weights_of(replace(pool, counted=known), Weighting())  # for its refusals
        comparison = Comparison(self.items, pool.strata, votes)
        shares = np.hstack(
            [full_target(levels, votes, pool.targets[name]) for name, levels in pool.strata.items()]
        )
        # These leans sum to 0 under the weights. But if they stayed in the labels, the items that
        # several groups rated would take the correction that is due to all the others.
        leans = comparison.leans(comparison.slopes(ratings.labels, across_items=False), shares)
        labels = ratings.labels - _on_logit_scale(leans, ratings, self.classes.ordered)
        return Ratings(ratings.layout, labels, comparison.weights(shares), comparison, shares)

    def as_population_on(self, scored: Mask, allowed: Mask | None = None) -> Ratings:
        """On the items of the rows `scored`. If those cannot compare the levels, `allowed` help."""
        own = None
        with suppress(InputError):
            own = self.as_population(scored)
        if own and not own.assumes_random_items:
            return own
        wider = replace(self.as_population(allowed), scored=np.bincount(self.items, scored) > 0)
        return own if own and wider.assumes_random_items else wider


def _on_logit_scale(leans: Vector, pool: Ratings, is_ordered: bool) -> Vector:
    """Scale each item's leans by p (1 − p), relative to the items that they were measured on.

    A group that is 15 points stricter on a toxic queue is less so on a harmless one. An item's p is
    foreseen from who rated it, so if items were dealt out at random, nothing changes.
    """
    layout, votes = pool.layout, pool.weights
    y = pool.labels - leans
    if is_ordered:  # a lean moves the cuts between the classes
        y, leans = y.cumsum(axis=1), leans.cumsum(axis=1)
    within = layout.less_item_means(leans)
    raters = leans - within - votes @ leans
    slopes = votes @ (raters * y) / (votes @ raters**2 + ROUNDING)
    p = (votes @ y + slopes * raters).clip(LEAST_SHARE, 1 - LEAST_SHARE)
    told = votes @ within**2
    usual = votes @ (within**2 * p * (1 - p))
    leans = leans * (p * (1 - p) * told + ROUNDING**2) / (usual + ROUNDING**2)
    if is_ordered:
        return np.asarray(np.diff(leans, prepend=0))
    return np.asarray(leans - leans.sum(axis=1, keepdims=True) * p / p.sum(axis=1, keepdims=True))
