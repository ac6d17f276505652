"""How often `score` claims that another threshold is better, and how well it finds the best one.

The pool is that of `coverage_of_scores.py`. A second table tries the areas' intervals where they
are hardest to get right: for a sharp model, with few positive items.
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from coverage_of_scores import (
    CLASSES,
    GRID,
    areas,
    drawn,
    shares_of,
    true_shares,
    two_classes,
)
from measuring import publish
from scipy.special import expit, logit

from pairflow.data.pool import Pool
from pairflow.scoring.areas import influence_on_areas
from pairflow.scoring.intervals import Annotators, intervals
from pairflow.scoring.judging import Model
from pairflow.scoring.thresholds import Search, folds_of
from pairflow.weighting.rates import Panel

MODELS = ["calibrated", "noise", "shifted"]


def scores_of(model, features, rng):
    """The shifted model's best threshold for accuracy is expit(1) = 0.731."""
    if model == "noise":
        return rng.random(len(features))
    return expit(logit(shares_of(features)) + (model == "shifted"))


def trial(rng, model, annotators, items):
    """What `score` claims for accuracy, and what it would claim on the items that chose."""
    crowd, features = drawn(rng, annotators, 3, items)
    panel = Panel.of(crowd.rows, crowd.pool)
    if model == "noise":  # with half the labels positive, no threshold beats another
        panel = replace(panel, labels=panel.labels ^ rng.integers(2, size=items)[panel.items])
    ratings = panel.as_population()
    judge = Model.of(two_classes(scores_of(model, features, rng)))
    row = next(Search(judge, ratings, CLASSES).gains(folds_of(pd.RangeIndex(items))))
    before, after = (
        one.influence(ratings, CLASSES, with_areas=False).only(["accuracy"])
        for one in (judge, judge.at(row["threshold"]))
    )
    naive = intervals(after, Annotators(ratings), before)
    truth = 0
    if model != "noise":
        q, t = scores_of(model, GRID, rng), true_shares()[:, 1]
        truth = np.mean((1.0 * (q > row["threshold"]) - (q > 0.5)) * (2 * t - 1))
    return {
        "threshold": row["threshold"],
        "true_gain": truth,
        "gain": row["value"],
        "covered": not (truth < row["low"] or truth > row["high"]),
        "claims": row["low"] > 0,
        "naive_gain": naive["value"].item(),
        "naive_claims": naive["low"].item() > 0,
    }


def summary(model, annotators, items, trials):
    """The median threshold, and the rest in points and percent."""
    rng = np.random.default_rng([MODELS.index(model), annotators, items])
    table = pd.DataFrame([trial(rng, model, annotators, items) for _ in range(trials)])
    return (100 * table.mean()).to_dict() | {"threshold": table["threshold"].median()}


def coverage_of_areas(items, rate, gap, trials):
    """One sure label an item. Positives score `gap` standard deviations above negatives."""
    rng, grid = np.random.default_rng([items, gap]), np.linspace(-8, 12, 20_001)
    totals = np.exp(-((grid[:, None] - [0, gap]) ** 2) / 2) * [1 - rate, rate]
    truth, hits, each = areas(grid, totals).to_numpy(), [], np.arange(items)
    for _ in range(trials):
        y = 1 * (rng.random(items) < rate)
        ratings = Panel(each, y, CLASSES, Pool(pd.DataFrame(), {}, each)).as_pool()
        found = intervals(influence_on_areas(rng.normal(gap * y), ratings), Annotators(ratings))
        hits.append(
            np.where(
                np.isnan(found["low"]), np.nan, (found["low"] <= truth) & (truth <= found["high"])
            )
        )
    return [*truth, *100 * np.nanmean(hits, axis=0)]


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 500
    rows = [
        {"model": model, "annotators": annotators, "items": items}
        | summary(model, annotators, items, trials)
        for model, (annotators, items) in product(MODELS, [(30, 300), (300, 300), (300, 2000)])
    ]
    publish("thresholds", pd.DataFrame(rows))
    cases = product([100, 300, 1000], [0.1, 0.4], [1, 2, 3])
    rows = [[*case, *coverage_of_areas(*case, 2 * trials)] for case in cases]
    columns = ["items", "rate", "gap", "roc_auc", "pr_auc", "roc_coverage", "pr_coverage"]
    publish("coverage_of_areas", pd.DataFrame(rows, columns=columns))
