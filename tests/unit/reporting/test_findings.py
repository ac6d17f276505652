"""The sentences of an audit and of a report say no more than their figures show."""

from pathlib import Path

import pandas as pd
import pytest
from support.aligning import audit, margins, pool_of, save

from pairflow import InputError
from pairflow.reporting.study.findings import answer
from pairflow.reporting.study.methods import methods_paragraph, what_intervals_hold
from pairflow.scoring.summary import RUN_KEYS, comparison, summary
from pairflow.settings.recipes import BiLstmRecipe
from pairflow.settings.study import Study

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def said(*inputs, **options):
    return " ".join(audit(*inputs, **options)["findings"]["finding"])


def rated_by(groups, labels):
    """Everyone rates ten items. `labels` is a function of the group and the item."""
    rows = [
        (item, f"a{who}", labels(group, item), group)
        for who, group in enumerate(groups)
        for item in range(10)
    ]
    return pd.DataFrame(rows, columns=["item", "annotator", "label", "group"])


def test_a_shift_that_rests_on_two_annotators_gets_no_interval():
    rows = rated_by("x" * 30 + "yy", lambda group, item: int(group == "y"))
    text = said(rows, margins(group={"x": 0.5, "y": 0.5}))
    assert "too few annotators stand for group y" in text
    assert "more than noise" not in text


def test_weights_that_change_nothing_cost_nothing():
    rows = rated_by("xy" * 6, lambda group, item: item % 2)
    assert "it makes no difference" in said(rows, margins(group={"x": 0.5, "y": 0.5}))


def test_a_sign_that_cannot_be_judged_is_not_called_absent():
    audit(pool_of("xxyy"), by="group", out="out")
    assert "too little to judge its groups&#39; agreement" in Path("out/audit.html").read_text()


def test_levels_outside_the_population_make_no_imbalance():
    population = margins(group={"x": 0.5, "y": 0.5})
    signs = audit(pool_of("xyzzzzzz"), population, unmatched="keep")["signs"]
    assert signs["share_of_due"].item() == pytest.approx(1)


def test_a_model_that_calls_nothing_positive_is_outside_the_band():
    rows = rated_by("x" * 5, lambda group, item: item % 2)
    predictions = pd.DataFrame({"item": range(10), "score": 0.1})
    assert "with no interval, for group x" in said(rows, by="group", predictions=predictions)


@pytest.mark.parametrize(
    ("labels", "calls", "accuracy"),
    [
        (["0", "1"], ["0", "1"], None),
        (["no", "yes"], ["no", "yes"], None),
        (["0", "1"], ["positive", "negative"], 1),
        (["no", "yes"], ["1", "0"], 1),
        (["negative", "positive"], ["negative", "positive"], 1),
        (["2", "1"], ["1", "0"], 1),
    ],
)
def test_predictions_are_never_read_upside_down(labels, calls, accuracy):
    rows = rated_by("xy", lambda group, item: labels[item % 2])
    predictions = pd.DataFrame({"item": range(10), "prediction": calls * 5})
    options = {"positive": labels[0], "predictions": predictions, "by": "group"}
    if accuracy is None:
        with pytest.raises(InputError, match="could be labels or classes"):
            audit(rows, **options)
    else:
        table = audit(rows, **options)["fairness"]
        assert set(table.query("metric == 'accuracy'")["value"]) == {accuracy}


def test_a_column_that_names_people_is_no_characteristic():
    rows = pool_of("xxxyyy").assign(email=[f"{n}@x" for n in range(6)], age=range(30, 36))
    with pytest.raises(InputError, match="holds the annotators' ids"):
        audit(rows, by="email")
    assert len(audit(rows, by="age")["groups"]) == 6


def test_a_guessed_variable_costs_no_row():
    rows = pool_of("xxyy").assign(religion=["a", "", "", "a"])
    text = said(rows, margins(group={"x": 0.5, "y": 0.5}), missing="drop")
    assert "made 4 annotations" in text


def test_the_page_has_the_readers_warnings_and_no_folder(tmp_path):
    rows = pool_of("xxyy")
    people = save(tmp_path / "people.csv", rows[["annotator", "group"]][1:])
    audit(rows.drop(columns="group"), annotators=people, by="group", out="out")
    assert "1 of the 4 annotators are not in people.csv" in Path("out/audit.html").read_text()


