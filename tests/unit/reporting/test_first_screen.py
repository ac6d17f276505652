"""Each page says what was asked and what was found, in 150 words before its picture."""

import re
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.aligning import audit, margins, save, score
from support.pages import around_the_picture, marked, study_with, write_report

from pairflow.base.files import read_json
from pairflow.reporting.asked import asked_of_tables
from pairflow.reporting.metrics import best_of

pytestmark = pytest.mark.usefixtures("in_empty_folder")

HALVES = margins(side={"x": 0.5, "y": 0.5})
WORDY = "a name of a great many words that goes on and on"


@pytest.fixture(scope="module")
def rows():
    """Side y is a fifth of the annotators, and says yes more often. `truth` is a good model."""
    rng = np.random.default_rng(0)
    item, who = np.divmod(np.arange(80 * 40), 40)
    truth = rng.uniform(0.05, 0.75, 80)[item]
    label = np.where(rng.random(len(item)) < truth + 0.2 * (who < 8), "yes", "no")
    table = {"item": item, "annotator": who, "label": label, "side": np.where(who < 8, "y", "x")}
    return pd.DataFrame(table).assign(truth=truth + 0.1)


def answer_of(tables):
    findings = tables["findings"]
    assert findings["part"].is_monotonic_increasing  # the answer, and then the details
    return " ".join(findings["finding"][findings["part"] == "answer"])


def test_the_audit_leads_with_its_advice_and_states_one_margin(rows, tmp_path):
    tables = audit(
        save(tmp_path / "export.csv", rows), save("people.csv", HALVES), margin=3, out="out"
    )
    before, after = around_the_picture(Path("out/audit.html"))
    rate = tables["overall"].set_index("weighting").loc["population"]
    assert before.startswith(
        "Audit: do these annotators' labels need adjusting? "
        "Data: export.csv Label: label (positive: yes) Population: "
        f"people.csv, by side Date: {date.today()} Train on the labels as they are, then"
    )
    margin = 50 * (rate["high"] - rate["low"])
    assert f"positive rate is about {rate['value']:.1%} (± {margin:.1f} points)" in before
    assert answer_of(tables).replace("`pairflow.", "pairflow ").replace("`", "") in before
    assert f"{tables['margin']['margin_points'][0]:.2f}" not in after
    assert set(re.findall(r"worth (\d+) who", after)) == {"40"}
    assert str(tmp_path) not in before + after


def test_a_table_with_no_file_name_is_still_named():
    asked = asked_of_tables([pd.DataFrame(), {}], None, None, [], {"sex": {}}, {})
    assert [*asked.data, asked.population] == ["a table given in Python"] * 2
    assert asked_of_tables([], None, None, [], "de-adults", {}).population == "adults in Germany"


@pytest.mark.parametrize(
    ("change", "population", "headline"),
    [
        (lambda rows: rows, None, "Compare these annotators with your population"),
        (lambda rows: rows.drop(columns="side"), None, "Add the annotators' characteristics"),
        (lambda rows: rows.assign(side=rows["annotator"] % 2), None, "Use the labels as they are"),
        (lambda rows: rows.drop(columns="annotator"), HALVES, "Do not adjust yet: add the"),
        (lambda rows: rows[rows["annotator"] > 4], HALVES, "Do not adjust yet: merge"),
        (lambda rows: rows[rows["annotator"] > 7], HALVES, "These annotators cannot be weighted"),
    ],
)
def test_the_audit_always_says_what_to_do(rows, change, population, headline):
    table = change(rows)
    said = answer_of(audit(table, population, by=list(table.filter(["side"])), out="out"))
    assert said.startswith(headline)
    assert ("±" in said) == (not headline.startswith("Do not"))


