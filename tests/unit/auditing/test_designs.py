"""Designs that real projects have, where a plain mean over labels is confidently wrong."""

import base64
import re
from pathlib import Path

import designs
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support.aligning import adjust, audit, margins, score

import pairflow
from pairflow import InputError
from pairflow.data.crowd import MISSING
from pairflow.data.pool import Pool
from pairflow.weighting.rates import Panel

pytestmark = [pytest.mark.usefixtures("in_empty_folder"), pytest.mark.filterwarnings("ignore")]
HALVES = margins(age={"18-44": 0.5, "45+": 0.5})


def labelled(raters, chance, old=range(80, 100)):
    """`raters` has each item's annotators, and `chance` takes the items and who is old."""
    item = np.repeat(np.arange(len(raters)), list(map(len, raters)))
    who = np.concatenate(raters)
    is_old = np.isin(who, old)
    label = 1 * (np.random.default_rng(1).random(len(who)) < chance(item, is_old))
    ages = np.where(is_old, "45+", "18-44")
    return pd.DataFrame({"item": item, "annotator": who, "age": ages, "label": label})


def dealt(items, each, people=range(100), seed=0):
    rng = np.random.default_rng(seed)
    return [rng.choice(people, each, replace=False) for _ in range(items)]


def rates(tables):
    return tables["overall"].set_index("weighting")["value"].to_dict()


def said(tables):
    return " ".join(tables["findings"]["finding"])


def predicted(scores):
    return pd.DataFrame({"item": range(len(scores)), "score": scores})


def test_the_weights_are_those_of_a_regression_with_an_effect_per_item():
    rng = np.random.default_rng(0)
    item = np.repeat(np.arange(60), rng.integers(1, 8, 60))
    levels = {"a": ["x", "y", MISSING], "b": ["u", "v"]}
    rows = pd.DataFrame({name: rng.choice(names, len(item)) for name, names in levels.items()})
    y, d = rng.integers(2, size=len(item)), rng.uniform(1, 3, 60)
    targets = {"a": {"x": 0.3, "y": 0.7, MISSING: 0}, "b": {"u": 0.2, "v": 0.8}}
    pool = Pool(rows.astype("category"), targets, np.arange(len(item)), item_weights=d[item])
    w = Panel(item, y, designs.classes_of(2), pool).as_population().weights
    table = rows.assign(item=item, y=y)
    fit = smf.wls("y ~ C(item) + a + b", table, weights=(d / np.bincount(item))[item]).fit()
    expected = sum(
        share_a * share_b * fit.predict(pd.DataFrame({"item": range(60), "a": a, "b": b})) @ d
        for a, share_a in targets["a"].items()
        for b, share_b in targets["b"].items()
    )
    assert w @ y == pytest.approx(expected / d.sum())
    assert np.bincount(item, w) == pytest.approx(d / d.sum())
    assert pd.Series(w).groupby(rows["a"]).sum().to_dict() == pytest.approx(targets["a"])


def test_a_pool_that_is_its_own_population_keeps_its_shares():
    rows = labelled(dealt(50, 4), lambda _, is_old: 0.2 + 0.5 * is_old)
    pool = Pool(rows[["age"]].astype("category"), {"age": {}}, rows["annotator"].to_numpy())
    panel = Panel(rows["item"].to_numpy(), rows["label"].to_numpy(), designs.classes_of(2), pool)
    assert panel.as_population().weights == pytest.approx(panel.as_pool().weights)
    assert panel.as_population().rate == pytest.approx(panel.as_pool().rate, abs=0.01)


def test_screening_items_count_once_or_not_at_all():
    raters = dealt(1000, 3) + [np.arange(100)] * 10
    rows = labelled(raters, lambda item, _: np.where(item < 1000, 0.05, 0.95))
    by_item = rows.groupby("item")["label"].mean()
    found = rates(audit(rows, HALVES))
    assert found["pool"] == pytest.approx(by_item.mean())
    assert found["population"] == pytest.approx(0.059, abs=0.015)
    assert rates(audit(rows, item_weight="labels"))["pool"] == pytest.approx(rows["label"].mean())
    real = rows.assign(real=1 * (rows["item"] < 1000))
    assert rates(audit(real, item_weight="real"))["pool"] == pytest.approx(by_item[:1000].mean())
    shifted = pairflow.recalibrate(rows, HALVES, predicted([0.05] * 1000 + [0.95] * 10))
    assert shifted["score"][0] == pytest.approx(0.05, abs=0.015)


