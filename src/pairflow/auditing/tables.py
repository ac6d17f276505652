"""All the tables of an audit."""

from dataclasses import dataclass, field

import pandas as pd

from pairflow.auditing.agreement import agreement_table
from pairflow.auditing.characteristics import characteristics_table, variance_table
from pairflow.auditing.differences import differences_table
from pairflow.auditing.groups import groups_table, per_item, rates_table, thin_levels, workloads
from pairflow.auditing.margin import margin_tables
from pairflow.auditing.outcomes import outcomes
from pairflow.auditing.recruit import recruiting_table
from pairflow.auditing.shift import overall_table, shift_table
from pairflow.auditing.signs import signs_table
from pairflow.auditing.trends import Points, trend_points, trends_table
from pairflow.base.errors import InputError
from pairflow.data.arrays import Vector
from pairflow.data.crowd import Crowd
from pairflow.data.labels import Predictions
from pairflow.data.votes import votes_by_level
from pairflow.scoring import fairness
from pairflow.scoring.judging import (
    SCORE_COLUMNS,
    Model,
    overall_tables,
    references_of,
    with_constant,
)
from pairflow.settings.options import Grouping, Weighting
from pairflow.weighting.weights import weights_of


@dataclass
class Audit:
    tables: dict[str, pd.DataFrame]
    points: Points
    workloads: Vector
    per_item: pd.Series
    grouping: Grouping
    targeted: list[str]  # the characteristics whose shares in the population are known
    drops_unmatched: bool = False
    is_raked: bool = False  # weighed on several margins
    plain_weights: bool = True  # on shares of annotations, with no trimming and no base weights
    obstacle: str = ""  # why the pool cannot be weighed
    scores_obstacle: str = ""  # why the predicted items' annotations cannot
    thin: list[str] = field(default_factory=list)  # weighted levels with few annotators
    warnings: list[str] = field(default_factory=list)


def audit_of(
    crowd: Crowd, grouping: Grouping, weighting: Weighting, predictions: Predictions | None = None
) -> Audit:
    crowd.classes.require_order_for(grouping.ties)
    votes = {name: votes_by_level(crowd.rows, levels) for name, levels in crowd.groups.items()}
    rates, points = rates_table(crowd, votes), trend_points(crowd, grouping.min_annotations)
    tables = {
        "groups": groups_table(crowd, votes, rates),
        "agreement": agreement_table(crowd, votes, grouping.ties),
        "trends": trends_table(points),
        "differences": differences_table(votes, outcomes(crowd.classes)),
    }
    tables |= {"signs": signs_table(**tables), "rates": rates}
    tables["characteristics"] = characteristics_table(crowd, weighting, tables["trends"])
    tables["variance"] = variance_table(crowd, tables["characteristics"])
    audit = Audit(tables, points, workloads(crowd), per_item(crowd), grouping, list(crowd.targets))
    audit.drops_unmatched = weighting.unmatched == "drop"
    audit.is_raked = len(crowd.pool.targets) > 1
    audit.plain_weights = weighting.basis == "annotations" and not (
        weighting.trim or weighting.base_weight
    )

    weights = None
    if crowd.pool.targets and all(crowd.pool.targets.values()):
        try:
            weights = weights_of(crowd.pool, weighting)
        except InputError as error:  # an audit reports this as a finding
            audit.obstacle = str(error)
    tables["overall"] = overall_table(crowd, weights)
    if weights is not None:
        tables["shift"] = shift_table(crowd, weighting, tables["overall"])
        audit.thin = thin_levels(crowd.pool)
    if grouping.recruit:
        tables["recruit"] = recruiting_table(crowd.pool, weighting.basis, grouping.recruit)
    if grouping.margin:
        tables |= margin_tables(crowd, grouping.margin, tables.get("recruit"))
    if predictions:
        items, called, q = predictions
        truths = fairness.truths_of(crowd, items, grouping)
        estimated = fairness.estimates(truths, called, q, crowd.classes.names)
        tables["fairness"] = fairness.with_intervals(estimated, truths).assign(reference="pool")
        tables["prediction_scores"] = _scores(crowd, weighting, predictions, audit)
    return audit


def _scores(
    crowd: Crowd, weighting: Weighting, predictions: Predictions, audit: Audit
) -> pd.DataFrame:
    """As `score` gives them, so the weights are those of the predicted items' annotations."""
    items, weights = predictions[0], None
    is_scored = crowd.rows["item"].isin(items).to_numpy()
    pool = crowd.pool.where(is_scored)
    if pool.targets:
        try:
            weights = weights_of(pool, weighting)
        except InputError as error:
            audit.scores_obstacle = str(error)
    references = references_of(crowd.rows[is_scored], items, pool, weighting.basis, weights)
    models = with_constant({"predictions": Model.on(items, predictions)}, references, crowd.classes)
    return overall_tables(models, references, crowd.classes)[0][SCORE_COLUMNS]