def study_of(biases, ends=(None, None), **settings):
    """A study with these datasets' bias in each replicate, and the `ends` of its size's change."""
    study = Study.model_validate(
        {
            "source": {"files": ["rows.csv"]},
            "tasks": ["rude"],
            "population": "people.csv",
            "datasets": {"plain": {}, "weighted": {"adjust": "weight"}},
            "replicates": len(biases["plain"]),
        }
        | settings
    )
    metrics = pd.DataFrame(biases).melt(var_name="dataset", ignore_index=False)
    metrics = metrics.reset_index(names="replicate").assign(
        task="rude",
        subset=next(iter(study.subsets)),
        beta=float("nan"),
        model="linear",
        reference="population",
        group="all",
    )
    metrics = pd.concat([metrics.assign(metric=name) for name in ("bias", "acb")])
    scores = summary(metrics)
    return study, {
        "summary": scores,
        "intervals": scores[scores["dataset"] == "weighted"].assign(
            baseline="plain", metric="mcb", value=-0.1, low=ends[0], high=ends[1]
        ),
        "comparison": comparison(scores, metrics[RUN_KEYS].drop_duplicates()),
    }


@pytest.mark.parametrize(
    ("ends", "verdict"),
    [
        ((None, None), "to 0.0 (weighted)."),
        ((-0.12, -0.05), "size by −10.0, beyond chance, 95% interval −12.0 to −5.0"),
        ((-0.1, 0.1), "within chance"),
    ],
)
def test_the_answer_takes_its_verdict_from_the_intervals(ends, verdict):
    study, tables = study_of({"plain": [-0.1], "weighted": [0.0]}, ends)
    assert verdict in answer(tables, study)[0]


@pytest.mark.parametrize(
    ("settings", "held", "left_out"),
    [
        ({}, "who was recruited", "the draw of the training data, the training seed"),
        ({"replicates": 5, "seeds": [1, 2]}, "training data and the training seed", "any bias"),
        ({"replicates": 5, "split": {"column": "set"}}, "items were tested", "the draw of"),
    ],
)
def test_the_report_says_what_its_intervals_leave_out(settings, held, left_out):
    study, _ = study_of({"plain": [0.0]}, **settings)
    first, second = what_intervals_hold(study, {"net": BiLstmRecipe.model_construct()}).split(". ")
    assert held in first
    assert second.startswith(f"They leave out {left_out}")


def test_a_dataset_that_differs_in_more_than_its_adjustment_is_not_paired():
    datasets = {
        "plain": {"labels": "soft", "item_weights": "equal"},
        "weighted": {"adjust": "weight"},
    }
    study, tables = study_of({"plain": [-0.1], "weighted": [0.02]}, datasets=datasets)
    assert answer(tables, study)[0].endswith("is −10.0 on plain and +2.0 on weighted.")


def test_the_methods_paragraph_names_what_was_weighed_to():
    population = {"file": "data/people.csv", "basis": "annotators", "base_weight": "w"}
    study, _ = study_of(
        {"plain": [0.0]}, population=population, subsets={"hard": {"p": [0.4, 0.6]}}
    )
    text = methods_paragraph(study, {}, ["age"], grouped=False)
    assert "to people.csv came from post-stratification of the training annotators" in text
    assert "starting from the weights in w" in text
    assert "from 0.4 to 0.6" in text


def test_the_answer_names_its_subset_and_starts_with_all_the_items():
    biases, subsets = (
        {"plain": [-0.1], "weighted": [0.0]},
        {"difficult": {"p": [0.4, 0.6]}, "all": {}},
    )
    study, difficult = study_of(biases, subsets=subsets)
    _, whole = study_of(biases | {"plain": [-0.03]})
    first, second = answer(
        {name: pd.concat([difficult[name], whole[name]]) for name in whole}, study
    )
    assert "on all items" in first and "from −3.0" in first
    assert "on the subset difficult" in second and "from −10.0" in second


@pytest.mark.parametrize(
    ("lows", "verdict"),
    [
        ([0.1, 0.1], "a does best, ahead of b and c."),
        ([0.1, -0.1], "a does best: it is ahead of b, but cannot be told apart from c."),
        ([-0.1, -0.1], "a, b and c cannot be told apart."),
    ],
)
def test_the_answer_says_which_way_does_best_on_the_dev_items(lows, verdict):
    study, tables = study_of({"plain": [-0.1], "weighted": [0.0]})
    choice = pd.DataFrame({"dataset": list("abc"), "best": "a", "low": [0, *lows]})
    choice = choice.assign(task="rude", subset="all", beta=float("nan"), model="linear")
    assert answer(tables | {"choice": choice}, study)[0].endswith(f"On the dev items, {verdict}")