def test_every_command_has_the_same_rate():
    raters = dealt(200, 4, range(80)) + dealt(200, 6)
    rows = labelled(raters, lambda item, is_old: 0.1 + 0.4 * (item >= 200) + 0.2 * is_old)
    rows = pd.concat([rows, rows[:100]]).assign(w=lambda rows: 1 + rows["item"] % 3)
    judge, options = predicted([0.5] * 400), {"item_weight": "w", "labels_per_item": 5}
    rate = rates(audit(rows, HALVES, **options))["population"]
    scores = score(rows, HALVES, {"judge": judge}, **options)["scores"]
    bias = scores.query("model == 'judge' and reference == 'population' and metric == 'bias'")
    shares = pairflow.estimate(rows, HALVES, **options)["p_1"]
    unweighted = rates(audit(rows, HALVES, labels_per_item=5))["population"]
    assert shares.mean() == pytest.approx(unweighted)
    assert [
        0.5 - bias["value"].item(),
        pairflow.recalibrate(rows, HALVES, judge, **options)["score"][0],
    ] == pytest.approx([rate] * 2)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, 2], "has two weights"), ([0], "Every item's weight"), ([-1], "not a number of 0 or")],
)
def test_a_mistake_in_the_items_weights(weights, message):
    rows = labelled(dealt(20, 3), lambda *_: 0.5).assign(w=np.resize(weights, 60))
    with pytest.raises(InputError, match=message):
        audit(rows, item_weight="w")


def test_groups_that_think_alike_on_different_queues_need_no_correction():
    mixed = zip(dealt(300, 3, range(80), 1), dealt(300, 2, range(80, 100)), strict=True)
    raters = dealt(300, 5, range(80)) + list(map(np.concatenate, mixed))
    rows = labelled(raters, lambda item, _: np.where(item < 300, 0.1, 0.6))
    tables = audit(rows, HALVES)
    assert list(rates(tables).values()) == pytest.approx([0.35, 0.35], abs=0.025)
    assert tables["groups"]["positive_rate"].tolist() == pytest.approx([0.35, 0.35], abs=0.04)
    assert "Use the labels as they are" in said(tables)
    estimated = pairflow.estimate(rows, HALVES, by="age")
    for column in ("p_1", "p_1[age=45+]"):
        assert estimated[column].mean() == pytest.approx(0.35, abs=0.04)


def test_groups_on_different_items_cannot_be_compared():
    raters = dealt(300, 5, range(80)) + dealt(300, 5, range(80, 100))
    truth = np.r_[np.tile([0.02, 0.98], 150), np.full(300, 0.5)]
    rows = labelled(raters, lambda item, _: truth[item])
    text = said(score(rows, HALVES, predicted(truth)))
    assert "cannot be told" in text and "assigned to the annotators at random" in text
    assert "worst" not in text
    tables = audit(rows, HALVES)
    assert tables["characteristics"]["differs_on_average"].isna().all()
    assert "Have the groups rate 30 or more of the same items" in said(tables)