def test_long_names_and_many_warnings_do_not_crowd_the_audit(rows):
    variables = {f"{WORDY} {number}": rows["side"] + WORDY for number in range(6)}
    table = rows.assign(**variables, label=rows["label"] + WORDY).rename(columns={"label": WORDY})
    files = [save(f"{WORDY} {part}.csv", table[part::3]) for part in range(3)]
    population = margins(**{f"{WORDY} 0": {f"x{WORDY}": 0.5, f"y{WORDY}": 0.5}})
    options = {"label": WORDY, "positive": f"yes{WORDY}", "by": list(variables), "margin": 3}
    audit(files, save(f"{WORDY}.csv", population), unmatched="drop", out="out", **options)
    before, _ = around_the_picture(Path("out/audit.html"))
    assert len(before.split()) <= 150
    assert "The advice leaves out" in before


def test_long_names_and_many_warnings_do_not_crowd_the_score(rows):
    models = {
        f"{WORDY} {n}": (rows["truth"] - 0.14).where(rows["item"] > 52 + n) for n in range(14)
    }
    models[f"{WORDY} labels"] = (rows["truth"] > 0.5).astype(int)
    table = save(f"{WORDY}.csv", rows.assign(**models).rename(columns={"label": WORDY}))
    found = score(
        table, save(f"{WORDY} too.csv", HALVES), score=[*models], label=WORDY, by=[], out="out"
    )
    before, after = around_the_picture(Path("out/score.html"))
    warnings = found["findings"].attrs["pairflow"]["warnings"]
    assert len(before.split()) <= 150
    assert len(warnings) >= 14 and f"{len(warnings)} other warnings may affect the answer" in before
    assert all(warning in after for warning in warnings)


def test_long_names_and_many_warnings_do_not_crowd_the_report(tmp_path):
    pool, plain = {"pool": {"A": 3}}, f"plain {WORDY}"
    study = study_with(
        source={"synthetic": True},
        population=None,
        simulation={"beta": [0.1, 0.3], "types": {"A": {"share": 1, "shift": 1}}},
        tasks=[f"{WORDY} 1", f"{WORDY} 2"],
        subsets={WORDY: {"p": [0.4, 0.6]}},
        models=[f"first {WORDY}", f"second {WORDY}"],
        datasets={plain: pool, "a": pool | {"adjust": "weight"}, "b": pool | {"adjust": "mix"}},
    )
    warnings = [f"Warning {number} is about {WORDY}." for number in range(40)]
    page = write_report(tmp_path, study, {plain: 0.1, "a": 0.01, "b": 0.2}, warnings, 99)
    before, after = around_the_picture(page)
    assert len(before.split()) <= 150
    assert "Partial: 24 of 99 runs. Synthetic data." in before and "40 other warnings" in before
    assert all(warning in after.partition("What was done?")[0] for warning in warnings)


def test_the_report_stores_its_answer_as_text(tmp_path):
    page = write_report(tmp_path, study_with(), {"plain": -0.1, "weighted": 0.01}, ["Mind this."])
    before, _ = around_the_picture(page)
    paragraphs = read_json(page.parents[1] / "answer.json")
    assert paragraphs[0].startswith("Adjusting removed most of the bias.")
    assert " ".join(paragraphs) in before and len(" ".join(paragraphs).split()) <= 70
    assert "Data: rows.csv Label: rude (positive: 1 or yes) Population: people.csv" in before


@pytest.mark.parametrize(
    ("models", "headline"),
    [
        ("truth", "truth agrees with the population better than a constant guess does."),
        ("truth,backwards", "truth agrees best with the population."),
        ("truth,twin", "truth and twin are tied."),
        ("truth,twin,backwards", "truth and twin are tied for first place."),
        ("backwards", "backwards does worse than a constant guess."),
        ("backwards,flat", "No model does clearly better than a constant guess."),
        ("early,late", "The models cannot all be ranked"),
    ],
)
def test_the_scores_headline(rows, models, headline):
    truth, is_early = rows["truth"], rows["item"] < 40
    rows = rows.assign(twin=truth, backwards=1 - truth, flat=0.5)
    rows = rows.assign(early=truth.where(is_early), late=truth.mask(is_early))
    assert answer_of(score(rows, HALVES, score=models, by=[])).startswith(headline)


