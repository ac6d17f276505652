"""The audit's headline names what is beyond chance, and advises from it."""

import numpy as np
import pandas as pd
import pytest
from support.aligning import audit, margins

from pairflow.auditing.chance import on_average, on_single_items, p_value

HALVES = margins(side={"x": 0.5, "y": 0.5})


def pool(generator, lean=0.0, on_items=0.0, share=0.15, items=300, per_item=12, annotators=120):
    """On the scale of probabilities, so that the true gaps are known. `share` of them are y."""
    is_y = np.arange(annotators) < share * annotators
    workload = generator.gamma(2, size=annotators)
    who = np.argsort(generator.exponential(1 / workload, (items, annotators)))[:, :per_item].ravel()
    item = np.repeat(np.arange(items), per_item)
    gap = lean + on_items * generator.choice([-1, 1], items)
    chance = generator.uniform(0.35, 0.65, items)[item] + gap[item] * (is_y[who] - 0.5)
    chance += generator.uniform(-0.1, 0.1, annotators)[who]
    label = (generator.random(len(item)) < chance).astype(int)
    rows = pd.DataFrame({"item": item, "annotator": who, "label": label})
    return rows.assign(side=np.where(is_y[who], "y", "x"))


def headline(tables):
    return " ".join(tables["findings"]["finding"])


@pytest.mark.slow
def test_a_coin_toss_seldom_reaches_the_headline():
    generator, named = np.random.default_rng(0), 0
    for _ in range(120):
        rows = pool(generator, 0.2, 0.2, items=60, per_item=6, annotators=40)
        rows["coin"] = generator.choice(["heads", "tails"], 40)[rows["annotator"]]
        named += "coin" in headline(audit(rows, by="coin"))
    assert named <= 10  # 6 are expected, and more than 10 have a chance of 4%


def test_quotas_per_item_are_no_difference_between_groups():
    generator, found = np.random.default_rng(0), []
    items, levels = np.repeat(np.arange(100), 6), np.arange(60) // 20
    for _ in range(60):
        who = generator.permuted(np.tile(np.arange(60).reshape(3, 20), (100, 1, 1)), axis=2)[
            ..., :2
        ].ravel()
        y = 1.0 * (generator.random(600) < generator.random(100)[items])[:, None]
        tests = on_average(items, who, y, 0.1), on_single_items(items, who, y, np.ones(600))
        found.append([p_value(test, levels, 200) for test in tests])
    assert ((np.array(found) <= 0.1).mean(axis=0) <= 0.2).all()
    assert np.mean(found, axis=0) == pytest.approx([0.5, 0.5], abs=0.12)


def test_the_gaps_and_the_shares_of_the_variance_are_the_true_ones():
    rows = pool(np.random.default_rng(0), 0.2, 0.3, share=0.5, items=2000, annotators=400)
    tables = audit(rows, margins(side={"x": 0.2, "y": 0.8}))
    (found,) = tables["characteristics"].itertuples()
    assert (found.mean_gap, found.item_gap) == pytest.approx((0.2, 0.3), abs=0.02)
    y = (rows["side"] == "y").mean()
    assert found.effective_sample == pytest.approx(1 / (0.8**2 / y + 0.2**2 / (1 - y)))
    assert found.low < 0.2 * (0.8 - y) < found.high
    variance = tables["variance"].set_index("source")["variance"]
    assert variance["annotators"] == pytest.approx(0.2**2 / 12, abs=0.001)
    assert variance["noise"] == pytest.approx(
        0.25 - 0.3**2 / 12 - 0.2**2 / 12 - 0.1**2 - 0.15**2, abs=0.005
    )


@pytest.mark.parametrize(
    ("design", "advice"),
    [
        ({}, "Use the labels as they are"),
        ({"lean": 0.2}, "Train on the labels as they are, then recalibrate to correct for side"),
        ({"on_items": 0.45}, "Weight the labels by side, at a strength of 0.5"),
        ({"on_items": 0.45, "per_item": 60}, "Weight the labels by side, at full strength"),
        (
            {"lean": 0.2, "annotators": 6, "per_item": 6, "share": 0.5},
            "cannot be told from one between",
        ),
    ],
)
def test_the_advice_follows_how_the_groups_differ(design, advice):
    assert advice in headline(audit(pool(np.random.default_rng(0), **design), HALVES))


def test_groups_that_differ_need_no_adjusting_in_a_pool_like_the_population():
    rows = pool(np.random.default_rng(0), 0.2, 0.3)
    text = headline(audit(rows, margins(side=rows["side"].value_counts(normalize=True))))
    assert "By side, groups differ beyond chance" in text
    assert "Use the labels as they are" in text


def test_on_crehate_nationality_reaches_the_headline(mirror):
    options = {"item": "ID", "label": "annotation", "positive": 1, "negative": 0}
    tables = audit(
        mirror / "crehate/CREHate_raw_annotations.csv", by="nationality,education", **options
    )
    assert "By nationality, groups differ beyond chance" in headline(tables)
    assert "education" not in headline(tables)


def test_no_adjustment_is_advised_on_the_word_of_a_few_annotators():
    text = headline(audit(pool(np.random.default_rng(0), lean=0.4, share=0.025), HALVES))
    assert "Do not adjust yet" in text and "Too few annotators represent side y" in text
    assert "recalibrate" not in text
