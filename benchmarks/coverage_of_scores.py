"""How often the 95% intervals of `score` and of a study hold a known truth, in seeded simulations.

Annotators and items are both drawn anew. Annotators differ in their lean, in how sharply they see
an item, and about tenfold in their workload; the pool has 35% of a group that is 60% of the
population. Labels are probit, so the true scores follow by quadrature.
"""

import sys
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from measuring import publish
from scipy.special import ndtr, ndtri
from scipy.stats import qmc
from sklearn.metrics import average_precision_score, roc_auc_score

from pairflow.data.crowd import Crowd
from pairflow.data.labels import Classes
from pairflow.data.pool import Pool
from pairflow.sampling.references import on_test_items
from pairflow.sampling.replicates import observed
from pairflow.scoring.datasets import study_intervals
from pairflow.scoring.judging import Model, Reference, overall_tables
from pairflow.scoring.metrics import scores
from pairflow.settings.options import Weighting
from pairflow.weighting.rates import Panel
from pairflow.weighting.weights import weights_of

CLASSES = Classes(["0", "1"], ordered=True)
SCORED_ITEMS, STUDY_ITEMS = 300, 1000
LEANS, LEAN_SD, SLOPE_SD = np.array([-0.6, -0.1]), 0.5, 0.25
POOL_SHARE, TARGET = 0.35, {"a": 0.4, "b": 0.6}
# An item is two standard normal features, and its ease is their sum over √2.
GRID = ndtri(qmc.Sobol(2, rng=0).random_base2(14))


def ease_of(features):
    return features.sum(axis=1) / np.sqrt(2)


def shares_of(features):
    ease = ease_of(features)[:, None]
    spread = np.sqrt(1 + LEAN_SD**2 + (SLOPE_SD * ease) ** 2)
    return ndtr((LEANS + ease) / spread) @ list(TARGET.values())


@cache
def true_shares():
    return two_classes(shares_of(GRID))


def true_scores(q):
    """Of predictions for the grid's items."""
    return pd.Series(scores(q, true_shares(), np.ones(len(q)), CLASSES))


def areas(chance, totals):
    """By scikit-learn. `totals` has each item's weight of negative and of positive labels."""
    y, chance = np.tile([0, 1], len(chance)), np.repeat(chance, 2)
    both = {"roc_auc": roc_auc_score, "pr_auc": average_precision_score}
    return pd.Series(
        {name: of(y, chance, sample_weight=totals.ravel()) for name, of in both.items()}
    )


def two_classes(chance):
    return np.array([1 - chance, chance]).T


def drawn_chances(rng, group, who, item):
    """New items' features, and the chance that each annotation by new people is positive."""
    lean, slope = rng.normal(LEANS[group], LEAN_SD), rng.normal(1, SLOPE_SD, len(group))
    features = rng.normal(size=(item.max() + 1, 2))
    return features, ndtr(lean[who] + slope[who] * ease_of(features)[item])


def true_acb(rng, panel, draws=20):
    """ACB holds the noise of an item's few labels, so its truth is its mean in this design."""
    who, sums = panel.pool.annotators, np.zeros(2)
    group = np.zeros(who.max() + 1, int)
    group[who] = panel.pool.strata["group"].cat.codes
    for _ in range(draws):
        features, chances = drawn_chances(rng, group, who, panel.items)
        totals = replace(panel, labels=1 * (rng.random(len(who)) < chances)).as_population().totals
        t = (totals[:, 1] * len(totals)).clip(0, 1)
        sums += [np.abs(q[:, 1] - t).mean() for q in judges(features).values()]
    return sums / draws


def drawn(rng, annotators, labels_per_item, items):
    """A crowd, and its items' features."""
    group = (rng.random(annotators) < POOL_SHARE).astype(int)
    group[:4] = 0, 0, 1, 1
    turns = rng.exponential(size=(items, annotators)) / rng.lognormal(0, 0.6, annotators)
    who = turns.argpartition(labels_per_item, axis=1)[:, :labels_per_item].ravel()
    item = np.repeat(np.arange(items), labels_per_item)
    features, chances = drawn_chances(rng, group, who, item)
    label = pd.Categorical.from_codes(1 * (rng.random(len(who)) < chances), CLASSES.names)
    rows = pd.DataFrame({"item": item, "annotator": who, "label": label}).astype("category")
    groups = pd.DataFrame({"group": pd.Categorical.from_codes(group[who], list(TARGET))})
    return Crowd(rows, Pool(groups, {"group": TARGET}, who), groups, pd.DataFrame(), {}), features


