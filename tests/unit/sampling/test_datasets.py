"""Splitting, simulating, weighing and labelling."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from pairflow.base.errors import InputError
from pairflow.sampling.simulation import draw_labels, sampler_of_shares, type_shares
from pairflow.sampling.splits import assign
from pairflow.settings.split import Split
from pairflow.settings.study import Dataset
from pairflow.weighting.labelling import label

HALVES = {"A": 0.5, "B": 0.5}
ITEMS = [str(number) for number in range(1, 2001)]


def pool(chances=None, items=ITEMS[:200], **slots):
    table = pd.DataFrame(chances or HALVES, index=items)
    return draw_labels(table, slots, "task", 1, 0.3).assign(split="train")


def test_a_random_split_follows_the_text_and_not_the_other_items():
    items = pd.DataFrame({"item": ITEMS, "text": [f"text {n % 1500}" for n in range(2000)]})
    split = assign(items, Split(), 1)
    assert (split.groupby(items["text"].to_numpy()).nunique() == 1).all()
    shares = split.value_counts(normalize=True).to_dict()
    assert shares == pytest.approx({"train": 0.7, "dev": 0.15, "test": 0.15}, abs=0.04)
    some = assign(items.sample(300, random_state=0), Split(), 1)
    assert some.equals(split[some.index])
    assert not assign(items, Split(), 2).equals(split)


def test_ranges_of_ids_are_inclusive_and_must_cover_every_item():
    how = Split(train=(1, 2), dev=(3, 3), test=(4, 10))
    items = pd.DataFrame({"item": ["1", "2", "3", "4", "10"]})
    assert assign(items, how, 1).tolist() == ["train", "train", "dev", "test", "test"]
    with pytest.raises(InputError, match="such as '11'"):
        assign(pd.DataFrame({"item": ["1", "11"]}), how, 1)


def test_sampling_is_without_replacement():
    rows = pd.MultiIndex.from_product([ITEMS, range(15)], names=["item", "annotator"]).to_frame(
        False
    )
    rows["label"] = pd.Categorical(np.where(rows["annotator"] < 6, "1", "0"))
    positives = (12 * sampler_of_shares(rows, 12, "task")(1)).round().value_counts().sort_index()
    assert positives.index.tolist() == [3, 4, 5, 6]
    expected = len(ITEMS) * stats.hypergeom.pmf(positives.index, 15, 6, 12)
    assert stats.chisquare(positives, expected).pvalue > 0.001
    with pytest.raises(InputError, match="annotations_sampled is 16.* Lower it to 15"):
        sampler_of_shares(rows, 16, "task")


def test_the_types_shift_and_clip():
    shares = type_shares(pd.Series([0.1, 0.5, 0.9]), 0.3, {"A": -1, "B": 1})
    np.testing.assert_allclose(shares, [[0, 0.4], [0.2, 0.8], [0.6, 1]])


@pytest.mark.parametrize(
    ("scale", "beta", "closed_form"),
    [
        ("probability", 0.3, lambda p, step: np.clip(p + step, 0, 1)),
        ("logit", 1.5, lambda p, step: special.expit(special.logit(p) + step)),
        ("ambiguity", 0.2, lambda p, step: np.clip(p + 4 * p * (1 - p) * step, 0, 1)),
    ],
)
def test_each_scale_gives_the_label_rates_of_its_closed_form(scale, beta, closed_form):
    p = pd.Series(np.resize([0, 0.1, 0.25, 0.5, 1], len(ITEMS)), ITEMS)
    shifts = {"A": -1, "B": 0.25, "C": 2}
    rows = draw_labels(type_shares(p, beta, shifts, scale), dict.fromkeys(shifts, 25), "t", 1, beta)
    rates = (rows["label"] == "1").groupby([rows["type"], p[rows["item"]].to_numpy()]).mean()
    for (kind, share), rate in rates.items():  # each of 10,000 labels, so its SE is at most 0.005
        assert rate == pytest.approx(closed_form(share, shifts[kind] * beta), abs=0.016)


def test_labels_are_independent_bernoulli_draws():
    rows = pool({"A": 0.3}, ITEMS, A=4)
    counts = (rows["label"] == "1").groupby(rows["item"]).sum().value_counts().sort_index()
    assert stats.chisquare(counts, len(ITEMS) * stats.binom.pmf(range(5), 4, 0.3)).pvalue > 0.001


def test_the_pools_are_nested():
    pools = [pool(A=6, B=6), pool(A=6, B=3), pool(A=9, B=3)]
    representative, first, second = (set(rows.itertuples(index=False)) for rows in pools)
    assert len(first) == 200 * 9
    assert first == representative & second


@pytest.mark.parametrize(("ties", "tied"), [("drop", []), ("negative", [0]), ("positive", [1])])
def test_hard_labels_follow_the_weights_and_the_tie_rule(ties, tied):
    rows = pd.DataFrame({"item": list("aaabb"), "weight": [1, 1, 3, 1, 1], "p_1": [0, 0, 1, 0, 1]})
    rows.insert(2, "p_0", 1 - rows["p_1"])
    items, count = label(rows, Dataset(labels="hard", ties=ties))
    assert (items["p_1"].tolist(), count) == ([1, *tied], 1)
