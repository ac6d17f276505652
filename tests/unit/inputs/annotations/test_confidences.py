"""`audit`, `score` and `recalibrate` agree on whether a score is the positive class's chance."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from support.aligning import margins, save

import pairflow
from pairflow import InputError

pytestmark = pytest.mark.usefixtures("in_empty_folder")
ITEMS, TRUTH = ["t1", "t2", "t3", "t4"], [1, 1, 0, 0]
ROWS = pd.DataFrame(
    {"item": np.repeat(ITEMS, 2), "annotator": ["w1", "w2"] * 4, "label": np.repeat(TRUTH, 2)}
).assign(sex=["female", "male"] * 4)
SURE, CHANCES = [0.97, 0.91, 0.95, 0.88], [0.97, 0.91, 0.05, 0.12]
UNNAMED = [f"LABEL_{label}" for label in TRUTH]


def brier(table):
    rows = table.query("model != 'constant' and metric == 'brier' and reference == 'pool'")
    return rows["value"].item()


def by_audit(predictions):
    return brier(pairflow.audit(ROWS, predictions=predictions)["prediction_scores"])


def by_score(predictions):
    return brier(pairflow.score(ROWS, None, {"m": predictions})["scores"])


def by_recalibrate(predictions):
    halves = margins(sex={"female": 0.5, "male": 0.5})
    raw = pairflow.recalibrate(ROWS, halves, predictions)["raw_score"]
    return ((raw - TRUTH) ** 2).mean()


@pytest.fixture(params=[by_audit, by_score, by_recalibrate])
def outcome(request):
    """Returns the Brier score of predictions, and whether their scores were doubted."""

    def of(predictions):
        if isinstance(predictions, dict):
            predictions = pd.DataFrame({"item": ITEMS} | predictions)
        with warnings.catch_warnings(record=True, action="always") as caught:
            found = request.param(predictions)
        return found, any("confidence" in str(warning.message) for warning in caught)

    return of


CONFIDENCES = {
    "numbers": {"label": TRUTH, "score": SURE},
    "unnamed labels": {"label": UNNAMED, "score": SURE},
    "named labels": {"label": ["toxic", "toxic", "fine", "fine"], "score": SURE},
    "surer of positives": {"label": TRUTH, "score": [0.99, 0.98, 0.9, 0.8]},
    "all negative": {"label": "LABEL_0", "score": SURE},
    "three labels": {"label": ["hate", "rude", "fine", "fine"], "score": [0.9, 0.6, 0.4, 0.9]},
    "beside the truth": {"label": TRUTH, "predicted_label": UNNAMED, "score": SURE},
    "renamed": {"sentiment": ["POSITIVE"] * 2 + ["NEGATIVE"] * 2, "score": SURE},
    "percentages": {"prediction": TRUTH, "score": ["97%", "91%", "95%", "88%"]},
}


@pytest.mark.parametrize("name", CONFIDENCES)
def test_a_confidence_is_refused_and_the_way_out_works(name, outcome):
    with pytest.raises(InputError, match="looks like the confidence in .* 1 − score"):
        outcome(CONFIDENCES[name])
    assert outcome(CONFIDENCES[name] | {"score": CHANCES})[0] == pytest.approx(0.006475)


TRUE_CHANCES = {
    "beside the truth": ({"label": TRUTH, "score": [0.9, 0.4, 0.6, 0.1]}, False),
    "beside its label": ({"label": UNNAMED, "score": CHANCES}, False),
    "high and alone": ({"score": SURE}, False),
    "high, and called so": ({"label": TRUTH, "prediction": 1, "score": SURE}, False),
    "high, and said twice": ({"label": TRUTH, "p_1": SURE, "score": SURE}, False),
    "too high throughout": ({"label": TRUTH, "score": [0.95, 0.7, 0.72, 0.55]}, True),
    "beside another column": ({"is_long": [1, 0, 1, 0], "score": SURE}, True),
}


@pytest.mark.parametrize("name", TRUE_CHANCES)
def test_a_true_chance_is_read_as_it_is(name, outcome):
    columns, is_doubted = TRUE_CHANCES[name]
    expected = np.mean((np.array(columns["score"]) - TRUTH) ** 2)
    assert outcome(columns) == (pytest.approx(expected), is_doubted)


TOP_K = [[{"label": "LABEL_1", "score": q}, {"label": "LABEL_0", "score": 1 - q}] for q in CHANCES]


@pytest.mark.parametrize("column", ["output", "score", "prediction"])
def test_lists_of_every_labels_score_are_named(column, outcome):
    lines = [json.dumps({"item": i, column: top}) for i, top in zip(ITEMS, TOP_K, strict=True)]
    for predictions in (save("p.jsonl", "\n".join(lines)), {column: list(map(str, TOP_K))}):
        with pytest.raises(InputError, match="in one cell, as `transformers.pipeline` writes"):
            outcome(predictions)


def test_a_row_per_label_is_refused_and_the_way_out_works(outcome):
    rows = pd.DataFrame(sum(TOP_K, [])).assign(item=np.repeat(ITEMS, 2))
    with pytest.raises(InputError, match="keep the rows of the positive label"):
        outcome(rows)
    assert outcome(rows[::2].reset_index(drop=True)) == (pytest.approx(0.006475), False)
    assert outcome(rows[1::2].reset_index(drop=True))[1]


def test_a_models_own_label_is_found_among_the_annotations():
    rows = ROWS.assign(bert_label=np.repeat(UNNAMED, 2), bert_score=np.repeat(SURE, 2))
    with pytest.raises(InputError, match="the confidence in 'bert_label'"):
        pairflow.score(rows, None, score="bert_score", label="label")
