"""Among equals, a choice must gain nothing on the test items, though replicates share items."""

import numpy as np
import pandas as pd
import pytest

from pairflow.scoring.choice import choice_table, picks_table, with_picks
from pairflow.scoring.sweeps import best_by_replicate

NAMES, ITEMS, REPLICATES = list("abcd"), 40, 10


def equals(generator):
    """Dev and test losses with a true mean of 0. A model's luck on an item is always the same."""
    luck = pd.DataFrame(generator.normal(size=(ITEMS, len(NAMES))), columns=NAMES)
    luck = luck.rename_axis("item").reset_index()
    rows = pd.concat(
        luck.assign(replicate=number, is_dev=generator.permutation(ITEMS) < ITEMS / 2)
        for number in range(REPLICATES)
    ).melt(["item", "replicate", "is_dev"], var_name="dataset", value_name="brier")
    test = rows[~rows["is_dev"]].groupby(["replicate", "dataset"])["brier"].mean()
    return rows[rows["is_dev"]].assign(weight=1.0), test


def as_metrics(test):
    table = test.reset_index(name="value")
    return table.assign(metric="brier", reference="population", group="all")


def as_members(dev):
    keys = {"share": 2 / ITEMS, "beta": np.nan, "seed": 0, "reference": "pool", "dataset": "plain"}
    return {name: rows.assign(**keys) for name, rows in dev.groupby("dataset")}


def test_choosing_in_each_replicate_does_not_flatter_as_choosing_on_all_does():
    generator, found = np.random.default_rng(0), []
    for _ in range(40):
        dev, test = equals(generator)
        best = choice_table(dev, [NAMES])["best"].iloc[0]
        member = test[list(best_by_replicate(as_members(dev)).items())].mean()
        way = picks_table(dev, [NAMES], as_metrics(test))["test_brier"].mean()
        scores = {"pooled": test[:, best].mean(), "member": member, "way": way}
        found.append(pd.Series(scores) - test.mean())
    errors = pd.DataFrame(found).mean() / pd.DataFrame(found).sem()
    assert errors["pooled"] < -5
    assert errors[["member", "way"]].abs().max() < 3


def test_a_way_is_picked_by_its_weighted_dev_score_and_reported_by_its_test_score():
    dev = pd.DataFrame(
        {"replicate": np.repeat([1, 2], 4), "dataset": list("aabb") * 2, "item": [0, 1] * 4}
        | {"weight": [3, 1] * 4, "brier": [0.1, 0.4, 0.2, 0.2, 0.9, 0.9, 0.2, 0.2]}
    )
    test = dev.groupby(["replicate", "dataset"]).size() * 0.0 + [0.5, 0.1, 0.2, 0.3]
    keys = {"task": "rude", "subset": "all", "beta": np.nan, "model": "linear"}
    picks = picks_table(dev, [["a", "b"]], as_metrics(test)).assign(**keys)
    found = with_picks(choice_table(dev, [["a", "b"]]).assign(**keys), [picks])
    assert found[["best", "chosen_in"]].to_numpy().tolist() == [["b", "1"], ["b", "2"]]
    assert found["test_brier"].tolist() == pytest.approx([0.4, 0.4])
