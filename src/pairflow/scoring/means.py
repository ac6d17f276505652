"""Means of a value per annotation, such as a rate, for the pool, a population or one level."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pairflow.data.arrays import Vector
from pairflow.scoring.influence import Influence, of_voters
from pairflow.scoring.intervals import Annotators, reach_of, standard_errors
from pairflow.weighting.comparison import Comparison
from pairflow.weighting.rates import Ratings
from pairflow.weighting.weights import effective_size


@dataclass(frozen=True)
class Mean:
    """A mean and its uncertainty. Each array has an entry per column that was averaged."""

    value: Vector
    se: Vector  # over items and annotators
    freedom: Vector
    annotators: float  # the effective number of annotators

    @property
    def reach(self) -> Vector:
        return reach_of(self.se, self.freedom)


class Means:
    """Weighted means of `y`, which has a row per annotation of `ratings`."""

    def __init__(self, ratings: Ratings, y: Vector) -> None:
        self.ratings, self.y = ratings, y
        if comparison := ratings.comparison:
            y = y - comparison.leans(comparison.slopes(y), comparison.mean)
        self.residuals = y - (comparison.votes if comparison else ratings.weights) @ y
        self.within = ratings.layout.less_item_means(self.residuals)

    def under(self, weights: Vector, less: Vector | float = 0) -> Mean:
        """The mean under `weights`, minus the mean under the weights `less`.

        `weights` must come from the comparison of these ratings.
        """
        found = self.influence(weights - less)
        annotators = Annotators(replace(self.ratings, weights=weights))
        size = effective_size(annotators.by_person @ weights)
        return Mean(found.values[0], *standard_errors(found, annotators), size)

    def by_annotator(self) -> Vector:
        """About how much the ratings' mean would fall if each annotator were left out."""
        annotators, found = Annotators(self.ratings), self.influence(self.ratings.weights)
        rest = np.where(annotators.seen, 1 - annotators.leverage, np.nan)
        return np.asarray(annotators.by_person @ found.by_annotation / rest[:, None])

    def influence(self, weights: Vector) -> Influence:
        layout, weights = self.ratings.layout, weights[:, None]
        by_item = layout.by_item @ (weights * self.residuals)
        by_annotation = of_voters(layout, weights * self.within, by_item)
        return Influence([], weights.T @ self.y, by_item[None], by_annotation)


class Levels:
    """The means of one variable's levels, each estimated as if the level had rated every item."""

    def __init__(self, pool: Ratings, levels: pd.Series, y: Vector) -> None:
        self.comparison = Comparison(pool.layout.items, levels.to_frame(), pool.weights)
        self.names = levels.cat.categories
        self.means = Means(replace(pool, comparison=self.comparison), y)
        sums = self.comparison.marks.T @ (pool.weights[:, None] * y)
        self._own_means = sums / self.comparison.mean.clip(1e-300)[:, None]
        self.present = list(self.names[self.comparison.mean > 0])
        self.on_same_items = list(self.names[self.comparison.on_same_items])

    def mean(self, level: str) -> Mean:
        return self.means.under(self._weights(level))

    def on_own_items(self, level: str) -> Vector:
        """The level's plain mean, which also reflects which items it happened to rate."""
        return np.asarray(self._own_means[self.names.get_loc(level)])

    def gap(self, level: str) -> Mean:
        """The level's mean minus the pool's."""
        return self.means.under(self._weights(level), self.comparison.votes)

    def _weights(self, level: str) -> Vector:
        return self.comparison.weights(1.0 * (self.names == level))


def wilson(share: Vector | float, size: Vector | float, t: Vector | float) -> Vector:
    """The ends of Wilson's interval for a `share` of `size` observations, at the quantile `t`."""
    middle = share + t**2 / (2 * size)
    reach = t * np.sqrt(share * (1 - share) / size + t**2 / (4 * size**2))
    return np.asarray(np.clip(np.array([middle - reach, middle + reach]) / (1 + t**2 / size), 0, 1))
