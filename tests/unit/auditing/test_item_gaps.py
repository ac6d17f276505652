"""A group with another rate is no group with its own view of single items."""

import numpy as np
import pytest
from item_gaps import BOUND, p_items, simulated
from support.aligning import audit, margins

import pairflow
from pairflow.auditing.chance import undoing_shifts
from pairflow.sources import SOURCES


@pytest.mark.parametrize(
    ("classes", "design"),
    [("two", {"items_sd": 0}), ("two", {"probit": True}), ("five ordered", {})],
)
def test_a_mere_shift_is_seldom_taken_for_an_item_gap(classes, design):
    generator = np.random.default_rng(0)
    found = np.array([p_items(simulated(generator, classes, **design), classes) for _ in range(20)])
    assert (found <= BOUND).sum() <= 2
    assert found.mean() == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize("classes", ["two", "five ordered", "five unordered"])
def test_an_item_gap_is_found_beside_a_shift(classes):
    rows = simulated(np.random.default_rng(0), classes, base=2, gap_sd=1.5)
    assert p_items(rows, classes) <= BOUND


def test_the_weights_undo_the_true_odds_ratio_though_the_groups_rate_other_items():
    generator = np.random.default_rng(0)
    items, logits = np.repeat(np.arange(5000), 6), generator.normal(-1, 2, 5000)
    levels = (generator.random(len(items)) < np.where(logits > 0, 0.5, 0.1)[items]).astype(int)
    labels = (generator.logistic(logits[items] + 1.2 * levels) > 0).astype(int)
    logs = np.empty((2, 2))
    logs[levels, labels] = np.log(undoing_shifts(items, levels, labels))
    assert logs[1, 0] - logs[1, 1] - logs[0, 0] + logs[0, 1] == pytest.approx(1.2, abs=0.1)


def test_a_small_group_with_another_rate_is_to_be_recalibrated():
    rows = simulated(np.random.default_rng(0), items_sd=0).astype({"group": str})
    tables = audit(rows, margins(group={"0": 0.5, "1": 0.5}))
    (found,) = tables["characteristics"].itertuples()
    assert found.differs_on_average and not found.differs_on_items
    assert found.item_gap < 0.1
    assert tables["variance"].set_index("source")["share"]["groups on items"] < 0.02
    assert "as they are, then recalibrate to correct for group" in " ".join(
        tables["findings"]["finding"]
    )


def test_nationalities_differ_item_by_item_on_crehate(mirror):
    source = SOURCES["crehate"]
    files = [mirror / "crehate" / file.name for file in source.files]
    columns = {"item": source.item, "annotator": source.annotator}
    tables = pairflow.audit(
        files, label=next(iter(source.labels.values())), by="nationality", **columns
    )
    assert tables["characteristics"]["differs_on_items"].all()
