"""Rates and scores under the designs that real projects have, against a known truth.

Each trial draws 1,000 items and 150 annotators, of whom a fifth stand for half the population.
Annotators differ in their lean and their workload. Labels are ordered probit, so the truth follows
by quadrature. The baseline is a mean over labels with survey weights.
"""

import sys
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from measuring import publish
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

from pairflow.auditing.outcomes import class_shares
from pairflow.auditing.shift import overall_table
from pairflow.base.errors import InputError
from pairflow.data.crowd import MISSING
from pairflow.data.labels import Classes
from pairflow.data.pool import Pool
from pairflow.scoring.judging import Model, Reference, overall_tables
from pairflow.scoring.metrics import brier_by_item, scores
from pairflow.settings.options import Weighting
from pairflow.weighting.effort import require_even_effort
from pairflow.weighting.rates import Panel
from pairflow.weighting.weights import weights_of

ITEMS, ANNOTATORS, SCARCE = 1000, 150, 30
LEANS, LEAN_SD = np.array([0, 0.5]), 0.3
CUTS = {2: [1.0], 5: [-0.9, -0.2, 0.4, 1.0]}
SCREENING = np.full((10, 2), 2.0)  # plainly in the top class
# An item is two standard normal features, and its ease is their sum over √2.
GRID = ndtri(qmc.Sobol(2, rng=0).random_base2(15))


@dataclass(frozen=True)
class Design:
    labels: int = 3
    few_labels: float = 0  # this share of the items gets only one
    has_screening: bool = False
    has_queue: bool = False  # the scarce group sees only items whose first feature is positive
    groups_differ: bool = True
    missing: float = 0
    escalates: bool = False  # an item whose first label is the top class gets four more
    first_labels: int = 0


DESIGNS = {
    "3 labels an item, at random": Design(),
    "10 screening items that everyone rates": Design(has_screening=True),
    "One group works on one queue, and thinks alike": Design(has_queue=True, groups_differ=False),
    "One group works on one queue, and is stricter": Design(has_queue=True),
    "Half the levels missing at random": Design(missing=0.5),
    "3 labels on a tenth of the items, 1 on the rest": Design(few_labels=0.9),
    "1 label an item": Design(labels=1),
    "Flagged items get 4 more labels": Design(labels=5, escalates=True),
    "The same, with --labels-per-item 1": Design(labels=5, escalates=True, first_labels=1),
}


def chances(latent, classes, spread=1.0):
    below = ndtr((np.array(CUTS[classes]) - latent[:, None]) / spread)
    return np.diff(below, prepend=0, append=1)


def judges(features, classes):
    """Each sees a part of the items' ease, and the second is the stricter."""
    latents = {"first": features @ [0.7, 0.3], "second": features @ [0.3, 0.8] + 0.4}
    return {name: chances(latent, classes, 1.2) for name, latent in latents.items()}


def classes_of(count):
    return Classes([str(code) for code in range(count)], ordered=True)


@cache
def truth_of(design, classes):
    """The top class's share, the first judge's bias in it, and the second's lead in Brier score."""
    features, weights = GRID, np.full(len(GRID), ITEMS / len(GRID))
    if design.has_screening:
        features, weights = np.vstack([GRID, SCREENING]), np.r_[weights, np.ones(len(SCREENING))]
    ease, spread = features.sum(axis=1) / np.sqrt(2), np.hypot(1, LEAN_SD)
    t = np.mean([chances(ease + lean, classes, spread) for lean in LEANS * design.groups_differ], 0)
    first, second = judges(features, classes).values()
    brier = [scores(q, t, weights, classes_of(classes))["brier"] for q in (first, second)]
    rate = np.average(t[:, -1], weights=weights)
    return np.array([rate, np.average(first[:, -1], weights=weights) - rate, brier[1] - brier[0]])


