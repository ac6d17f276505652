"""The areas under the curves, `--threshold`, and the search for the best threshold."""

from dataclasses import replace
from pathlib import Path

import coverage_of_scores as simulation
import numpy as np
import pandas as pd
import pytest
import thresholds as benchmark
from coverage_of_scores import CLASSES
from sklearn import metrics as sklearn
from support.aligning import command, margins, said, save, score
from support.pages import text_of

from pairflow import InputError
from pairflow.data.pool import Pool
from pairflow.scoring.areas import influence_on_areas
from pairflow.scoring.intervals import Annotators, intervals
from pairflow.scoring.thresholds import folds_of
from pairflow.weighting.rates import Panel

pytestmark = pytest.mark.usefixtures("in_empty_folder")
HALVES = margins(group={"x": 0.5, "y": 0.5})
AREAS = {"roc_auc": sklearn.roc_auc_score, "pr_auc": sklearn.average_precision_score}
AIMS = {"accuracy": sklearn.accuracy_score, "f1": sklearn.f1_score}


@pytest.fixture
def rows():
    """Everyone rates every item. Group y is a fifth of the pool, and stricter. `w` undoes that."""
    rng = np.random.default_rng(0)
    item, who = np.divmod(np.arange(120 * 10), 10)
    share = rng.uniform(0, 0.8, 120)
    seen = (share + rng.normal(0, 0.1, 120)).clip(0, 1)[item]
    table = {"item": item, "annotator": who, "group": np.where(who < 2, "y", "x")}
    table["label"] = 1 * (rng.random(1200) < share[item] + 0.2 * (who < 2))
    table |= {"shy": seen**3, "judge": (1 + 9 * seen).round(), "plain": 1 * (seen > 0.5)}
    return pd.DataFrame(table).assign(w=np.where(who < 2, 2.5, 0.625))


def values(tables, model, reference="pool", group="all"):
    wanted = "model == @model and reference == @reference and group == @group"
    return tables["scores"].query(wanted).set_index("metric")["value"]


def by_sklearn(metrics, rows, predicted, weights=None):
    found = {
        name: of(rows["label"], predicted, sample_weight=weights) for name, of in metrics.items()
    }
    return pytest.approx(found)


def test_the_areas_are_scikit_learns_with_ties_labels_and_abstentions(rows):
    rows = rows.assign(
        unsure=rows["shy"].where(rows["item"] % 3 > 0),
        tiny=rows["shy"] ** 40,
        size=1 + rows["item"] % 4,
    )
    models = ["judge", "plain", "unsure", "tiny"]
    tables = score(rows, HALVES, score=models, scale="judge=1,10", item_weight="size")
    cases = {("pool", "all"): 1, ("population", "all"): rows["w"]}
    cases["annotation", "group=y"] = rows["group"] == "y"
    for model in ["constant", *models]:
        own = rows.assign(constant=0).dropna(subset=model)
        for names, w in cases.items():
            expected = by_sklearn(AREAS, own, own[model], (w * rows["size"])[own.index])
            assert values(tables, model, *names)[list(AREAS)].to_dict() == expected
    shared = rows.dropna()
    first, second = (
        AREAS["roc_auc"](shared["label"], shared[name], sample_weight=shared["size"])
        for name in ("unsure", "plain")
    )
    gap = tables["differences"].set_index(["model", "baseline", "reference", "metric"])["value"]
    assert gap["unsure", "plain", "pool", "roc_auc"] == pytest.approx(first - second)


def one_label_each(y):
    each = np.arange(len(y))
    return Panel(each, y, CLASSES, Pool(pd.DataFrame(), {}, each)).as_pool()


