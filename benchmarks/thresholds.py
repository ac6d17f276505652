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


def true_score(aim, model, threshold):
    q, t = np.linspace(0, 1, len(GRID)), 0.5
    if model != "noise":
        q, t = scores_of(model, GRID, None), true_shares()[:, 1]
    called = q > threshold
    if aim == "f1":
        return 2 * np.mean(called * t) / np.mean(called + t)
    return np.where(called, t, 1 - t).mean()


def trial(rng, model, annotators, items):
    """For each aim: what `score` claims, and what it would claim with no items held out."""
    crowd, features = drawn(rng, annotators, 3, items)
    panel = Panel.of(crowd.rows, crowd.pool)
    if model == "noise":  # with half the labels positive, every threshold is as accurate
        panel = replace(panel, labels=panel.labels ^ rng.integers(2, size=items)[panel.items])
    ratings = panel.as_population()
    judge = Model.of(two_classes(scores_of(model, features, rng)))
    before = judge.influence(ratings, CLASSES, with_areas=False)
    for row in Search(judge, ratings, CLASSES).gains(folds_of(pd.RangeIndex(items))):
        aim, best = row["metric"], row["threshold"]
        after = judge.at(best).influence(ratings, CLASSES, with_areas=False)
        naive = intervals(after.only([aim]), Annotators(ratings), before.only([aim]))
        truth = true_score(aim, model, best) - true_score(aim, model, 0.5)
        yield {
            "aim": aim,
            "threshold": best,
            "true_gain": truth,
            "gain": row["value"],
            "covered": not (truth < row["low"] or truth > row["high"]),
            "claims": row["low"] > 0,
            "naive_gain": naive["value"].item(),
            "naive_claims": naive["low"].item() > 0,
        }


def summary(model, annotators, items, trials):
    """By aim: the median threshold, and the rest in points and percent."""
    rng = np.random.default_rng([MODELS.index(model), annotators, items])
    rows = [row for _ in range(trials) for row in trial(rng, model, annotators, items)]
    by_aim = pd.DataFrame(rows).groupby("aim")
    return (100 * by_aim.mean()).assign(threshold=by_aim["threshold"].median())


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
    designs = [(30, 300), (300, 300), (300, 2000)]
    tables = {
        (model, *design): summary(model, *design, trials)
        for model, design in product(MODELS, designs)
    }
    publish("thresholds", pd.concat(tables, names=["model", "annotators", "items"]).reset_index())
    cases = product([100, 300, 1000], [0.1, 0.4], [1, 2, 3])
    rows = [[*case, *coverage_of_areas(*case, 2 * trials)] for case in cases]
    columns = ["items", "rate", "gap", "roc_auc", "pr_auc", "roc_coverage", "pr_coverage"]
    publish("coverage_of_areas", pd.DataFrame(rows, columns=columns))
