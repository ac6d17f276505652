"""The margin of error of the population's rate, now and after recruiting."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from pairflow.auditing.cells import Cells
from pairflow.auditing.components import components_of
from pairflow.auditing.outcomes import class_shares, outcomes, values_of
from pairflow.base.errors import InputError
from pairflow.data.arrays import Vector
from pairflow.data.crowd import Crowd
from pairflow.weighting.raking import rake_trials
from pairflow.weighting.rates import Panel
from pairflow.weighting.weights import effective_clusters

# With less data than this, the variances cannot be estimated usefully.
LEAST_FREEDOM, LEAST_SHARED_ITEMS, LEAST_OTHER_LABELS = 5, 10, 10
LEAST_WEIGHT = 1e-9  # raking may give a cell the weight 0, and sums of squares divide by weights


@dataclass(frozen=True)
class Forecast:
    """Predicts the margin of error under plans. A plan is a number of recruits for each cell.

    Each recruit labels as many items as `items_each` gives for their cell, drawn at random from all
    the `items`.
    """

    cells: Cells
    outcomes: list[str]
    variances: Vector  # rows: items, annotators, noise; a column per outcome
    # Multipliers of those variances, by cell and outcome: labels vary most at a rate of ½.
    annotator_factors: Vector
    noise_factors: Vector
    item_freedom: float
    annotator_freedom: float
    items: int
    items_now: int
    item_squares: float  # Σ (an item's weight)², in the present data
    items_each: Vector
    work_variance: float  # the variance of the present annotations' weights, whose mean is 1
    excess: Vector  # by source, the relative variance added by comparing levels within items

    def parts(self, plans: Vector) -> Vector:
        """The rate's variance by plan, source and outcome. NaN if a plan cannot be weighted.

        The sources are items, annotators and noise. Each adds its variance × Σ share², summed over
        the shares of the total weight that single items, annotators or labels hold.
        """
        cells, each = self.cells, self.items_each
        annotations = cells.annotations + plans * each
        weights, met = rake_trials(cells.margins, annotations)
        weights /= (weights * annotations).sum(axis=1, keepdims=True)
        on_people = (weights**2 * (cells.squares + plans * each**2)) @ self.annotator_factors
        on_labels = (weights**2 * annotations) @ self.noise_factors
        on_labels *= self._unevenness(plans @ each)[:, None]
        squares = np.stack(np.broadcast_arrays(self._on_items, on_people, on_labels), axis=1)
        # The excess shrinks twice with recruiting: the pool comes closer to the population, and the
        # levels' leans are estimated better.
        old_share = cells.annotations.sum() / annotations.sum(axis=1)
        squares *= 1 + np.outer(old_share**2, self.excess)[..., None]
        return np.where(met[:, None, None], squares, np.nan) * self.variances

    @property
    def _on_items(self) -> float:
        return self.item_squares * self.items_now / self.items

    def _unevenness(self, new_labels: Vector) -> Vector:
        """The factor by which unequal numbers of labels per item raise the variance of the noise.

        Each item counts once, so a label weighs more on an item that has fewer, whether by chance
        or because the item is new.
        """
        old_items, new = self.items_now / self.items, new_labels / self.items
        old = self.cells.annotations.sum() / self.items_now
        by_chance = new * (1 - self.items_each.min() / self.items)
        spread = by_chance + old_items * (1 - old_items + self.work_variance) * old**2
        return np.asarray(1 + spread / (new + old_items * old) ** 2)

    def floor(self) -> Vector:
        """The variance parts with infinitely many recruits: only the items' part remains."""
        return np.asarray(self.variances * np.array([[self._on_items], [0], [0]]))

    def points(self, parts: Vector) -> Vector:
        """Each outcome's 95% margin in points. It uses Student's t, as variances are estimated."""
        of_items, of_people = parts[..., 0, :], parts[..., 1:, :].sum(axis=-2)
        share = of_items / (of_items + of_people).clip(1e-300)
        freedom = 1 / (share**2 / self.item_freedom + (1 - share) ** 2 / self.annotator_freedom)
        return np.asarray(100 * special.stdtrit(freedom, 0.975) * np.sqrt(of_items + of_people))

    def precision(self, plans: Vector) -> Vector:
        """The planner's score: 1 / the widest margin."""
        widest = self.points(self.parts(plans)).max(axis=1)
        return np.where(np.isnan(widest), self.cells.unweighable_score(plans), 1 / widest)


def work_of(crowd: Crowd) -> Vector:
    """Each annotation's weight in the pool's rate, scaled to mean 1."""
    return np.asarray(Panel.of(crowd.rows, crowd.pool).as_pool().weights * len(crowd.rows))


def forecast_of(crowd: Crowd, cells: Cells) -> Forecast:
    """`crowd` must have no repeats. Raises an `InputError` if a variance cannot be estimated."""
    item = pd.factorize(crowd.rows["item"].cat.codes, sort=True)[0]
    who = pd.factorize(crowd.pool.annotators, sort=True)[0]
    labels = crowd.rows["label"].cat.codes.to_numpy()
    if len(labels) - np.bincount(labels).max() < LEAST_OTHER_LABELS:
        raise InputError(
            f"Fewer than {LEAST_OTHER_LABELS} annotations differ from the commonest label. "
            "Collect more first."
        )
    if (shared_items := (np.bincount(item) > 1).sum()) < LEAST_SHARED_ITEMS:
        raise InputError(
            f"Fewer than {LEAST_SHARED_ITEMS} items have two annotators, too few to tell how much "
            "items differ. Have more items labelled twice first."
        )
    shares = outcomes(crowd.classes) if crowd.classes.binary else class_shares(crowd.classes)
    y = values_of(shares, labels)
    (weights,), (weighable,) = rake_trials(cells.margins, cells.annotations[None])
    weights = weights.clip(LEAST_WEIGHT) if weighable else np.ones_like(weights)
    sources, work = [item, who, np.arange(len(item))], work_of(crowd)
    found = components_of(y, sources, cells, weights, work)
    if found.annotator_freedom < LEAST_FREEDOM - 1e-6:
        raise InputError(
            "Too few annotators share a level to tell how much they differ. Recruit a few more "
            "for each level first, or name fewer variables in --on."
        )
    items, excess = int(item.max()) + 1, np.zeros(len(sources))
    on_items = 1 / effective_clusters(item, work)
    if weighable:
        w = weights[cells.of_rows]
        on_labels = work @ w**2 / (work @ w) ** 2 * (1 + work.var())
        foreseen = np.array([on_items, 1 / effective_clusters(who, work * w), on_labels])
        actual = Panel.of(crowd.rows, replace(crowd.pool, base=None)).as_population().weights
        excess = [1 / effective_clusters(codes, actual) for codes in sources] / foreseen - 1
    # A lean on the logit scale moves a rate in proportion to p (1 − p), so its variance goes with
    # the square of that.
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
        items_now=items,
        item_squares=on_items,
        items_each=cells.typical_workloads.round().clip(1, items),
        work_variance=float(work.var()),
        excess=excess,
    )
