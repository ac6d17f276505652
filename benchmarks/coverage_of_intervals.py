"""How often the audit's 95% intervals hold a known truth, in seeded simulations.

Annotators differ in their lean and, about tenfold, in their workload. Labels are probit, so every
true value has a closed form.
"""

import numpy as np
import pandas as pd
from scipy.stats import norm

from pairflow.auditing.differences import differences_table
from pairflow.auditing.groups import rates_table
from pairflow.auditing.outcomes import outcomes
from pairflow.auditing.shift import shift_table
from pairflow.data.crowd import Crowd
from pairflow.data.pool import Pool
from pairflow.data.votes import votes_by_level
from pairflow.scoring import fairness
from pairflow.settings.options import Grouping
from pairflow.weighting.rates import Panel

ITEMS, MEAN_WORKLOAD, LEAN_SD = 400, 40, 0.5
MEANS, POOL_SHARE, TARGET = np.array([-0.6, -0.1]), 0.35, {"a": 0.4, "b": 0.6}
EASE = norm.ppf((np.arange(ITEMS) + 0.5) / ITEMS)
RATES = norm.cdf(np.add.outer(MEANS, EASE) / np.hypot(1, LEAN_SD)).mean(axis=1)


def drawn(rng, annotators, ease):
    """The crowd, and each annotator's group and lean."""
    group = (rng.random(annotators) < POOL_SHARE).astype(int)
    group[:4] = 0, 0, 1, 1
    lean = rng.normal(MEANS[group], LEAN_SD)
    work = rng.lognormal(np.log(MEAN_WORKLOAD) - 0.18, 0.6, annotators).astype(int).clip(1, ITEMS)
    who = np.repeat(np.arange(annotators), work)
    item = np.concatenate([rng.choice(ITEMS, count, replace=False) for count in work])
    label = pd.Categorical.from_codes(1 * (rng.normal(ease[item] + lean[who]) > 0), ["0", "1"])
    rows = pd.DataFrame({"item": item, "annotator": who, "label": label}).astype("category")
    groups = pd.DataFrame({"group": pd.Categorical.from_codes(group[who], ["a", "b"])})
    return Crowd(rows, Pool(groups, {"group": TARGET}, who), groups, pd.DataFrame(), {}), lean[who]


def over_both(rng, annotators):
    """The people and the items are drawn."""
    crowd, _ = drawn(rng, annotators, rng.normal(size=ITEMS))
    panel, shown = Panel.of(crowd.rows, crowd.pool), outcomes(crowd.classes)
    votes = {"group": votes_by_level(crowd.rows, crowd.groups["group"])}
    pool, gap = panel.as_pool(), RATES[1] - RATES[0]
    skew = TARGET["b"] - pool.weights @ (crowd.groups["group"] == "b")
    return {
        "a group's rate": (rates_table(crowd, panel).iloc[1], RATES[1]),
        "difference": (differences_table(votes, shown, np.ones(ITEMS)).iloc[0], -gap),
        "shift": (shift_table(panel, pool, panel.as_population(), shown).iloc[0], skew * gap),
    }


def over_items(rng, annotators):
    """The people are given, and the items are drawn. The model calls the easier third positive."""
    ease, cut = rng.normal(size=ITEMS), norm.ppf(2 / 3)
    crowd, lean = drawn(rng, annotators, ease)
    leans, counts = np.unique(lean[crowd.groups["group"] == "b"], return_counts=True)
    chance = norm.cdf(np.add.outer(EASE, leans)) @ counts / counts.sum()
    truths = fairness.truths_of(crowd, pd.RangeIndex(ITEMS), Grouping(truth="annotation"))
    estimated = fairness.estimates(truths[-1:], np.eye(2)[1 * (ease > cut)], None, ["0", "1"])
    table = fairness.with_intervals(estimated, truths).set_index("metric")
    return {
        "true positive rate": (table.loc["tpr"], chance[cut < EASE].sum() / chance.sum()),
        "adjusted disparate impact": (
            table.loc["adjusted_disparate_impact"],
            1 / 3 / chance.mean(),
        ),
    }


def coverage(annotators, simulations):
    rng = np.random.default_rng(annotators)
    found = (over_both(rng, annotators) | over_items(rng, annotators) for _ in range(simulations))
    hits = [
        {name: row["low"] <= truth <= row["high"] for name, (row, truth) in simulation.items()}
        for simulation in found
    ]
    return pd.DataFrame(hits).mean()


if __name__ == "__main__":
    table = pd.DataFrame({f"{size} annotators": coverage(size, 1000) for size in (30, 300)})
    print(table.to_string(float_format="{:.1%}".format))
