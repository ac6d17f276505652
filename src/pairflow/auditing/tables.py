"""All the tables of an audit."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pairflow.auditing.agreement import agreement_table
from pairflow.auditing.annotators import Without, annotators_table, behind_the_shift, without
from pairflow.auditing.characteristics import characteristics_table, variance_table
from pairflow.auditing.differences import differences_table
from pairflow.auditing.groups import groups_table, per_item, rates_table, workloads
from pairflow.auditing.margin import margin_tables
from pairflow.auditing.outcomes import outcomes
from pairflow.auditing.recruit import recruiting_table
from pairflow.auditing.shift import overall_table, shift_table, surest
from pairflow.auditing.signs import signs_table
from pairflow.auditing.trends import Points, trend_points, trends_table
from pairflow.base.errors import InputError
from pairflow.data.arrays import Vector
from pairflow.data.crowd import Crowd
from pairflow.data.labels import Predictions
from pairflow.data.votes import votes_by_level
from pairflow.scoring import fairness, judging
from pairflow.settings.options import Grouping, Weighting
from pairflow.weighting.few_people import LEAST_CROWD, thin_levels
from pairflow.weighting.rates import Panel


@dataclass
class Audit:
    tables: dict[str, pd.DataFrame]
    points: Points
    workloads: Vector
    per_item: pd.Series
    grouping: Grouping
    weighting: Weighting
    targeted: list[str]  # the characteristics whose shares in the population are known
    is_raked: bool = False  # weighted on more than one margin
    has_ids: bool = True
    assumes_random_items: bool = False
    obstacle: str = ""  # why the pool cannot be weighted to the population
    scores_obstacle: str = ""  # the same, for the annotations of the predicted items
    thin: list[str] = field(default_factory=list)  # weighted levels with few annotators
    # Two sensitivity checks on one outcome: without the annotators who seem to answer at random,
    # and without the few who contribute most to the shift.
    outcome: str = ""
    without_strays: Without | None = None
    without_few: Without | None = None
    warnings: list[str] = field(default_factory=list)


def audit_of(
    crowd: Crowd, grouping: Grouping, weighting: Weighting, predictions: Predictions | None = None
) -> Audit:
    crowd.classes.require_order_for(grouping.ties)
    panel, shown = Panel.of(crowd.rows, crowd.pool), outcomes(crowd.classes)
    weights = np.zeros(panel.items.max() + 1)
    np.maximum.at(weights, panel.items, panel.pool.counts_for)
    voted = crowd.where(crowd.pool.counts_for > 0).without_repeats()
    votes = {name: votes_by_level(voted.rows, levels) for name, levels in voted.groups.items()}
    rates, points = rates_table(crowd, panel), trend_points(crowd, grouping.min_annotations)
    tables = {
        "groups": groups_table(crowd, votes, rates),
        "agreement": agreement_table(voted, votes, grouping.ties),
        "trends": trends_table(points),
        "differences": differences_table(votes, shown, weights),
    }
    if not crowd.pool.has_ids:  # without ids, a whole group could be one busy person
        tables["differences"][["low", "high", "p"]] = np.nan
    tables |= {"signs": signs_table(**tables), "rates": rates}
    tables["characteristics"] = characteristics_table(crowd, voted, weighting, tables["groups"])
    tables["variance"] = variance_table(voted, tables["characteristics"])
    work, targeted = workloads(crowd), list(crowd.targets)
    audit = Audit(tables, points, work, per_item(crowd), grouping, weighting, targeted)
    audit.is_raked, audit.has_ids = len(crowd.pool.targets) > 1, crowd.pool.has_ids
    if not all(crowd.pool.targets.values()):  # no target shares: the pool is its own population
        panel = replace(panel, pool=replace(panel.pool, targets={}))
    _add_rates(audit, crowd, panel)
    if grouping.recruit:
        tables["recruit"] = recruiting_table(crowd.pool, weighting.basis, grouping.recruit)
    if grouping.margin:
        tables |= margin_tables(crowd, grouping.margin, tables.get("recruit"))
    if predictions:
        items, called, q = predictions
        truths = fairness.truths_of(crowd, items, grouping)
        estimated = fairness.estimates(truths, called, q, crowd.classes.names)
        tables["fairness"] = fairness.with_intervals(estimated, truths).assign(reference="pool")
        tables["prediction_scores"] = _scores(crowd, panel, predictions, audit)
    return audit


def _add_rates(audit: Audit, crowd: Crowd, panel: Panel) -> None:
    """Add the pool's rate, any population's rate, and each annotator's influence on them."""
    tables, shown, references = audit.tables, outcomes(crowd.classes), {"pool": panel.as_pool()}
    try:
        references |= {"population": panel.as_population()} if panel.pool.targets else {}
    except InputError as error:  # an audit reports this as a finding
        audit.obstacle = str(error)
    tables["overall"], outcome, shift = overall_table(panel, references, shown), shown[0], None
    if population := references.get("population"):
        tables["shift"] = shift_table(panel, references["pool"], population, shown)
        shift = surest(tables["shift"])
        outcome = shown[shift.name]
        audit.thin = thin_levels(panel)
        audit.assumes_random_items = population.assumes_random_items
    if not audit.has_ids:
        return
    people = annotators_table(crowd, population or references["pool"], outcome)
    audit.outcome = outcome.name
    tables["annotators"] = people.reset_index(drop=True)
    if people["like_chance"].any():
        audit.without_strays = without(panel, people.index[people["like_chance"]], outcome)
    if shift is not None and len(people) >= LEAST_CROWD:
        audit.without_few = without(panel, behind_the_shift(people, shift["shift"]), outcome)


def _scores(crowd: Crowd, panel: Panel, predictions: Predictions, audit: Audit) -> pd.DataFrame:
    """Score the predictions as `score` does, comparing the levels on the predicted items only."""
    model = judging.Model.on(crowd.rows["item"].cat.categories, predictions)
    rows = np.flatnonzero(model.answered[panel.items] & (panel.pool.counts_for > 0))
    if not len(rows):
        raise InputError("Every predicted item has the weight 0. Predict others.")
    items, panel = panel.where(rows)
    try:
        references = judging.references_of(panel)
    except InputError as error:
        audit.scores_obstacle = str(error)
        references = {"pool": judging.Reference(panel, is_population=False)}
    models = judging.with_constant({"predictions": model.of_items(items)}, references)
    return judging.overall_tables(models, references, crowd.classes)[0][judging.SCORE_COLUMNS]