def test_good_labels_are_not_called_worse_than_a_constant_probability(rows):
    found = score(rows.assign(judge=(rows["truth"] > 0.55).astype(int)), score="judge", out="out")
    scores = found["scores"].query("group == 'all'").set_index(["metric", "model"])["value"]
    assert scores["brier", "judge"] > scores["brier", "constant"]
    assert answer_of(found).startswith(
        "judge agrees with these annotators better than a constant guess does. The accuracy of "
        f"judge is {scores['accuracy', 'judge']:.1%}, against {scores['accuracy', 'constant']:.1%}"
    )


def test_useless_probabilities_do_not_outrank_useful_labels(rows):
    rows = rows.assign(judge=(rows["truth"] > 0.55).astype(int), coin=0.45 + rows["item"] % 2 / 100)
    found = score(rows, score="coin,judge", out="out")
    scores = found["scores"].query("group == 'all'").set_index(["metric", "model"])["value"]
    assert scores["brier", "coin"] < scores["brier", "judge"]
    said = answer_of(found)
    assert said.startswith("judge agrees best with these annotators. The accuracy of judge is")
    assert "use judge" in said and "ranked by accuracy" in said


@pytest.mark.parametrize("call", [audit, partial(score, score="truth")])
def test_files_that_are_named_after_annotators_are_not_named_on_a_page(rows, call):
    files = [
        save(f"maria{who}.csv", own.drop(columns="annotator"))
        for who, own in rows[rows["annotator"] < 3].groupby("annotator")
    ]
    call(files, annotator_from="file", out="out")
    (page,) = Path("out").glob("*.html")
    assert "a file per annotator" in page.read_text() and "maria" not in page.read_text()


def test_a_margin_is_not_called_met_beside_a_wider_one(mirror):
    """Five Hispanic annotators stand for a fifth of the people, and the plan is too hopeful."""
    shares = {"White": 60, "Black or African American": 13, "Asian": 7, "Hispanic or Latino": 20}
    given = {"label": "offensiveness", "positive": [3, 4, 5], "by": "race", "unmatched": "drop"}
    tables = audit(mirror / "popquorn/raw_data.csv", {"race": shares}, margin=3.7, **given)
    rate = tables["overall"].set_index("weighting").loc["population"]
    assert tables["margin"]["margin_points"][0] < 3.7 < 50 * (rate["high"] - rate["low"])
    assert "may not be met yet" in answer_of(tables)


def test_the_scores_table_marks_ties_and_not_the_constants_bias(rows):
    rows = rows.assign(twin=rows["truth"], low=rows["truth"] - 0.14)
    score(rows, HALVES, score="low,truth,twin", by=[], out="out")
    best = marked(Path("out/score.html").read_text())
    assert best["Brier"] == best["Bias"] == ["truth", "twin"]
    assert best["F1"] == ["constant"]  # which calls every item positive


def test_a_model_is_not_marked_best_for_answering_only_easy_items(rows):
    rows = rows.assign(picky=(rows["truth"] / 50).where(rows["truth"] < 0.25))
    scores = score(rows, score="truth,picky", by=[], out="out")["scores"]
    assert scores.query("metric == 'brier'").set_index("model")["value"].idxmin() == "picky"
    assert marked(Path("out/score.html").read_text())["Brier"] == ["truth"]


@pytest.mark.parametrize(
    ("metric", "values", "best"),
    [
        ("brier", [0.3, 0.1, 0.2], {1}),
        ("f1", [0.3, np.nan, 0.2], {0}),
        ("bias", [-0.3, 0.1, -0.1], {1, 2}),
        ("brier", [0.1004, 0.0996, 0.2], {0, 1}),
        ("brier", [0.1, 0.1], set()),
        ("brier", [0.1, np.nan], set()),
    ],
)
def test_the_best_value_follows_the_metrics_direction(metric, values, best):
    assert best_of(dict(enumerate(values)), metric) == best