def judges(features):
    """Each sees a part of the items' ease, and the second is the stricter."""
    logits = {"first": features @ [0.7, 0.3] - 0.4, "second": features @ [0.3, 0.9] + 0.1}
    return {name: two_classes(ndtr(logit)) for name, logit in logits.items()}


JUDGES_TRUTH = {
    name: pd.concat([true_scores(q), areas(q[:, 1], true_shares())])
    for name, q in judges(GRID).items()
}


def in_score(rng, annotators, labels_per_item):
    crowd, features = drawn(rng, annotators, labels_per_item, SCORED_ITEMS)
    population = Reference(Panel.of(crowd.rows, crowd.pool), is_population=True)
    models = {name: Model.of(q) for name, q in judges(features).items()}
    own, gaps = overall_tables(models, {"population": population}, CLASSES)
    truths = [truth.copy() for truth in JUDGES_TRUTH.values()]
    for truth, acb in zip(truths, true_acb(rng, population.panel), strict=True):
        truth["acb"], truth["manhattan"] = acb, 2 * acb
    found = beside_truth(own[own["model"] == "first"], gaps, *truths)
    return [*found, over_items_alone(models["first"].q, population.whole)]


def over_items_alone(q, ratings):
    """The usual interval of the bias, which takes the annotators as given."""
    excess = q[:, 1] - ratings.totals[:, 1] * len(q)
    bias, reach = excess.mean(), 1.96 * excess.std() / np.sqrt(len(q))
    truth = JUDGES_TRUTH["first"]["bias"]
    return "score, over items alone", "bias", bias, bias - reach, bias + reach, truth


def in_study(rng, annotators, labels_per_item):
    """A model is trained with weights and one without. Their true scores are those on new items."""
    crowd, features = drawn(rng, annotators, labels_per_item, STUDY_ITEMS)
    items = pd.RangeIndex(STUDY_ITEMS)
    split = pd.Series(rng.choice(["train", "dev", "test"], STUDY_ITEMS, p=[0.6, 0.1, 0.3]), items)
    rows = observed(crowd, split, Weighting(), "task", 1).rows
    train, test = (rows["split"] == "train").to_numpy(), items[split == "test"]
    x = features[crowd.rows["item"].cat.codes[train], 0]
    y = crowd.rows["label"].cat.codes[train]
    runs, truths, weighted = {}, [], weights_of(crowd.pool.where(train), Weighting())
    for name, weights in {"plain": np.ones(len(x)), "weighted": weighted}.items():
        line = np.polynomial.Polynomial.fit(x, y, 1, w=np.sqrt(weights))
        runs[name] = {(1, None): pd.DataFrame(_predicted(line, features[test]), test)}
        truths.append(true_scores(_predicted(line, GRID)))
    references = dict.fromkeys(runs, {1: on_test_items(crowd, rows, as_population=True)})
    table = study_intervals(runs, {"population": references}, items, CLASSES, "draws")
    table = table[~table["metric"].isin(["acb", "manhattan"])]  # no truth for models that vary
    return beside_truth(table[table["dataset"] == "plain"], table[table["baseline"] != ""], *truths)


def _predicted(line, features):
    return two_classes(line(features[:, 0]).clip(0.02, 0.98))


def beside_truth(first_scores, gaps, first, second):
    parts = [("score", first_scores, first), ("difference", gaps, second - first)]
    return [
        (kind, row.metric, row.value, row.low, row.high, truth[row.metric])
        for kind, table, truth in parts
        for row in table.itertuples()
    ]


def coverage(simulate, annotators, labels_per_item, simulations):
    """Of the intervals that are given. Two models that call every item alike get none for F1."""
    rng = np.random.default_rng([annotators, labels_per_item])
    rows = [row for _ in range(simulations) for row in simulate(rng, annotators, labels_per_item)]
    table = pd.DataFrame(rows, columns=["of", "metric", "value", "low", "high", "truth"])
    table = table.dropna().assign(hit=lambda t: t["truth"].between(t["low"], t["high"]))
    return table.groupby(["of", "metric"], sort=False)["hit"].mean()


if __name__ == "__main__":
    simulations = int(sys.argv[1]) if sys.argv[1:] else 300
    rows = [
        (simulate.__name__, *what, f"{annotators} annotators, {labels} labels", 100 * share)
        for simulate, annotators, labels in product([in_score, in_study], [30, 300], [3, 20])
        for what, share in coverage(simulate, annotators, labels, simulations).items()
    ]
    table = pd.DataFrame(rows, columns=["where", "of", "metric", "design", "coverage"])
    table = table.pivot_table("coverage", ["where", "of", "metric"], "design", sort=False)
    publish("coverage_of_scores", table.reset_index(), digits=1)
