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

LEAST_LABELS = 10  # on items that others rated too, to judge an annotator
LEAST_FOLLOWING = 0.1  # below this typical correlation, the items give nobody much to follow
SURE_ERRORS = 3
MOST_INFLUENTIAL = 3


@dataclass(frozen=True)
class Without:
    """The figures of one outcome, if some annotators are left out."""

    annotators: int
    pool: float
    shift: float  # NaN if the rest cannot be weighed


def annotators_table(crowd: Crowd, ratings: Ratings, outcome: Outcome) -> pd.DataFrame:
    """The most influential first. Without them, `outcome` would be lower by their `influence`."""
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
    # Someone who alone stands for a level has none, since the rate does not exist without them.
    return table.sort_values(
        "influence", key=np.abs, ascending=False, kind="stable", na_position="first"
    )


def _following(layout: Layout, y: Vector) -> tuple[Vector, Mask]:
    """Each annotator's correlation with the others' mean label, and who answers as if by chance.

    Those disagree more than the others do on the same items, and hardly follow the items. A
    strict annotator also disagrees, but follows them.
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
    usual = stretch * (excess**2 - layout.less_item_means(excess**2))  # on those items
    error = np.sqrt(means(usual)[:, 0].clip(0) / sizes.clip(1))
    disagrees = (means(excess)[:, 0] > SURE_ERRORS * error) & (sizes >= LEAST_LABELS)
    return follows, disagrees & ~(follows > typical / 2) & (typical >= LEAST_FOLLOWING)


def behind_the_shift(table: pd.DataFrame, shift: float) -> Codes:
    """The few annotators who pull furthest in its direction."""
    pulls = table["influence"].mul(np.sign(shift)).fillna(np.inf)
    return np.asarray(pulls.nlargest(MOST_INFLUENTIAL).index)


def without(panel: Panel, people: Codes, outcome: Outcome) -> Without:
    rest, y = ~np.isin(panel.pool.annotators, people), outcome.by_class
    rate, shift = float(panel.as_pool(rest).rate @ y), np.nan
    if panel.pool.targets:
        with suppress(InputError):
            shift = float(panel.as_population(rest).rate @ y) - rate
    return Without(len(people), rate, shift)
