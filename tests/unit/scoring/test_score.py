"""`pairflow score`, as its users call it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sklearn
from support.aligning import audit, command, margins, save, score
from support.project import ROOT

import pairflow
from pairflow import InputError

pytestmark = pytest.mark.usefixtures("in_empty_folder")
HALVES = margins(group={"x": 0.5, "y": 0.5})


@pytest.fixture
def rows():
    """Group y is a fifth of the pool, and far stricter. Each judge follows one of the groups."""
    rng = np.random.default_rng(0)
    item, who = np.divmod(np.arange(80 * 50), 50)
    lenient = rng.uniform(0, 0.4, 80)[item]
    strict = lenient + 0.55
    label = rng.random(len(item)) < np.where(who < 10, strict, lenient)
    table = {"item": item, "annotator": who, "label": 1 * label}
    table["group"] = np.where(who < 10, "y", "x")
    return pd.DataFrame(table).assign(lenient=lenient, strict=strict - 0.2)


def values(tables, model, reference="pool", group="all"):
    table = tables["scores"].set_index(["model", "reference", "group"])
    return table[table.index == (model, reference, group)].set_index("metric")["value"]


def said(tables):
    return " ".join(tables["findings"]["finding"])


def test_the_scores_are_the_weighted_sums(rows):
    tables = score(rows, HALVES, score="lenient,strict")
    q, y, is_y = rows["strict"], rows["label"], rows["group"] == "y"
    cases = {("pool", "all"): q * 0 + 1, ("annotation", "group=y"): 1.0 * is_y}
    cases["population", "all"] = np.where(is_y, 0.5 / 0.2, 0.5 / 0.8)
    for names, w in cases.items():
        expected = {
            "bias": np.average(q - y, weights=w),
            "brier": sklearn.brier_score_loss(y, q, sample_weight=w),
            "cross_entropy": sklearn.log_loss(y, q, sample_weight=w),
            "f1": sklearn.f1_score(y, q > 0.5, sample_weight=w),
        }
        assert values(tables, "strict", *names)[list(expected)].to_dict() == pytest.approx(expected)
    rate = np.average(y, weights=w)
    assert values(tables, "constant", "population")["brier"] == pytest.approx(rate * (1 - rate))
    gaps = tables["differences"].query("model == 'strict' and baseline == 'lenient'")
    assert gaps.query("metric == 'bias'")["value"].tolist() == pytest.approx([0.35, 0.35])


def test_the_answer_says_who_is_ahead_and_that_the_order_changes(rows):
    rows = rows.assign(strict=rows["lenient"] + 0.55)
    text = said(score(rows, margins(group={"x": 0.3, "y": 0.7}), score="lenient,strict"))
    assert "(Brier score) of strict is 0.250, against 0.378 for lenient" in text
    assert re.search(r"strict leads lenient by [^A-Z]* beyond chance", text)
    assert "strict passes lenient. That is beyond chance" in text
    assert re.search(r"lenient serves group=y worst[^T]*That is beyond chance", text)
    assert "Recalibrating would take the Brier score of lenient" in text


def test_twins_cannot_be_told_apart(rows):
    noise = np.random.default_rng(1).normal(0, 0.01, (2, 80))[:, rows["item"]]
    rows = rows.assign(a=rows["strict"] + noise[0], b=rows["strict"] + noise[1])
    text = said(score(rows, HALVES, score="a,b", by=[]))
    assert "which is within chance" in text
    assert "worst" not in text


@pytest.mark.filterwarnings("ignore:The shift rests")
def test_the_gain_is_that_of_recalibrate_and_the_curve_adds_up(rows):
    predictions = rows[["item", "lenient"]].drop_duplicates().rename(columns={"lenient": "score"})
    shifted = pairflow.recalibrate(rows, HALVES, predictions)
    tables = score(rows, HALVES, {"raw": predictions, "shifted": shifted})
    gain = tables["recalibration"].query("model == 'raw' and metric == 'brier'").iloc[0]
    assert gain["after"] == pytest.approx(values(tables, "shifted", "population")["brier"])
    assert gain["before"] == pytest.approx(values(tables, "raw", "population")["brier"])
    curve = tables["calibration"].query("model == 'raw'")
    assert curve["items"].tolist() == [20] * 4
    bias = (curve["predicted"] - curve["observed"]).mean()
    assert bias == pytest.approx(values(tables, "raw", "population")["bias"])


@pytest.mark.parametrize(
    ("cells", "scale", "chances"),
    [
        (["0.25", "75%"], None, [0.25, 0.75]),
        (["0,25", " 1 "], None, [0.25, 1]),
        (["Fine", "rude"], None, [0, 1]),
        (["no", "yes"], None, [0, 1]),
        ([True, False], None, [1, 0]),
        ([1, 10], None, [0, 1]),
        ([4, 7], "1,10", [1 / 3, 2 / 3]),
        ([4, 7], ["judge=10,1"], [2 / 3, 1 / 3]),
        ([-1, 0.5], {"judge": (-1, 1)}, [0, 0.75]),
        ([0, 1], "judge=0,10", [0, 0.1]),
        ([0, 5], (0, 10), [0, 0.5]),
    ],
)
def test_a_column_of_probabilities_labels_or_ratings(rows, cells, scale, chances):
    y, q = rows["label"], np.array(chances)[rows["item"] % 2]
    rows = rows.assign(label=np.array(["fine", "rude"])[y], judge=np.array(cells)[rows["item"] % 2])
    found = values(score(rows, score="judge", scale=scale, positive="rude", by=[]), "judge")
    assert found["brier"] == pytest.approx(((q - y) ** 2).mean())
    assert np.isnan(found["cross_entropy"]) == bool({0, 1} & set(chances))


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ([2, 9], {}, "run from 2 to 9.*`scale="),
        ([-3.2, 1.5], {}, "neither probabilities"),
        ([2, 11], {"scale": "1,10"}, "11 is not on the scale"),
        ([0.2, 0.9], {"scale": "0,10"}, "look like probabilities"),
        ([0, 1], {"scale": "0,10"}, "look like probabilities or labels"),
        ([0.2, 0.9], {"scale": "-1,1"}, "look like probabilities"),
        ([0.2, 0.9], {"label": "group"}, "no class is the positive one"),
        (["7", "I cannot help"], {"scale": "1,10"}, "'i cannot help' among its numbers"),
        (["0.5", "inf"], {}, "'inf' among its numbers"),
        (["safe", "unsafe"], {}, "none of"),
        (["", ""], {}, "blank"),
        ([2, 9], {"scale": "5,5"}, "two different ends"),
        ([2, 9], {"scale": ["1,10", "0,10"]}, "twice"),
        ([2, 9], {"scale": "jduge=1,10"}, "Did you mean 'judge'"),
        ([0, 1], {"score": "jduge"}, "Did you mean 'judge'"),
        ([0, 1], {"score": "label"}, "read as the annotators' labels"),
        ([0, 1], {"score": "annotator"}, "neither probabilities"),
        ([0, 1], {"score": None}, "Name a model"),
        ([0, 1], {"on": "group"}, "needs a `population=`"),
    ],
)
def test_what_would_be_misread_is_refused(rows, cells, options, message):
    with pytest.raises(InputError, match=message):
        score(rows.assign(judge=np.array(cells)[rows["item"] % 2]), **{"score": "judge"} | options)


def test_a_guessed_scale_is_warned_of(rows):
    with pytest.warns(UserWarning, match="judge: Its scale was taken to be 1 to 10"):
        pairflow.score(rows.assign(judge=1 + rows["item"] % 10), score="judge")


@pytest.mark.parametrize(("label", "column"), [("label", None), ("prediction", "score")])
def test_a_pipelines_confidence_is_not_taken_for_a_probability(rows, label, column):
    predictions = pd.DataFrame({"item": range(80), label: [0, 1] * 40, "score": 0.9})
    with pytest.raises(InputError, match=f"looks like the confidence in '{label}'"):
        score(rows, None, predictions, score=column)
    with pytest.raises(InputError, match="looks like the confidence"):
        pairflow.audit(rows, predictions=predictions)


@pytest.mark.parametrize(
    ("labels", "positive", "columns", "chance"),
    [
        ([1, 2], "2", {"p_1": 0.3, "p_2": 0.7}, 0.7),
        (["ok", "hate"], "hate", {"p_hate": 0.7, "p_ok": 0.3}, 0.7),
        ([1, 2, 3], "2,3", {"p_1": 0.3, "p_2": 0.3, "p_3": 0.4}, 0.7),
        ([-1, 0, 1], "1", {"p_0": 0.3, "p_1": 0.7}, 0.7),
        ([0, 1], "0", {"p_0": 0.3, "p_1": 0.7, "score": 0.7}, 0.7),
        ([0, 1], "0", {"p_0": 0.3, "p_1": 0.7}, None),
    ],
)
def test_columns_that_are_named_for_labels(rows, labels, positive, columns, chance):
    rows = rows.assign(label=np.resize(labels, len(rows)))
    arguments = rows, None, {7: pd.DataFrame({"item": range(80)} | columns)}
    if chance is None:
        with pytest.raises(InputError, match="of labels or of classes"):
            score(*arguments, positive=positive)
        return
    rate = rows["label"].astype(str).isin(positive.split(",")).mean()
    assert values(score(*arguments, positive=positive), "7")["bias"] == pytest.approx(chance - rate)


def test_an_audit_does_not_take_the_first_labels_chance_for_the_positive_class(rows):
    predictions = pd.DataFrame({"item": range(80), "p_1": 0.3, "p_2": 0.7})
    with pytest.raises(InputError, match="the sum of 'p_2'"):
        audit(rows.assign(label=rows["label"] + 1), predictions=predictions, positive=2)


def test_a_group_is_compared_with_the_pool_on_the_same_items():
    """The items differ far more than the groups do, but that cancels."""
    rng = np.random.default_rng(0)
    item, who = np.divmod(np.arange(3600), 60)
    label = rng.random(3600) < 0.05 + 0.1 * (who < 30)
    rows = pd.DataFrame({"item": item, "annotator": who, "label": label, "gender": who < 30})
    text = said(score(rows.assign(judge=0.01 + 0.98 * (item % 6 == 0)), score="judge"))
    assert re.search(r"worst: [^T]*That is beyond chance", text)


def test_one_annotator_supports_no_verdict(rows):
    text = said(score(rows[rows["annotator"] == 0], score="lenient,strict"))
    assert "One annotator cannot show" in text and "strict and lenient cannot be judged" in text
    assert "beyond chance" not in text


def test_more_classes(rows):
    rng = np.random.default_rng(0)
    rows, q = rows.assign(label=rng.integers(1, 4, len(rows))), rng.dirichlet([1] * 3, 80)
    file = pd.DataFrame(q, columns=["m_1", "m_2", "m_3"]).assign(item=range(80), rating=2.5)
    file = file.assign(hard=q.argmax(axis=1) + 1)
    tables = score(rows, HALVES, file, score="m,rating,hard", scale="rating=0,10", out="out")
    y, by_row = rows["label"], q[rows["item"]]
    assert values(tables, "m")["cross_entropy"] == pytest.approx(sklearn.log_loss(y, by_row))
    assert values(tables, "hard")["accuracy"] == pytest.approx((by_row.argmax(1) + 1 == y).mean())
    assert values(tables, "rating")["mean_bias"] == pytest.approx(1.5 - y.mean())
    moved = [stats.wasserstein_distance([1, 2], labels) for _, labels in y.groupby(rows["item"])]
    assert values(tables, "rating")["wasserstein"] == pytest.approx(np.mean(moved))
    with pytest.raises(InputError, match="classes with an order"):
        score(rows, None, file, score="rating", scale="0,10", order="none")


def test_a_judge_that_abstains_changes_no_other_and_gains_nothing_by_it(rows):
    """`picky` is `lenient` made worse, on only the items that are easiest for it."""
    easy = rows["lenient"] < 0.1
    rows = rows.assign(picky=(rows["lenient"] * 0.5).where(easy))
    found = score(rows, score="lenient,strict,picky")
    alone, shared = score(rows, score="lenient,strict"), score(rows[easy], score="lenient,picky")
    others = found["scores"][found["scores"]["model"] != "picky"].reset_index(drop=True)
    pd.testing.assert_frame_equal(others, alone["scores"])
    pd.testing.assert_series_equal(values(found, "picky"), values(shared, "picky"))
    gap, expected = (
        tables["differences"].query("model == 'picky' and baseline == 'lenient'").iloc[:, 4:]
        for tables in (found, shared)
    )
    np.testing.assert_allclose(gap, expected, atol=1e-6)
    answered = rows["item"][easy].nunique()
    assert found["items"].iloc[-1].tolist() == ["picky", answered, 80 - answered]
    assert values(found, "picky")["brier"] < values(found, "lenient")["brier"]
    assert not re.search("picky (agrees best|leads)", said(found))
    assert f"picky left out {80 - answered}" in said(found)


def test_judges_that_share_no_items_are_not_compared(rows):
    first = rows["item"] < 40
    rows = rows.assign(a=rows["strict"].where(first), b=rows["strict"].mask(first))
    rows = rows[first | (rows["group"] == "x")]  # so b's items alone could not be weighed
    found = score(rows, HALVES, score="a,b", out="out")
    assert found["differences"].query("model == 'b' and baseline == 'a'")["value"].isna().all()
    assert values(found, "b", "population")["bias"] == pytest.approx(0.075, abs=0.05)
    assert not re.search("agrees best|leads", said(found))


def test_the_command_names_its_models_and_keeps_their_names_as_text(rows, capsys):
    items, name = rows.drop_duplicates("item"), "=<b>&_{%"
    for folder, judge in [("a", "lenient"), ("b", "strict")]:
        Path(folder).mkdir()
        save(f"{folder}/out.csv", items[["item"]].assign(score=items[judge]))
    save("rows.csv", rows.rename(columns={"lenient": "constant", "strict": name}))
    flags = ["--predictions", "a/out.csv", "--predictions", "b/out.csv", "--score", "constant"]
    assert command("score", "rows.csv", *flags, "--score", name, "--out", "out") == 0
    table = pd.read_csv("out/scores.csv")
    assert list(table) == ["model", "reference", "group", "metric", "value", "low", "high"]
    assert [*table["model"].unique()] == [
        "constant_",
        "a/out.csv",
        "b/out.csv",
        "constant",
        f"'{name}",
    ]
    assert "<b>" not in Path("out/score.html").read_text()
    assert "Population:</dt> <dd>none given" in Path("out/score.html").read_text()
    assert command("audit", "rows.csv", "--out", "out") == 2
    assert command("score", "rows.csv", "--predictions", "out/scores.csv", "--out", "out") == 2
    assert "is one of the inputs" in capsys.readouterr().err


def test_an_audit_names_the_pools_scores_and_adds_the_populations(rows):
    predictions = rows[["item"]].assign(score=rows["strict"])[rows["item"] < 50]
    found = audit(rows, HALVES, predictions=predictions)
    assert set(found["fairness"]["reference"]) == {"pool"}
    expected = score(rows, HALVES, {"predictions": predictions}, by=[])["scores"]
    pd.testing.assert_frame_equal(found["prediction_scores"], expected)
    assert "Against the population, the predictions have a bias of +0.0" in said(found)


def test_an_audit_says_if_the_predicted_items_cannot_be_weighed(rows):
    rows = rows[(rows["item"] > 0) | (rows["group"] == "x")]
    found = audit(rows, HALVES, predictions=pd.DataFrame({"item": [0], "score": 0.2}))
    assert set(found["prediction_scores"]["reference"]) == {"pool"}
    assert "cannot be scored against the population. Nobody" in said(found)


def test_the_manuals_five_judges_against_sums_by_hand(mirror):
    page, name = (ROOT / "docs/score.md").read_text(), "nlpositionality_toxicity_processed.csv"
    Path(name).symlink_to(mirror / "nlpositionality" / name)
    save("population.csv", re.search(r"```csv\n(.*?)```", page, re.DOTALL)[1])
    line = re.search(r"```sh\npairflow (score nlp.*?)```", page, re.DOTALL)[1]
    assert command(*line.replace("\\\n", " ").split()) == 0
    tables, rows = {"scores": pd.read_csv("judges/scores.csv")}, pd.read_csv(name)

    judges = rows[["perspective", "rewire", "hateroberta", "dynahate"]].assign(
        gpt4=rows["gpt4"] == 1
    )
    y = rows["litw"] == 1
    for judge, q in judges.astype(float).items():
        losses = pd.DataFrame({"bias": q - y, "brier": (q - y) ** 2, "accuracy": (q > 0.5) == y})
        votes = losses.groupby([rows["action"], rows["session_id"]]).mean()
        expected = votes.groupby("action").mean().mean()
        assert values(tables, judge)[list(losses)].tolist() == pytest.approx(expected.tolist())
        population = values(tables, judge, "population")["brier"]
        assert re.search(rf"\| {judge} \| {population:.3f} .*\| {expected['brier']:.3f} ", page)
    assert values(tables, "dynahate")["bias"] == pytest.approx(0.004, abs=0.001)
