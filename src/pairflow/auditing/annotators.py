"""Each annotator's work and influence, and whether a finding rests on a few of them."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pairflow.auditing.outcomes import Outcome, outcomes, values_of
from pairflow.base.errors import InputError
from pairflow.data.arrays import Codes, Mask, Vector
from pairflow.data.crowd import Crowd
from pairflow.scoring.means import Means
from pairflow.weighting.rates import Layout, Panel, Ratings

LEAST_LABELS = 10  # to be judged, an annotator needs this many labels on items that others rated
LEAST_FOLLOWING = 0.1  # if the median annotator correlates less with the others, nobody is flagged
SURE_ERRORS = 3
MOST_INFLUENTIAL = 3


@dataclass(frozen=True)
class Without:
    """The pool's rate and the shift of one outcome, when some annotators are left out."""

    annotators: int
    pool: float
    shift: float  # NaN if the remaining annotators cannot be weighted to the population


def annotators_table(crowd: Crowd, ratings: Ratings, outcome: Outcome) -> pd.DataFrame:
    """A row per annotator, the most influential first.

    `influence` is how much `outcome` would fall if that annotator were left out.
    """
    layout, labels = ratings.layout, crowd.rows["label"].cat.codes.to_numpy()
    follows, strays = _following(layout, values_of(outcomes(crowd.classes), labels))
    table = pd.DataFrame(
        {
            "annotator": crowd.rows["annotator"].cat.categories[: len(follows)],
            "annotations": np.bincount(layout.annotators),
            "weight": layout.by_person @ ratings.weights,
            "follows_items": follows,
            "like_chance": strays,
            "outcome": outcome.name,
            "influence": Means(ratings, values_of([outcome], labels)).by_annotator()[:, 0],
        }
    )
    table = table[table["annotations"] > 0]
    # A level's only annotator has the influence NaN, as the rate is undefined without them.
    return table.sort_values(
        "influence", key=np.abs, ascending=False, kind="stable", na_position="first"
    )


def _following(layout: Layout, y: Vector) -> tuple[Vector, Mask]:
    """Each annotator's correlation with the others' mean label, and who seems to answer at random.

    A random annotator disagrees more than the others do on the same items, and also correlates
    little with them. A strict annotator disagrees too, but still correlates.
    """
    counted = layout.of_vote * (layout.raters > 1)
    sizes = layout.by_person @ counted
    stretch = (layout.raters / (layout.raters - 1).clip(1))[:, None]

    def means(values: Vector) -> Vector:
        return np.asarray(layout.by_person @ (counted[:, None] * values) / sizes.clip(1)[:, None])

    others = y - (gaps := stretch * layout.less_item_means(y))
    own, theirs = (values - means(values)[layout.annotators] for values in (y, others))
    spread = np.sqrt(means(own**2).sum(axis=1) * means(theirs**2).sum(axis=1))
    is_defined = (sizes >= LEAST_LABELS) & (spread > 1e-12)
    follows = np.where(is_defined, means(own * theirs).sum(axis=1) / spread.clip(1e-12), np.nan)
    typical = np.median(follows[is_defined]) if is_defined.any() else 0
    excess = layout.less_item_means((gaps**2).sum(axis=1, keepdims=True))
    usual = stretch * (excess**2 - layout.less_item_means(excess**2))  # mean square on the item
    error = np.sqrt(means(usual)[:, 0].clip(0) / sizes.clip(1))
    disagrees = (means(excess)[:, 0] > SURE_ERRORS * error) & (sizes >= LEAST_LABELS)
    return follows, disagrees & ~(follows > typical / 2) & (typical >= LEAST_FOLLOWING)


def behind_the_shift(table: pd.DataFrame, shift: float) -> Codes:
    """The few annotators who contribute most to `shift`."""
    pulls = table["influence"].mul(np.sign(shift)).fillna(np.inf)
    return np.asarray(pulls.nlargest(MOST_INFLUENTIAL).index)


def without(panel: Panel, people: Codes, outcome: Outcome) -> Without:
    rest, y = ~np.isin(panel.pool.annotators, people), outcome.by_class
    rate, shift = float(panel.as_pool(rest).rate @ y), np.nan
    if panel.pool.targets:
        with suppress(InputError):
            shift = float(panel.as_population(rest).rate @ y) - rate
    return Without(len(people), rate, shift)
