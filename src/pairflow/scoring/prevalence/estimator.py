"""Each class's share of a corpus, from judges who scored all of it and people who labelled some.

    both = people + slopes × (the judges' means on the corpus − their means on the sample)

This is the regression estimator of survey sampling, also known as prediction-powered inference.
The share is that of this very corpus, so the items add no variance once all are labelled.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from pairflow.data.arrays import Vector
from pairflow.data.corpus import Corpus
from pairflow.scoring.intervals import NO_WIDTH, Annotators, standard_errors
from pairflow.scoring.means import Means, wilson
from pairflow.weighting.rates import Ratings

PENALTIES = 2.0 ** np.arange(5, -8, -1)  # each shrinks a lone slope by 1 / (1 + penalty)
DOUBT = 1.5  # a penalty's gain counts only beyond this many of its standard errors
Z = 1.96


@dataclass(frozen=True)
class Estimate:
    """Each array has an entry per class. The variances are summed over the classes."""

    value: Vector
    low: Vector
    high: Vector
    variance: float
    of_annotators: float  # the part of the variance that comes from who the annotators are
    spared: float  # the further variance that there would be if the corpus were endless


def signals_of(corpus: Corpus, judge: str) -> Vector:
    """What the judge says of each labelled item, in standard deviations from the corpus's mean.

    There is a column per class, and one for giving no answer, which may tell something too.
    """
    q, blank = corpus.answers[judge], corpus.is_blank(judge)
    columns = np.column_stack([np.where(blank[:, None], q[~blank].mean(axis=0), q), blank])
    spread = columns.std(axis=0)
    return np.asarray(
        (columns[corpus.sample] - columns.mean(axis=0))
        / np.where(spread > NO_WIDTH, spread, np.inf)
    )


class Sample:
    """The labelled items, with their labels as the pool or the population would give them."""

    def __init__(self, ratings: Ratings, one_hot: Vector, corpus_size: int) -> None:
        self.ratings, self.one_hot, self.corpus_size = ratings, one_hot, corpus_size
        self.weights = ratings.layout.by_item @ ratings.weights
        # An item's chance of being drawn follows from its weight.
        self.drawn = (1 / (corpus_size * ratings.layout.by_item @ ratings.layout.votes)).clip(0, 1)
        annotators = Annotators(ratings)
        # One annotator, or one in each level, cannot show how annotators differ.
        self.annotators = annotators if np.isfinite(annotators.factors).all() else None
        self.people = self._estimate(np.zeros((len(self.weights), one_hot.shape[1])), 0)

    def with_judges(self, signals: Vector) -> Estimate:
        """`signals` has a row per labelled item, and columns whose means on the corpus are 0."""
        means, undrawn = Means(self.ratings, self.one_hot), np.sqrt(1 - self.drawn)[:, None]
        y = undrawn * means.influence(self.ratings.weights).by_item[0]
        sizes = undrawn * self.weights[:, None]
        x = sizes * (signals - self.weights @ signals)
        slopes, leverage = _ridge(x, y, (sizes**2).sum() + NO_WIDTH)
        return self._estimate(signals @ slopes, leverage)

    def worth(self, both: Estimate) -> float:
        """By what share the sample must grow for people alone to give so narrow an interval.

        The annotators grow in number too. More work by the same ones would narrow it less, and
        would flatter the judge.
        """
        people = self.people
        before, after = (((one.high - one.low) ** 2).sum() for one in (people, both))
        if after >= before:
            return 0
        variance = people.variance * after / before
        growth = (people.variance - variance) / (variance + people.spared)
        return float(min(growth, self.corpus_size / len(self.weights) - 1))

    def _estimate(self, fitted: Vector, leverage: Vector | float) -> Estimate:
        """`fitted` says how far the judges put each labelled item above the corpus's mean."""
        ratings, layout, drawn = self.ratings, self.ratings.layout, self.drawn[:, None]
        value = (ratings.rate - self.weights @ fitted).clip(0)
        value /= value.sum()
        found = Means(ratings, self.one_hot - fitted[layout.items]).influence(ratings.weights)
        # An item pulls the mean and the slopes towards itself. Dividing undoes that.
        rest = np.sqrt(1 - self.weights.clip(0, 0.5)) * (1 - leverage)
        whole = (found.by_item[0] / rest[:, None]) ** 2
        # An item that was sure to be drawn adds only the noise of its labels.
        by_vote = (layout.by_pair @ found.by_annotation)[layout.pairs] ** 2
        noise = layout.by_item @ (by_vote * (layout.of_item * (layout.raters - 1).clip(1))[:, None])
        squares = (1 - drawn) * whole + drawn * noise
        se, freedom = standard_errors(
            replace(found, by_item=np.sqrt(squares)[None]), self.annotators
        )
        size = np.maximum(value * (1 - value), se.clip(NO_WIDTH, 0.25)) / se.clip(NO_WIDTH) ** 2
        low, high = wilson(value, size, stdtrit(freedom, 0.975) * (se > NO_WIDTH))
        predicted = (value + fitted).clip(0, 1)
        low = np.minimum(low, value - self._unseen(predicted)).clip(0)
        high = np.maximum(high, value + self._unseen(1 - predicted)).clip(max=1)
        variance = (se**2).sum()
        return Estimate(
            value, low, high, variance, variance - squares.sum(), (whole - squares).sum()
        )

    def _unseen(self, predicted: Vector) -> Vector:
        """How far a share could fall through a kind of item that the sample missed altogether.

        The sample's spread shows nothing of that. Such a kind may be as common as Wilson's limit
        for 0 of n, and each of its items may lose all the share that is `predicted` for it.
        """
        of_labels = self.ratings.layout.by_item @ self.ratings.weights**2
        squares = Z**2 * ((1 - self.drawn) * self.weights**2 + self.drawn * of_labels)
        total = (np.abs(self.weights) @ predicted).clip(NO_WIDTH)
        return np.asarray(squares @ predicted**2 / total / (1 + squares.sum()))


def _ridge(x: Vector, y: Vector, scale: float) -> tuple[Vector, Vector | float]:
    """The slopes of `y` on `x`, and each row's leverage.

    The penalty is the one that best predicts rows that were left out. The slopes are 0 unless that
    gain is beyond doubt, so a useless judge does no harm. All classes share the penalty, which
    keeps their shares summing to 1.
    """
    rows, strengths, columns = np.linalg.svd(x, full_matrices=False)
    along, most = rows.T @ y, 0.0
    best: tuple[Vector, Vector | float] = np.zeros((x.shape[1], y.shape[1])), 0.0
    for penalty in scale * PENALTIES:
        factors = strengths / (strengths**2 + penalty)
        slopes = columns.T @ (factors[:, None] * along)
        # Centring used up a row. If that is ignored, many judges seem to predict every row exactly.
        leverage = (rows**2 @ (factors * strengths) * len(x) / (len(x) - 1)).clip(max=1 - NO_WIDTH)
        gains = (y**2 - ((y - x @ slopes) / (1 - leverage[:, None])) ** 2).sum(axis=1)
        if (gain := gains.sum() - DOUBT * gains.std() * np.sqrt(len(gains))) > most:
            most, best = gain, (slopes, leverage)
    return best
