"""The margin of error of the population's rate, now and after recruiting."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, special

from pairflow.auditing.cells import Cells
from pairflow.auditing.components import components_of
from pairflow.auditing.outcomes import class_shares, outcomes
from pairflow.base.errors import InputError
from pairflow.data.arrays import Vector
from pairflow.data.crowd import Crowd
from pairflow.weighting.raking import rake_trials

# With less than these, the variances are guesses.
LEAST_FREEDOM, LEAST_SHARED_ITEMS, LEAST_OTHER_LABELS = 5, 10, 10
LEAST_WEIGHT = 1e-9  # a level may have a target of 0, and sums of squares divide by weights


@dataclass(frozen=True)
class Forecast:
    """Each recruit labels `items_each` of their cell, drawn at random from all the `items`."""

    cells: Cells
    outcomes: list[str]
    variances: Vector  # rows: items, annotators, noise; a column per outcome
    # By cell and outcome, factors on those variances: labels vary most at a rate of ½.
    annotator_factors: Vector
    noise_factors: Vector
    item_freedom: float
    annotator_freedom: float
    items: int
    items_each: Vector
    repeats: float  # how often an annotator typically labels one item
    item_products: Vector  # for two cells, Σ over items of the product of their annotations
    pair_squares: Vector  # by cell, Σ (an annotator's annotations of one item)²

    def parts(self, plans: Vector) -> Vector:
        """The rate's variance by plan, source and outcome. NaN if a plan cannot be weighed.

        A source adds its variance × Σ (the share of all weight on one of its draws)².
        """
        cells, each = self.cells, self.items_each * self.repeats
        annotations = cells.annotations + plans * each
        weights, met = rake_trials(cells.margins, annotations)
        weights /= (weights * annotations).sum(axis=1, keepdims=True)
        old_share, squared = weights @ cells.annotations, weights**2
        new_people = (squared * plans) @ each**2
        new_pairs = (squared * plans) @ (each**2 / self.items_each)
        on_items = ((weights @ self.item_products) * weights).sum(axis=1)
        on_items += (1 - old_share**2 - new_people) / self.items + new_pairs
        on_people = (squared * (cells.squares + plans * each**2)) @ self.annotator_factors
        pairs = self.pair_squares + plans * each**2 / self.items_each
        on_pairs = (squared * pairs) @ self.noise_factors
        squares = np.stack(np.broadcast_arrays(on_items[:, None], on_people, on_pairs), axis=1)
        return np.where(met[:, None, None], squares, np.nan) * self.variances

    def floor(self) -> Vector:
        """The parts with endless recruits: only the items', which then count equally."""
        return np.asarray(self.variances * np.array([[1 / self.items], [0], [0]]))

    def points(self, parts: Vector) -> Vector:
        """Half the 95% interval of each outcome. Student's t allows for estimated variances."""
        of_items, of_people = parts[..., 0, :], parts[..., 1:, :].sum(axis=-2)
        share = of_items / (of_items + of_people).clip(1e-300)
        freedom = 1 / (share**2 / self.item_freedom + (1 - share) ** 2 / self.annotator_freedom)
        return np.asarray(100 * special.stdtrit(freedom, 0.975) * np.sqrt(of_items + of_people))

    def precision(self, plans: Vector) -> Vector:
        """The planner's score: 1 / the widest margin."""
        widest = self.points(self.parts(plans)).max(axis=1)
        return np.where(np.isnan(widest), self.cells.unweighable_score(plans), 1 / widest)


def forecast_of(crowd: Crowd, cells: Cells) -> Forecast:
    """Raises an `InputError` if the pool says too little about a source of variance."""
    item = pd.factorize(crowd.rows["item"].cat.codes, sort=True)[0]
    who = pd.factorize(crowd.pool.annotators, sort=True)[0]
    _, pair_rows, pair, pair_sizes = np.unique(
        who * (item.max() + 1) + item, return_index=True, return_inverse=True, return_counts=True
    )
    labels = crowd.rows["label"].cat.codes.to_numpy()
    if len(labels) - np.bincount(labels).max() < LEAST_OTHER_LABELS:
        raise InputError(
            f"Fewer than {LEAST_OTHER_LABELS} annotations differ from the commonest label. "
            "Collect more first."
        )
    if (shared_items := (np.bincount(item[pair_rows]) > 1).sum()) < LEAST_SHARED_ITEMS:
        raise InputError(
            f"Fewer than {LEAST_SHARED_ITEMS} items have two annotators, too few to tell how much "
            "items differ. Have more items labelled twice first."
        )
    shares = outcomes(crowd.classes) if crowd.classes.binary else class_shares(crowd.classes)
    y = np.column_stack([share.by_class for share in shares])[labels]
    (weights,), (weighable,) = rake_trials(cells.margins, cells.annotations[None])
    weights = weights.clip(LEAST_WEIGHT) if weighable else np.ones_like(weights)
    found = components_of(y, [item, who, pair], cells, weights)
    if found.annotator_freedom < LEAST_FREEDOM - 1e-6:
        raise InputError(
            "Too few annotators share a level to tell how much they differ. Recruit a few more "
            "for each level first, or name fewer variables in --on."
        )
    items, size = int(item.max()) + 1, len(cells.names)
    counts = sparse.csr_array((np.ones(len(item)), (item, cells.of_rows)), (items, size))
    pair_squares = np.bincount(cells.of_rows[pair_rows], pair_sizes**2, size).astype(float)
    repeats = pair_squares.sum() / len(item)
    # A lean on the logit scale moves a rate by p (1 − p), so its variance goes with the square.
    leans = found.spreads**2
    return Forecast(
        cells=cells,
        outcomes=[share.name for share in shares],
        variances=found.variances,
        annotator_factors=leans / np.average(leans, axis=0, weights=weights * cells.annotations),
        noise_factors=found.spreads,
        item_freedom=float(shared_items - 1),
        annotator_freedom=found.annotator_freedom,
        items=items,
        items_each=(cells.typical_workloads / repeats).round().clip(1, items),
        repeats=repeats,
        item_products=(counts.T @ counts).toarray(),
        pair_squares=pair_squares,
    )