def test_weeks_with_other_items_get_their_rates_and_no_verdict():
    rows = labelled(dealt(450, 5), lambda item, _: np.where(item < 300, 0.45, 0.73))
    rows["week"] = "w" + (rows["item"] // 150).astype(str)
    text = said(audit(rows, by="week"))
    assert "cannot be told from one between their items" in text
    assert f"{rows['label'][rows['week'] == 'w2'].mean():.1%} for w2" in text
    assert "beyond chance" not in text


def escalated(first, share=1.0):
    """Items go on after a flag, or with two first labels, after a dispute."""
    chance = np.random.default_rng(0).beta(0.5, 4.5, 2000)
    rows = labelled(dealt(2000, 5), lambda item, _: chance[item])
    is_first = rows.groupby("item").cumcount() < first
    flags = rows["label"].where(is_first).groupby(rows["item"]).transform("sum")
    return rows[is_first | ((flags == 1) & (rows["item"] < 2000 * share))]


@pytest.mark.parametrize(
    ("rows", "first"),
    [
        (escalated(1), 1),
        (escalated(1, share=0.5), 1),
        (escalated(1).sort_values("annotator"), 1),
        (escalated(2).sample(frac=1, random_state=0), 2),
    ],
)
def test_labels_that_were_bought_for_flagged_items_are_refused(rows, first):
    judge = predicted([0.1] * 2000)
    for command in (pairflow.score, pairflow.recalibrate):
        with pytest.raises(InputError, match=f"use `labels_per_item={first}`"):
            command(rows, HALVES, judge)
    with pytest.raises(InputError, match="`labels_per_item="):
        audit(rows)
    found = audit(rows.sort_index(), by=[], labels_per_item=first)
    assert rates(found)["pool"] == pytest.approx(0.1, abs=0.015)


def test_more_labels_on_a_toxic_queue_are_no_escalation_in_any_order():
    raters = dealt(500, 2) + dealt(500, 6, seed=1)
    rows = labelled(raters, lambda item, is_old: 0.05 + 0.5 * (item >= 500) + 0.05 * is_old)
    for table in (rows, rows.sort_values("annotator", ascending=False)):
        assert rates(audit(table, by=[]))["pool"] == pytest.approx(0.31, abs=0.02)


def test_missing_levels_leave_no_bias_behind():
    rows = labelled(dealt(800, 10), lambda _, is_old: 0.2 + 0.4 * is_old, old=range(90, 100))
    rows["age"] = rows["age"].mask(rows["annotator"] % 2 == 0)
    assert rates(audit(rows, HALVES))["population"] == pytest.approx(0.4, abs=0.03)
    assert rates(audit(rows, HALVES, missing="keep"))["population"] < 0.35
    assert adjust(rows, HALVES)["label"].mean() == pytest.approx(0.4, abs=0.03)
    weighted = adjust(rows, HALVES, method="weight")
    assert np.average(rows["label"], weights=weighted["weight"]) == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("screening_items", [0, 3])
def test_one_person_cannot_stand_for_half_the_population(screening_items):
    raters = dealt(300, 5, range(80))
    raters[:20] = [np.append(people, 80) for people in raters[:20]]
    raters += [np.arange(88)] * screening_items
    rows, judge = labelled(raters, lambda _, is_old: 0.2 + 0.8 * is_old), predicted([0.2] * 300)
    for command in [pairflow.estimate] + [pairflow.adjust] * (not screening_items):
        with pytest.raises(InputError, match="word of 1 annotator. Recruit more, merge"):
            command(rows, HALVES)
    with pytest.raises(InputError, match="word of 1 annotator"):
        pairflow.recalibrate(rows, HALVES, judge)
    tables = audit(rows, HALVES)
    assert "Do not adjust yet" in said(tables)
    assert tables["annotators"]["annotator"][0] == "80"


@pytest.mark.parametrize("are_random", [True, False])
def test_random_clickers_are_found_and_strict_people_are_not(are_random):
    ease = np.random.default_rng(0).beta(0.4, 3.6, 600)
    rows = labelled(dealt(600, 8), lambda item, _: ease[item], old=range(70, 100))
    odd, rng = rows["annotator"] >= 85, np.random.default_rng(2)
    chance = 0.5 if are_random else (4 * ease[rows["item"]]).clip(0, 1)
    rows["label"] = rows["label"].mask(odd, 1 * (rng.random(len(rows)) < chance))
    tables = audit(rows, HALVES, out="out")
    people = pd.read_csv("out/annotators.csv").set_index("annotator")
    found = set(people.index[people["like_chance"]])
    assert found <= set(range(85, 100))
    assert len(found) >= 13 if are_random else len(found) <= 1
    assert ("The advice rests on the" in said(tables)) == are_random
    top = people.index[0]
    rest = rates(audit(rows[rows["annotator"] != top], HALVES, by=[]))["population"]
    assert people["influence"][top] == pytest.approx(rates(tables)["population"] - rest, rel=0.2)


def test_without_ids_nothing_about_groups_is_beyond_chance():
    rows = labelled(dealt(300, 5), lambda _, is_old: 0.2 + 0.4 * is_old).drop(columns="annotator")
    tables = audit(rows, HALVES)
    assert tables["differences"]["p"].isna().all() and tables["shift"]["low"].isna().all()
    for text in (said(tables), said(score(rows, None, predicted([0.2] * 300)))):
        assert not re.search(r"(differ|That is) beyond chance|more than noise", text)


def test_a_page_shows_no_id_and_no_result_of_one_or_two_people():
    rows = labelled(dealt(100, 20), lambda *_: 0.4).assign(
        annotator=lambda t: t["annotator"] + 7000
    )
    rows["gender"] = np.select(
        [rows["annotator"] < 7002, rows["annotator"] < 7050], ["few", "f"], "m"
    )
    judge = predicted(np.linspace(0, 1, 100))
    audit(rows, by="gender", predictions=judge, out="audit")
    score(rows, None, judge, by="gender", out="score")
    assert "few" in Path("audit/rates.csv").read_text()
    audit(rows, by="gender", out="audit")  # it knows annotators.csv for its own
    audit(rows, by="gender", predictions=judge, out="audit")
    Path("audit/margin.csv").write_text("mine")
    with pytest.raises(InputError, match="'margin.csv', which this command would replace"):
        audit(rows, by="gender", out="audit")
    for name in ("audit", "score"):
        files = re.findall(
            r'download="(\w+).csv" href="data:text/csv;base64,([^"]*)',
            Path(name, f"{name}.html").read_text(),
        )
        tables = {table: base64.b64decode(content).decode() for table, content in files}
        assert len(tables) > 4 and "annotators" not in tables
        for table in tables.keys() - {"groups", "signs"}:
            assert not re.search(r"[,=]few,", tables[table]), table
        assert not re.search(r"few,2,\d+,[\d.]+,,\d", tables.get("groups", ""))


def test_on_nlpositionality_items_and_annotators_count_once(mirror):
    rows = pd.read_csv(mirror / "nlpositionality/nlpositionality_toxicity_processed.csv")
    options = {"item": "action", "annotator": "session_id", "label": "litw", "positive": 1}
    assert round(100 * rates(audit(rows, by=[], **options))["pool"], 1) == 49.4


@pytest.mark.parametrize("name", ["One group works on one queue, and is stricter"])
def test_a_queue_leaves_under_a_point_of_bias(name):
    """The benchmark has more designs and trials. The bias has an SE of 0.25 here."""
    found = designs.summary(designs.DESIGNS[name], 2, 40)
    assert (found["bias"].abs() < 1).all() and found["baseline_bias"]["rate"] > 5
    assert (found["coverage"] >= 85).all()
