"""Each item's label in a population, by multilevel regression and post-stratification."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pairflow.base.errors import InputError
from pairflow.data.arrays import Codes, Vector
from pairflow.estimating.effects import ItemUncertainty, first_of, predict_effects
from pairflow.estimating.intervals import share_intervals
from pairflow.estimating.queues import queue_effects
from pairflow.estimating.variances import (
    ANNOTATOR,
    GROUPS,
    GROUPS_ON_ITEMS,
    ITEM,
    NOISE,
    Design,
    Term,
    design_of,
    variances_of,
)

LEAST_SHARE = 1e-3
LEAST_NOISE = 1e-3  # as a share of all variance; with no noise, the equations are singular


@dataclass(frozen=True)
class Estimate:
    """A row per item."""

    shares: Vector  # a column per class
    low: Vector  # with two classes, the 95% interval of the second one's share
    high: Vector


class ItemModel:
    """A linear mixed model of each class's indicator, with one set of variances for all classes.

    `items` are numbered from 0 with no gap.
    """

    def __init__(
        self, items: Codes, annotators: Codes, levels: Mapping[str, Codes], y: Vector
    ) -> None:
        """`y` has a row per annotation, with that annotation's share of each class."""
        design, self.y, self.levels = design_of(items, annotators, levels), y, levels
        groups = [codes for term, codes in design.items() if term.source == GROUPS]
        # If groups rated different queues of items, remove the difference between the queues.
        # Otherwise it would be mistaken for a difference between the groups.
        self.queues = queue_effects(design[ITEM], groups, y)
        y = y - self.queues[design[ITEM]]
        expected = _expected_by_levels(design, y)
        # A group whose rate is nearer ½ varies more from item to item, as on the logit scale.
        spread = (expected * (1 - expected)).sum(axis=1)
        self.scale = spread / spread.mean()
        scaled = (y - expected) / self.scale[:, None]
        # Halve the variance, so that the indicators of two classes count as one outcome.
        estimated = variances_of(design, scaled / np.sqrt(2), self.scale)
        if np.isnan(estimated[ITEM]):
            raise InputError(
                "It takes several items, and some with more than one annotation, to tell how "
                "items differ from how annotators do. Add annotations."
            )
        self.variances = _floored(estimated, design)
        self.design = {term: design[term] for term in design if self.variances[term] > 0}
        # The first class needs no fit: its share is 1 minus the other classes' shares.
        self.effects = predict_effects(self.design, scaled[:, 1:], self.variances, self.scale)
        self.on_items = [term for term in self.design if term.source == GROUPS_ON_ITEMS]
        self.unknown = [
            term.variable
            for term in design
            if term.source == GROUPS_ON_ITEMS
            and design[term].max() in (len(y) - 1, design[ITEM].max())
        ]
        self.uncertainty = ItemUncertainty(
            self.design, [ITEM, *self.on_items], self.variances, self.scale
        )

    def estimate(self, weights: Vector, rate: Vector | None = None) -> Estimate:
        """Estimate each item's shares in the population that these annotation `weights` represent.

        The weights must have a positive sum. A single weight may be negative, and an item's weights
        may sum to 0. The mean of the shares is `rate` if given, or else the labels' weighted mean.
        """
        weights, items = weights / weights.sum(), self.design[ITEM]
        scaled = weights * self.scale
        leans = scaled.sum() * self.effects[ITEM]
        unseen, parts = np.zeros(len(leans)), [np.full(len(leans), scaled.sum())]
        for term in self.on_items:
            levels = self.levels[term.variable]
            population, item_of = np.bincount(levels, scaled), first_of(self.design[term], items)
            parts.append(part := population[first_of(self.design[term], levels)])
            np.add.at(leans, item_of, part[:, None] * self.effects[term])
            # Where nobody of a level rated an item, that level's lean on it is wholly unknown.
            unseen += self.variances[term] * (
                population @ population - np.bincount(item_of, part**2)
            )
        leans = np.column_stack([-leans.sum(axis=1), leans]) + self.queues
        mass = np.bincount(items, weights).astype(float)
        # Negative weights can take a rare class below 0.
        rate = np.maximum(weights @ self.y if rate is None else rate, 0)
        shares = _with_mean(leans, mass, rate / rate.sum())
        variance = self.uncertainty.variances(np.concatenate(parts)) + unseen
        variance += self._of_the_mean(weights)
        return Estimate(shares, *share_intervals(shares[:, -1], variance))

    def _of_the_mean(self, weights: Vector) -> float:
        """The variance of the weighted rate, which every estimate shares."""
        variance = self.variances[NOISE] * self.scale @ weights**2
        if ANNOTATOR in self.design:
            by_annotator = np.bincount(self.design[ANNOTATOR], weights * self.scale)
            variance += self.variances[ANNOTATOR] * by_annotator @ by_annotator
        return float(variance)


def _expected_by_levels(design: Design, y: Vector) -> Vector:
    """Each annotation's class probabilities from its levels, fitted without item × level terms."""
    simple = {term: codes for term, codes in design.items() if term.source != GROUPS_ON_ITEMS}
    mean, variances = y.mean(axis=0), _floored(variances_of(simple, y / np.sqrt(2)), simple)
    simple = {term: codes for term, codes in simple.items() if variances[term] > 0}
    leans = np.zeros((len(y), y.shape[1] - 1))
    if groups := [term for term in simple if term.source == GROUPS]:
        effects = predict_effects(simple, y[:, 1:], variances, np.ones(len(y)))
        for term in groups:
            leans += effects[term][simple[term]]
    leans -= leans.mean(axis=0)
    expected = np.maximum(mean + np.column_stack([-leans.sum(axis=1), leans]), mean / 4)
    return np.asarray(expected / expected.sum(axis=1, keepdims=True))


def _floored(variances: Mapping[Term, float], design: Design) -> dict[Term, float]:
    """Raise each item-related variance to at least its standard error: 0 would claim certainty."""
    floored = {term: float(np.nan_to_num(variance)) for term, variance in variances.items()}
    floored[NOISE] = max(floored[NOISE], LEAST_NOISE * sum(floored.values()))
    for term, codes in design.items():
        if term.source not in (GROUPS, ANNOTATOR.source) and not np.isnan(variances[term]):
            sizes = np.bincount(codes).astype(float)
            pairs = max(sizes @ (sizes - 1) / 2, 1)
            floored[term] = max(floored[term], floored[NOISE] / np.sqrt(pairs))
    return floored


def _with_mean(leans: Vector, mass: Vector, rate: Vector) -> Vector:
    """Shift `leans` into valid distributions whose mean, weighted by `mass`, is `rate`."""
    offset, least = rate - mass @ leans, np.minimum(LEAST_SHARE, rate / 2)
    for _ in range(1000):
        shares = np.maximum(leans + offset, least)
        shares /= shares.sum(axis=1, keepdims=True)
        offset += (gap := rate - mass @ shares)
        if np.abs(gap).max() < 1e-10:
            break
    return np.asarray(shares)
