"""The sentences of an audit and of a report say no more than their figures show."""

from pathlib import Path

import pandas as pd
import pytest
from support.aligning import audit, margins, pool_of, save
from support.pages import study_with

from pairflow import InputError
from pairflow.reporting.study.methods import methods_paragraph, what_intervals_hold
from pairflow.settings.recipes import BiLstmRecipe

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
    assert "weighting makes no difference" in said(rows, margins(group={"x": 0.5, "y": 0.5}))


def test_a_sign_that_cannot_be_judged_is_not_called_absent():
    audit(pool_of("xxyy"), by="group", out="out")
    assert (
        "too little data to judge its groups&#39; agreement" in Path("out/audit.html").read_text()
    )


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


@pytest.mark.parametrize(
    ("settings", "held", "left_out"),
    [
        ({}, "who was recruited", "the draw of the training data, the training seed"),
        ({"replicates": 5, "seeds": [1, 2]}, "training data and the training seed", "any bias"),
        ({"replicates": 5, "split": {"column": "set"}}, "items were tested", "the draw of"),
    ],
)
def test_the_report_says_what_its_intervals_leave_out(settings, held, left_out):
    study = study_with(**settings)
    first, second = what_intervals_hold(study, {"net": BiLstmRecipe.model_construct()}).split(". ")
    assert held in first
    assert second.startswith(f"They leave out {left_out}")


def test_the_methods_paragraph_names_what_was_weighed_to():
    population = {"file": "data/people.csv", "basis": "annotators", "base_weight": "w"}
    study = study_with(population=population, subsets={"hard": {"p": [0.4, 0.6]}})
    text = methods_paragraph(study, {}, ["age"], grouped=False)
    assert "to people.csv came from post-stratification of the training annotators" in text
    assert "starting from the weights in w" in text
    assert "from 0.4 to 0.6" in text
