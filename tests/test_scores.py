import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sklearn

from pairflow import metrics
from pairflow.figures import drawings
from pairflow.summarise import SUMMARY_KEYS, summary


@pytest.mark.parametrize(
    ("ours", "theirs", "takes_calls"),
    [
        (metrics.brier, sklearn.brier_score_loss, False),
        (metrics.cross_entropy, sklearn.log_loss, False),
        (metrics.accuracy, sklearn.accuracy_score, True),
        (metrics.precision, sklearn.precision_score, True),
        (metrics.recall, sklearn.recall_score, True),
        (metrics.f1, sklearn.f1_score, True),
    ],
)
def test_an_item_counts_as_t_positives_and_the_rest_negatives(ours, theirs, takes_calls):
    q, t, w = np.random.default_rng(0).random((3, 200))
    q[0] = 0.5
    truth, predicted = np.repeat([1, 0], len(q)), np.tile(q > 0.5 if takes_calls else q, 2)
    expected = theirs(truth, predicted, sample_weight=np.concatenate([t * w, (1 - t) * w]))
    assert ours(q, t, w) == pytest.approx(expected)


def test_the_calibration_biases():
    vectors = np.array([[0.2, 0.6], [0.5, 0.4], [3, 1]])
    found = [metric(*vectors) for metric in (metrics.bias, metrics.mcb, metrics.acb)]
    assert found == pytest.approx([-0.175, 0.175, 0.275])


def test_an_undefined_metric_is_not_zero():
    vectors = np.array([[0.1], [0], [1]])
    assert np.isnan([m(*vectors) for m in (metrics.precision, metrics.recall, metrics.f1)]).all()


def test_the_references_of_a_finished_study(reference, annotations):
    """Recomputed from the source, in which every annotation is among the twelve sampled."""
    p = annotations.groupby("item")["rude"].mean().loc[131:].to_numpy()
    population = (np.maximum(p - 0.3, 0) + np.minimum(p + 0.3, 1)) / 2
    (run,) = reference.results.glob("train/**/linear/skewed/**/predictions.parquet")
    q = pd.read_parquet(run).sort_values("item")["p_1"].to_numpy()
    rows = reference.table("metrics").query("model == 'linear' and dataset == 'skewed'")
    acb = rows.query("metric == 'acb'").set_index("reference")["value"]
    assert acb["original"] == pytest.approx(np.abs(q - p).mean())
    assert acb["population"] == pytest.approx(np.abs(q - population).mean())


def test_the_monte_carlo_error_is_over_replicates_and_not_seeds():
    runs = pd.DataFrame({"replicate": [1, 1, 2, 2], "value": [1.0, 3, 5, 7]})
    runs[SUMMARY_KEYS] = "x"
    (row,) = summary(runs).itertuples()
    assert (row.runs, row.mean, row.sd, row.mcse) == pytest.approx((4, 4, np.sqrt(20 / 3), 2))
    assert summary(runs[:2])["mcse"].isna().all()


def test_only_a_model_with_several_runs_gets_a_band(reference):
    scores = reference.table("summary")
    scores = pd.concat([scores, scores.assign(beta=0.1)])
    scores.loc[scores["model"] == "tiny", "sd"] = 0.01
    original = pd.DataFrame({"task": "rude", "p": [0, 1]})
    drawn = drawings(original, reference.table("label_rates"), scores, ["skewed", "adjusted"])
    axes = next(drawing for drawing in drawn if drawing.name == "mcb_rude_all").figure.axes
    bands = {axis.get_title(): len(axis.collections) for axis in axes}
    assert bands == {"tiny, mean ± 1 SD over seeds": 2, "linear": 0}
