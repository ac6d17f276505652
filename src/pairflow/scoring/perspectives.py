"""Score predictions per annotator: on each annotator's own label, and averaged over an item's.

`q`, `called` (one-hot) and `labels` (one-hot) have a row per annotation of `ratings`, which hold
the annotations' items and weights.
"""

import numpy as np
import pandas as pd

from pairflow.data.arrays import Vector
from pairflow.data.labels import Classes
from pairflow.scoring.influence import Influence, influence_of_ratings
from pairflow.scoring.means import Means
from pairflow.scoring.metrics import costs
from pairflow.weighting.rates import Ratings

NO_WEIGHT = 1e-12


def influence_per_annotator(
    q: Vector, called: Vector, labels: Vector, by_mean: Vector, ratings: Ratings, classes: Classes
) -> Influence:
    """Every metric. LeWiDi's `costs` are of each annotator's own label, the rest of `averaged`.

    `by_mean` has the class that is called on each item.
    """
    mean = averaged(q, ratings, classes)
    apart = ratings.less_leans(q, classes.ordered) - mean[ratings.layout.items]
    found = influence_of_ratings(mean, by_mean, ratings, classes, apart)
    return found.updated(on_own_labels(own_losses(called, labels, classes), ratings))


def own_losses(called: Vector, labels: Vector, classes: Classes) -> pd.DataFrame:
    """Each annotation's error and, on a scale, its normalised absolute distance."""
    return pd.DataFrame(
        {name: (called @ cost * labels).sum(axis=1) for name, cost in costs(classes).items()}
    )


def on_own_labels(losses: pd.DataFrame, ratings: Ratings) -> Influence:
    """The means of `losses`, which are indexed by the annotations that are scored.

    They are undefined if other items are needed to compare the levels, since those have no losses.
    """
    y = losses.reindex(range(len(ratings.weights)), fill_value=0).to_numpy()
    found = Means(ratings, y).influence(ratings.weights)
    values = found.values.clip(0, 1) * (1 if ratings.scored is None else np.nan)
    return Influence(list(losses), values, found.by_item, found.by_annotation)


def averaged(q: Vector, ratings: Ratings, classes: Classes) -> Vector:
    """Each item's prediction, formed from its annotators' exactly as the reference is from labels.

    So a model that knows every label matches the reference. Like the reference's shares, these can
    leave [0, 1]: clipping them would bias the model's rate.
    """
    by_item, weights = ratings.layout.by_item, ratings.weights[:, None]
    totals, mass = by_item @ (weights * ratings.less_leans(q, classes.ordered)), by_item @ weights
    placeholder = np.full(totals.shape, 1 / q.shape[1])
    return np.asarray(np.divide(totals, mass, out=placeholder, where=np.abs(mass) > NO_WEIGHT))
