import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit, softmax
from support.aligning import audit, command, margins, save

import pairflow
from pairflow.data.heads import shifted
from pairflow.scoring.choice import choice_table
from pairflow.scoring.recalibration import fit_shift, rate_for_held_out
from pairflow.scoring.runs import read_run

pytestmark = pytest.mark.usefixtures("in_empty_folder")

AGES = {"18-29": 0.1, "30-44": 0.2, "45-64": 0.3, "65+": 0.4}
PEOPLE = margins(age=AGES)


@pytest.fixture
def scores(annotations):
    items = annotations["item"].unique()
    return pd.DataFrame({"item": items, "score": np.random.default_rng(0).beta(2, 3, len(items))})


def test_the_shift_is_the_intercept_of_a_logistic_regression_on_the_audits_rate(
    annotations, scores
):
    scores = scores[:120]
    rows = annotations.merge(scores)
    rate = audit(rows, PEOPLE, label="rude", by=[])["overall"]["value"].iloc[-1]
    stock = sm.GLM(np.full(120, rate), np.ones(120), sm.families.Binomial(), logit(scores["score"]))
    shift = stock.fit(tol=1e-12).params.item()
    found = pairflow.recalibrate(annotations, PEOPLE, scores, label="rude")
    assert found.attrs["pairflow"]["shift"] == pytest.approx({"0": 0, "1": shift})
    np.testing.assert_allclose(found["score"], expit(logit(scores["score"]) + shift), atol=1e-7)


@pytest.mark.parametrize("sharpness", [0.1, 1, 30])
def test_a_known_shift_of_several_classes_is_found(sharpness):
    generator, shift = np.random.default_rng(0), np.array([0, 2, -3, 0.5])
    logits, weights = sharpness * generator.normal(size=(200, 4)), generator.random(200)
    rate = np.average(softmax(logits + shift, axis=1), axis=0, weights=weights)
    np.testing.assert_allclose(fit_shift(softmax(logits, axis=1), weights, rate), shift, atol=1e-4)


def test_a_class_that_the_model_never_saw_leaves_the_others_in_proportion():
    q = np.array([[0, 0.5, 0.5]])
    found = shifted(q, fit_shift(q, np.ones(1), np.array([0.2, 0.2, 0.6])))
    np.testing.assert_allclose(found, [[0, 0.25, 0.75]], atol=1e-7)


def test_the_rate_for_few_items_beats_their_own_and_that_of_all():
    """The truth is what a calibrated model predicts for them."""
    generator, errors = np.random.default_rng(0), []
    for _ in range(300):
        q = generator.beta(2, 2, 1000)
        totals = np.eye(2)[(generator.random(1000) < q).astype(int)]
        ours = rate_for_held_out(np.column_stack([1 - q, q])[:100], totals[:100], totals[100:])[1]
        errors.append(
            np.array([ours, totals[:100, 1].mean(), totals[:, 1].mean()]) - q[:100].mean()
        )
    ours, their_own, of_all = np.square(errors).mean(axis=0)
    assert ours < 0.9 * of_all < their_own


def test_no_dev_item_is_scored_with_a_shift_that_saw_its_label(tmp_path):
    items = [str(number) for number in range(40)]
    for name in ("predictions", "dev_predictions"):
        pd.DataFrame({"item": items, "p_0": 0.5, "p_1": 0.5}).to_parquet(f"{name}.parquet")
    totals = pd.DataFrame({"p_0": 3.0, "p_1": 1.0}, items)
    before = read_run(tmp_path, {}, totals)
    totals.loc["0"] = [0.0, 50.0]
    after = read_run(tmp_path, {}, totals)
    assert before.test["p_1"].tolist() == pytest.approx([0.25] * 40)
    assert after.dev.loc["0", "p_1"] == pytest.approx(89 / 206)
    assert after.held_out_dev.loc["0", "p_1"] == pytest.approx(0.25)


def test_the_choice_has_the_standard_error_of_a_paired_comparison():
    generator = np.random.default_rng(0)
    a = generator.random(50)
    b = a + 0.01 + generator.normal(0, 0.02, 50)
    losses = pd.DataFrame({"a": a, "b": b, "other pool": 0.0}).rename_axis("item").reset_index()
    losses = losses.melt("item", var_name="dataset", value_name="brier").assign(
        replicate=1, weight=2
    )
    once = choice_table(losses, [["a", "b"]])
    assert once["best"].tolist() == ["a", "a"]
    assert once.loc[1, "low"] == pytest.approx((b - a).mean() - 1.96 * pd.Series(b - a).sem())
    copies = pd.concat(losses.assign(replicate=number) for number in range(20))
    pd.testing.assert_frame_equal(choice_table(copies, [["a", "b"]]), once)


