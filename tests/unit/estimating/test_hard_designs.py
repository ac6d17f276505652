"""`estimate` where positives are rare, groups work different queues, or weights are negative."""

import numpy as np
import pandas as pd
import pytest
from estimate import covered

from pairflow.estimating.intervals import share_intervals
from pairflow.estimating.items import ItemModel

ITEMS, PER_ITEM = 600, 5
TRUTH = np.repeat([0.1, 0.6], ITEMS // 2)  # the young's; the second half is the toxic queue


def queues(generator, gap=0.0):
    """The model of a pool whose old take two of an item's five places, on the toxic queue alone."""
    items, place = np.divmod(np.arange(ITEMS * PER_ITEM), PER_ITEM)
    is_old = (items >= ITEMS // 2) & (place < 2)
    who = 20 * place + generator.integers(20, size=len(items)) + 100 * is_old
    y = np.eye(2)[(generator.random(len(items)) < TRUTH[items] + gap * is_old).astype(int)]
    return ItemModel(items, who, {"age": is_old.astype(int)}, y), items, is_old


def within_items(items, is_old, share, item_weights):
    """Each item's weights sum to its own, and the old's to `share`."""
    even = (item_weights / item_weights.sum())[items] / PER_ITEM
    apart = is_old - (np.bincount(items, is_old) / PER_ITEM)[items]
    return even + apart * (share - even @ is_old) / (apart @ apart)


def test_the_intervals_cover_the_few_positive_items():
    generator = np.random.default_rng(0)
    design = {"items": 600, "per_item": 3, "base": -4, "positive": 0.07}
    found = pd.DataFrame([covered(generator, **design) for _ in range(10)]).mean()
    assert 0.92 < found["positive_items"] < 0.98
    assert found["population"] > 0.95


def test_rare_negatives_get_the_mirror_image_of_rare_positives():
    share, variance = np.random.default_rng(0).beta(0.3, 3, 200), np.full(200, 0.01)
    low, high = share_intervals(share, variance)
    np.testing.assert_allclose(share_intervals(1 - share, variance), [1 - high, 1 - low], atol=1e-9)


@pytest.mark.parametrize("gap", [0, 0.2])
def test_a_queue_does_not_pass_for_its_annotators_lean(gap):
    generator, found = np.random.default_rng(0), []
    for _ in range(10):
        model, items, is_old = queues(generator, gap)
        weights = within_items(items, is_old, 0.5, np.ones(ITEMS))
        found.append(model.estimate(weights).shares[:, 1].reshape(2, -1).mean(axis=1))
    assert np.mean(found, axis=0) == pytest.approx(np.array([0.1, 0.6]) + gap / 2, abs=0.015)


def test_weights_may_be_negative_and_an_item_may_count_for_nothing():
    model, items, is_old = queues(np.random.default_rng(0), 0.2)
    counts = 1.0 * (np.arange(ITEMS) % 3 > 0)
    weights = within_items(items, is_old, 0.8, counts)
    assert weights.min() < 0
    found = model.estimate(weights)
    share, truth = found.shares[:, 1], TRUTH + 0.8 * 0.2
    assert np.average(share, weights=counts) == pytest.approx(weights @ model.y[:, 1])
    assert np.abs(share - truth)[counts == 0].mean() < 0.05
    assert ((found.low <= truth) & (truth <= found.high)).mean() > 0.93


def test_a_rate_below_zero_still_gives_shares():
    model, *_ = queues(np.random.default_rng(0))
    found = model.estimate(np.where(model.y[:, 1] > 0, -0.1, 1))
    assert (found.shares >= 0).all() and found.shares.sum(axis=1) == pytest.approx(1)
    assert ((found.low >= 0) & (found.low < found.high) & (found.high <= 1)).all()