def drawn(rng, design, classes):
    """Rows of `item, annotator, label, group, place` in the order of work, and items' features."""
    group, features = 1 * (np.arange(ANNOTATORS) < SCARCE), rng.normal(size=(ITEMS, 2))
    turns = rng.exponential(size=(ITEMS, ANNOTATORS)) / rng.lognormal(0, 0.5, ANNOTATORS)
    if design.has_queue:
        turns[:, :SCARCE] *= np.where(features[:, :1] > 0, 0.4, np.inf)
    item, place = np.divmod(np.arange(ITEMS * design.labels), design.labels)
    who = turns.argpartition(range(design.labels), axis=1)[:, : design.labels].ravel()
    if design.has_screening:
        extra, everyone = np.divmod(np.arange(len(SCREENING) * ANNOTATORS), ANNOTATORS)
        item, who, place = np.r_[item, ITEMS + extra], np.r_[who, everyone], np.r_[place, everyone]
        features = np.vstack([features, SCREENING])
    lean = rng.normal(LEANS[group] * design.groups_differ, LEAN_SD)
    latent = rng.normal(features.sum(axis=1)[item] / np.sqrt(2) + lean[who])
    label = np.digitize(latent, CUTS[classes])
    keep = (place == 0) | (item >= design.few_labels * ITEMS)
    if design.escalates:
        keep = (place == 0) | (label[place == 0] == classes - 1)[item]
    names = np.where(rng.random(ANNOTATORS) < design.missing, MISSING, np.array(["a", "b"])[group])
    rows = {"item": item, "annotator": who, "label": label, "group": names[who], "place": place}
    return pd.DataFrame(rows)[keep].reset_index(drop=True), features


def trial(rng, design, classes):
    """For the rate, the bias and the difference: the value, its interval, and the baseline."""
    rows, features = drawn(rng, design, classes)
    item, label = rows["item"].to_numpy(), rows["label"].to_numpy()
    strata, people = rows[["group"]].astype("category"), rows["annotator"].to_numpy()
    target, predicted = {"a": 0.5, "b": 0.5}, judges(features, classes)

    y, (first, second) = np.eye(classes)[label], (q[item] for q in predicted.values())
    by_label = [y[:, -1], (first - y)[:, -1], brier_by_item(second, y) - brier_by_item(first, y)]
    survey_weights = weights_of(Pool(strata, {"group": target}, people), Weighting())
    baseline = np.average(by_label, axis=1, weights=survey_weights)

    used = 1.0 * (rows["place"] < design.first_labels).to_numpy() if design.first_labels else None
    pool = Pool(strata, {"group": target | {MISSING: 0}}, people, item_weights=used)
    panel = Panel(item, label, kind := classes_of(classes), pool)
    try:
        if not design.first_labels:
            require_even_effort(panel)
    except InputError:
        return np.column_stack([np.full((3, 3), np.nan), baseline])
    population = Reference(panel, is_population=True)
    rate = overall_table(panel, {"population": population.whole}, class_shares(kind)[-1:])
    models = {name: Model.of(q) for name, q in predicted.items()}
    own, gaps = overall_tables(models, {"population": population}, kind)
    bias = own[own["metric"] == ("bias" if classes == 2 else f"bias_{classes - 1}")]
    found = [table.iloc[0] for table in (rate, bias, gaps[gaps["metric"] == "brier"])]
    return np.column_stack([[[row.value, row.low, row.high] for row in found], baseline])


def summary(design, classes, trials):
    """In points and percent, a row for each of the three quantities."""
    rng, truth = np.random.default_rng([classes, trials]), truth_of(design, classes)
    found = np.array([trial(rng, design, classes) for _ in range(trials)]) - truth[:, None]
    error, low, high, baseline = (pd.DataFrame(found[..., part]) for part in range(4))
    table = {"bias": error.mean(), "error": (error**2).mean() ** 0.5}
    table |= {"coverage": ((low <= 0) & (high >= 0)).sum() / error.count()}
    table |= {"baseline_bias": baseline.mean(), "baseline_error": (baseline**2).mean() ** 0.5}
    table |= {"refused": error.isna().mean()}
    return 100 * pd.DataFrame(table).set_axis(["rate", "judge's bias", "difference"])


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 600
    tables = {
        (name, classes): summary(design, classes, trials)
        for (name, design), classes in product(DESIGNS.items(), CUTS)
    }
    publish("designs", pd.concat(tables, names=["design", "classes", "of"]).reset_index())