def test_with_one_label_an_item_the_error_is_delongs():
    rng = np.random.default_rng(0)
    q = rng.normal(y := 1 * (rng.random(200) < 0.1)).round(1)
    wins = (np.sign(q[y == 1, None] - q[y == 0]) + 1) / 2
    delong = sum(wins.mean(axis=axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    found = intervals(influence_on_areas(q, one_label_each(y)), None)
    assert found["se"][0] == pytest.approx(np.sqrt(delong))


@pytest.mark.parametrize(
    ("y", "areas"), [([0, 0, 0, 0], [np.nan] * 2), ([0, 0, 1, 0], [2 / 3, 0.5])]
)
def test_no_positive_gives_no_area_and_one_gives_no_interval(y, areas):
    ratings = one_label_each(np.array(y))
    found = intervals(influence_on_areas(np.arange(4.0), ratings), Annotators(ratings))
    assert found["value"] == pytest.approx(areas, nan_ok=True)
    assert np.isnan(found["low"]).all()


def test_the_influence_foresees_leaving_an_item_out_with_negative_weights():
    crowd, features = simulation.drawn(np.random.default_rng(0), 200, 3, 600)
    panel = Panel.of(crowd.rows, replace(crowd.pool, targets={"group": {"a": 0.1, "b": 0.9}}))
    q, ratings = simulation.judges(features)["first"][:, 1].round(2), panel.as_population()
    assert (ratings.totals < 0).any()
    found, (negative, positive) = influence_on_areas(q, ratings), ratings.totals.T
    pairs = positive @ (np.sign(q[:, None] - q) + 1) @ negative / 2
    assert found.values[0, 0] == pytest.approx(pairs / positive.sum() / negative.sum())
    without = (influence_on_areas(q, panel.as_population(panel.items != i)) for i in range(25))
    actual = np.vstack([found.values - one.values for one in without])
    error = np.linalg.norm(found.by_item[0, :25] - actual, axis=0)
    assert (error < 0.2 * np.linalg.norm(actual, axis=0)).all()


def test_predictions_per_annotator_are_ordered_and_called_by_their_mean(rows):
    tenths = np.random.default_rng(1).integers(0, 3, len(rows)) + 2 * rows["plain"]
    tables = score(rows.assign(jury=tenths / 10), score="jury", threshold=0.1, by=[])
    found, sums = values(tables, "jury"), tenths.groupby(rows["item"]).transform("sum")
    assert found[list(AREAS)].to_dict() == by_sklearn(AREAS, rows, sums)
    assert found[list(AIMS)].to_dict() == by_sklearn(AIMS, rows, sums > 10)
    assert found["error_rate"] == pytest.approx(((tenths > 1) != rows["label"]).mean())


def test_a_mean_rating_at_the_threshold_is_negative(rows):
    rows = rows.assign(jury=np.random.default_rng(0).integers(6, 9, len(rows)))
    tables = score(rows, score="jury", scale="1,10", threshold=7, by=[])
    sums = rows.groupby("item")["jury"].transform("sum")
    assert values(tables, "jury")[list(AIMS)].to_dict() == by_sklearn(AIMS, rows, sums > 70)
    assert f"It scores {(sums == 70).sum() // 10} items at exactly" in said(tables["findings"])


def test_each_model_is_called_above_its_threshold_in_its_own_units(rows):
    options = {"score": "shy,judge,mirror,plain", "scale": {"judge": (1, 10), "mirror": (10, 1)}}
    rows = rows.assign(mirror=11 - rows["judge"])
    tables = score(rows, HALVES, threshold=["0.1", "judge=4", "mirror=7"], **options)
    expected = {"shy": rows["shy"] > 0.1, "judge": rows["judge"] > 4, "mirror": rows["mirror"] < 7}
    for model, called in (expected | {"plain": rows["plain"]}).items():
        found = values(tables, model, "population")[list(AIMS)].to_dict()
        assert found == by_sklearn(AIMS, rows, called, rows["w"])
    tied = (rows["judge"] == 4).sum() // 10
    assert f"judge: It scores {tied} items at exactly the threshold" in said(tables["findings"])
    assert (
        "In accuracy and F1, these count as positive calls: a probability above 0.1 for shy; a "
        "rating above 4 for judge; a rating below 7 for mirror; a positive label for plain."
    ) in set(tables["findings"]["finding"])


def test_a_threshold_is_a_rating_on_a_guessed_scale_too(rows):
    rows = rows.assign(signed=(2 * rows["judge"] - 11) / 9)  # from −1 to 1
    tables = score(rows, score="signed", threshold=0, by=[])
    called = rows["signed"] > 0
    assert values(tables, "signed")[list(AIMS)].to_dict() == by_sklearn(AIMS, rows, called)
    guessed, given = (score(rows, score="judge", scale=one, by=[]) for one in (None, "1,10"))
    pd.testing.assert_frame_equal(guessed["thresholds"], given["thresholds"])


def test_a_half_is_the_default_and_a_threshold_replaces_a_files_own_calls(rows):
    file = rows[["item"]].assign(score=rows["shy"].round(1))
    assert (file["score"] == 0.5).any()
    usual, own = (
        score(rows, None, table, by=[]) for table in (file, file.assign(prediction=rows["plain"]))
    )
    assert own["thresholds"]["present"].isna().all()
    assert own["thresholds"]["before"][0] == pytest.approx((rows["plain"] == rows["label"]).mean())
    half = score(rows, None, file.assign(prediction=rows["plain"]), threshold=0.5, by=[])
    assert "replaces its column `prediction`" in said(half["findings"])
    for name in ("scores", "recalibration", "thresholds"):
        pd.testing.assert_frame_equal(half[name], usual[name])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 30}, "outside the scores of 'shy'"),
        ({"threshold": "nan"}, "needs one number"),
        ({"threshold": "0,3"}, "needs one number"),
        ({"threshold": [0.3, 0.4]}, "twice"),
        ({"threshold": {"shi": 0.3}}, "unknown model"),
        ({"threshold": 0, "score": "plain"}, "plain labels"),
        ({"threshold": "plain=0.3", "score": "shy,plain"}, "plain labels"),
        ({"threshold": 0.7, "score": "judge", "scale": "0,10"}, "looks like a probability"),
        ({"threshold": {"judge": 0.7}, "score": "judge", "scale": "1,10"}, "from 1 to 10"),
        (
            {"threshold": 5, "score": "judge", "scale": "1,10", "label": "group", "order": "x,y"},
            "a positive class",
        ),
    ],
)
def test_a_threshold_that_would_be_misread_is_refused(rows, options, message):
    with pytest.raises(InputError, match=message):
        score(rows, **{"score": "shy", "by": []} | options)


