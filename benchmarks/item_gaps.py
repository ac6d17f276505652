"""How often the audit finds an item-by-item gap: where there is none, and where there is one.

Usage: item_gaps.py [TRIALS]. A tenth of the annotators form a group whose labels are shifted.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from measuring import publish

from pairflow.auditing.chance import on_single_items, p_value, undoing_shifts
from pairflow.auditing.characteristics import ALPHA

BOUND = ALPHA / 2  # the headline's, for one characteristic
DRAWS = 200
# Where the latent scale is cut into classes. With two, 3% to 10% of the majority's are positive.
CUTS = {"two": [3.5], "five ordered": [0, 1.5, 2.5, 3.5]}
UNORDERED = np.array([0, -1, -2, -2.5, -3])  # each class's log odds
CLASSES = [*CUTS, "five unordered"]
DESIGNS = {
    "items alike": {"items_sd": 0},
    "logit shift": {},
    "probit shift": {"probit": True},
    "shift down": {"base": 3, "shift": -1.5},
    "item gap": {"base": 2, "gap_sd": 1.5},
    "small item gap": {"base": 2, "gap_sd": 0.7, "shift": 0},
}


def simulated(
    generator,
    classes="two",
    per_item=10,
    items=600,
    annotators=200,
    items_sd=1.5,
    base=0.0,
    shift=1.3,
    gap_sd=0.0,
    probit=False,
):
    """Annotators have leans of their own, and uneven workloads."""
    small = np.arange(annotators) < annotators / 10
    workload = generator.gamma(2, size=annotators)
    who = np.argpartition(generator.exponential(1 / workload, (items, annotators)), per_item)
    who, item = who[:, :per_item].ravel(), np.repeat(np.arange(items), per_item)
    group, width = small[who].astype(int), 1 if classes in CUTS else len(UNORDERED)
    # The first of the unordered classes is the one that the others are shifted against.
    moves = 1 if classes in CUTS else np.arange(width) > 0
    latent = moves * (
        (base + shift * group)[:, None]
        + generator.normal(0, items_sd, (items, width))[item]
        + generator.normal(0, gap_sd, (items, 2, width))[item, group]
        + generator.normal(0, 0.5, (annotators, width))[who]
    )
    if classes in CUTS:
        noise = (
            generator.normal(0, 1.7, len(item)) if probit else generator.logistic(size=len(item))
        )
        label = np.digitize(latent[:, 0] + noise, CUTS[classes])
    else:
        size = latent.shape
        noise = generator.normal(0, 1.2, size) if probit else generator.gumbel(size=size)
        label = (UNORDERED + latent + noise).argmax(axis=1)
    return pd.DataFrame({"item": item, "annotator": who, "group": group, "label": label})


def p_items(rows, classes):
    """The audit's test alone, since the rest of an audit takes far longer."""
    items, levels, labels = (rows[name].to_numpy() for name in ("item", "group", "label"))
    _, first, people = np.unique(rows["annotator"], return_index=True, return_inverse=True)
    y = labels[:, None].astype(float) if classes in CUTS else np.eye(len(UNORDERED))[labels]
    statistic = on_single_items(items, people, y, undoing_shifts(items, levels, labels))
    return p_value(statistic, levels[first], DRAWS)


if __name__ == "__main__":
    trials, results = int(sys.argv[1]) if sys.argv[1:] else 200, []
    for (name, design), classes, per_item in product(DESIGNS.items(), CLASSES, [3, 10]):
        generator = np.random.default_rng(len(results))
        count = trials // 4 if "gap_sd" in design else trials  # a found gap takes all the draws
        pools = (simulated(generator, classes, per_item, **design) for _ in range(count))
        found = 100 * np.mean([p_items(rows, classes) <= BOUND for rows in pools])
        results.append((name, classes, per_item, count, found))
    columns = ["design", "classes", "per_item", "trials", "in_headline"]
    publish("item-gaps", pd.DataFrame(results, columns=columns), 1)