def test_every_row_and_column_comes_back_and_the_calls_follow(annotations, scores):
    scores = pd.concat(
        [scores, pd.DataFrame({"item": ["007", "007", "blank"], "score": [0.2, 0.45, None]})]
    )
    calls = np.where(scores["score"] > 0.5, "yes", np.where(scores["score"].isna(), "", "no"))
    save("scores.csv", scores.assign(note="NA", p_0=1 - scores["score"], prediction=calls))
    flags = ["--label", "rude", "--population", save("people.csv", PEOPLE), "--out", "out.csv"]
    assert (
        command("recalibrate", save("rows.csv", annotations), "--predictions=scores.csv", *flags)
        == 0
    )
    given, found = (
        pd.read_csv(name, dtype=str, keep_default_na=False) for name in ("scores.csv", "out.csv")
    )
    kept = found[["item", "raw_score", "note", "raw_p_0", "raw_prediction"]]
    assert kept.to_numpy().tolist() == given.to_numpy().tolist()
    assert found.iloc[-1][["score", "p_0", "prediction"]].tolist() == [""] * 3
    q, raw = (found[name][:-1].astype(float) for name in ("score", "raw_score"))
    assert np.ptp(logit(q) - logit(raw)) < 1e-9 < 0.3 < (logit(q) - logit(raw)).mean()
    assert (q + found["p_0"][:-1].astype(float)).tolist() == pytest.approx([1] * len(q))
    assert found["prediction"][:-1].tolist() == np.where(q > 0.5, "yes", "no").tolist()


def test_more_classes_get_the_populations_shares(annotations):
    rows = annotations.assign(label=annotations["rude"] + annotations["sarcastic"])
    q = np.random.default_rng(0).dirichlet([3, 1, 1], 160)
    given = pd.DataFrame(q, columns=["p_0", "p_1", "p_2"]).assign(item=range(1, 161))
    found = pairflow.recalibrate(rows, PEOPLE, given, label="label")[["p_0", "p_1", "p_2"]]
    rates = audit(rows, PEOPLE, label="label", by=[])["overall"]
    assert found.mean() @ [0, 1, 2] == pytest.approx(rates["value"].iloc[-1])
    weights = rows["age"].map(pd.Series(AGES) / rows["age"].value_counts()).to_numpy()
    np.testing.assert_allclose(found.mean(), np.bincount(rows["label"], weights), atol=0.02)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"prediction": [0, 1] * 80}, "Only probabilities can be shifted"),
        ({"score": [0, 0, 0, 1] * 40}, "exactly 0 or 1"),
        ({"score": [0] * 160}, "always has a chance of 0"),
    ],
)
def test_what_no_shift_can_mend_is_refused(annotations, columns, message):
    with pytest.raises(pairflow.InputError, match=message):
        given = pd.DataFrame({"item": range(1, 161)} | columns)
        pairflow.recalibrate(annotations, PEOPLE, given, label="rude")


@pytest.mark.parametrize("index", [None, "item"])
def test_a_dataframe_keeps_its_index(annotations, scores, index):
    given = scores.sample(frac=1, random_state=0)
    given = given.set_index(index) if index else given
    found = pairflow.recalibrate(annotations, PEOPLE, given, label="rude")
    pd.testing.assert_frame_equal(
        found.drop(columns="score").rename(columns={"raw_score": "score"}), given
    )


def test_a_rate_is_never_trimmed_and_one_from_few_people_gets_a_warning(annotations, scores):
    old = annotations["annotator"][annotations["age"] == "65+"].unique()
    few = annotations[~annotations["annotator"].isin(old[4:])]
    with pytest.warns(UserWarning, match="Too few annotators represent age 65.*fewer than 5"):
        pairflow.recalibrate(few, PEOPLE, scores, label="rude")
    plain, trimmed = (
        pairflow.recalibrate(annotations, PEOPLE, scores, label="rude", trim=trim)
        for trim in (None, (0.5, 2))
    )
    pd.testing.assert_frame_equal(plain, trimmed)