def test_the_best_threshold_is_that_of_trying_all_and_reproduces_its_calls(rows):
    options = {"score": "shy,judge", "scale": "judge=1,10", "by": []}
    table = score(rows, HALVES, **options)["thresholds"]
    shuffled = score(rows.sample(frac=1, random_state=0), HALVES, **options)["thresholds"]
    pd.testing.assert_frame_equal(table, shuffled)
    y, w = rows["label"].to_numpy(), rows["w"].to_numpy()
    for aim, part in table.groupby("metric"):
        again = score(rows, HALVES, threshold=dict(part[["model", "threshold"]].values), **options)
        assert "exactly" not in said(again["findings"])
        for row in part.itertuples():
            calls = rows[row.model].to_numpy() > np.unique(rows[row.model])[:, None]
            f1 = 2 * calls @ (w * y) / (calls @ w + w @ y)
            best = f1.max() if aim == "f1" else ((calls == y) @ w / w.sum()).max()
            assert values(again, row.model, "population")[aim] == pytest.approx(best)
            assert len(str(row.threshold)) <= 6


def test_the_gain_is_of_thresholds_that_other_items_chose(rows):
    rows = rows.assign(q=(rows["judge"] / 10) ** 2)
    row = score(rows, HALVES, score="q", by=[])["thresholds"].iloc[0]
    folds, called = folds_of(pd.Index(rows["item"].astype(str))), rows["q"] > 1
    steps = np.unique(rows["q"])
    for fold in range(5):
        rest = rows[folds != fold]
        hits = [((rest["q"] > step) == rest["label"]) @ rest["w"] for step in steps]
        called[folds == fold] = rows["q"] > steps[np.argmax(hits)]
    after, before = (
        np.average(one == rows["label"], weights=rows["w"]) for one in (called, rows["q"] > 0.5)
    )
    assert row[["before", "after", "value"]].tolist() == pytest.approx(
        [before, after, after - before]
    )


def test_no_interval_holds_a_gain_above_one(rows):
    rows = rows.assign(label=rows["plain"], q=rows["shy"] / 2)  # it calls nothing positive
    row = score(rows, score="q", by=[])["thresholds"].iloc[1]
    assert row["before"] == 0
    assert row["low"] < row["value"] < row["high"] == 1


def test_a_gain_that_a_constant_guess_has_too_is_no_praise(rows):
    noise = np.random.default_rng(1).random(120)[rows["item"]]
    rows = rows.assign(noise=noise, label=rows["label"] * (rows["annotator"] % 2))
    text = " ".join(score(rows, score="noise", by=[])["findings"]["finding"])
    assert "For accuracy, noise does best" in text
    assert "on held-out items." not in text


def test_the_page_names_its_threshold_and_replaces_a_folder_from_before_thresholds(rows):
    flags = ["score", save("rows.csv", rows), "--score", "shy", "--by", "group", "--out", "out"]
    Path("out").mkdir()
    save("out/scores.csv", "old")
    save("out/score.html", '<a download="scores.csv">')
    assert command(*flags, "--threshold", "0.45") == 0
    page, best = text_of(Path("out/score.html").read_text()), pd.read_csv("out/thresholds.csv")
    assert f"shy does best if a probability above {best['threshold'][0]} counts" in page
    for text in (page, Path("out/scores.tex").read_text()):
        assert "a probability above 0.45 for shy" in text


@pytest.mark.slow
@pytest.mark.parametrize("model", benchmark.MODELS)
def test_a_gain_is_claimed_only_where_there_is_one(model):
    table = benchmark.summary(model, 300, 1000, 300)
    assert table["covered"].between(91, 99).all()  # the SE is 1.3 points
    found = table.loc["accuracy"]
    if model == "shifted":
        assert found["threshold"] == pytest.approx(0.731, abs=0.01)
        assert found["claims"] > 90
    else:
        assert found["claims"] < min(7, found["naive_claims"] / 2)


@pytest.mark.slow
def test_the_areas_intervals_cover_the_truth_near_one():
    assert benchmark.coverage_of_areas(300, 0.1, 3, 600)[2:] == pytest.approx([95, 95], abs=2.5)
