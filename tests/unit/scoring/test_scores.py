import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sklearn

from pairflow.data.labels import Classes
from pairflow.scoring.fairness import matched_calls
from pairflow.scoring.metrics import scores
from pairflow.scoring.summary import SUMMARY_KEYS, differences, summary

BINARY = Classes(["0", "1"], ordered=True)


def binary_scores(q, t, w):
    q, t = (np.column_stack([1 - np.array(own), own]) for own in (q, t))
    return scores(q, t, np.array(w, float), BINARY)


def test_two_classes_count_an_item_as_t_positives_and_the_rest_negatives():
    q, t, w = np.random.default_rng(0).random((3, 200))
    q[0] = 0.5
    found = binary_scores(q, t, w)
    truth, mass = np.repeat([1, 0], len(q)), np.concatenate([t * w, (1 - t) * w])
    for name, theirs in [("brier", sklearn.brier_score_loss), ("cross_entropy", sklearn.log_loss)]:
        assert found[name] == pytest.approx(theirs(truth, np.tile(q, 2), sample_weight=mass))
    for name in ("accuracy", "precision", "recall", "f1"):
        theirs = getattr(sklearn, f"{name}_score")(truth, np.tile(q > 0.5, 2), sample_weight=mass)
        assert found[name] == pytest.approx(theirs)


def test_the_calibration_biases():
    found = binary_scores([0.2, 0.6], [0.5, 0.4], [3, 1])
    assert [found[name] for name in ("bias", "mcb", "acb")] == pytest.approx([-0.175, 0.175, 0.275])


def test_an_undefined_metric_is_not_zero():
    found = binary_scores([0.1], [0], [1])
    assert np.isnan([found[name] for name in ("precision", "recall", "f1")]).all()


def test_more_classes():
    rng, values = np.random.default_rng(0), [1, 2, 5, 6]
    (q, t), w = rng.dirichlet([1] * 4, (2, 50)), rng.random(50)
    found = scores(q, t, w, Classes(list(map(str, values)), ordered=True))
    truth, rows, mass = np.tile(range(4), 50), q.repeat(4, axis=0), (t * w[:, None]).ravel()
    moved = [stats.wasserstein_distance(values, values, *pair) for pair in zip(q, t, strict=True)]
    expected = {
        "cross_entropy": sklearn.log_loss(truth, rows, sample_weight=mass),
        "brier": sklearn.brier_score_loss(truth, rows, sample_weight=mass, scale_by_half=True),
        "macro_f1": sklearn.f1_score(truth, rows.argmax(1), sample_weight=mass, average="macro"),
        "wasserstein": np.average(moved, weights=w),
        "total_variation": np.average(1 - np.minimum(q, t).sum(axis=1), weights=w),
        "bias_5": np.average(q[:, 2] - t[:, 2], weights=w),
        "mean_bias": np.average((q - t) @ values, weights=w),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert "wasserstein" not in scores(q, t, w, Classes(list("abcd"), ordered=False))


def test_two_classes_with_no_positive_one_score_as_the_binary_ones_do():
    rng = np.random.default_rng(1)
    (q, t), w = rng.dirichlet([1, 1], (2, 50)), rng.random(50)
    general, binary = scores(q, t, w, Classes(["a", "b"], True)), scores(q, t, w, BINARY)
    twins = {"bias_b": "bias", "mean_bias": "bias", "total_variation": "acb", "wasserstein": "acb"}
    assert {name: general[name] for name in twins} == pytest.approx(
        {k: binary[v] for k, v in twins.items()}
    )


def test_differences_are_paired_by_replicate():
    first, second = [1.0, 5, 9, 2], [2.0, 5.5, 11, 3]
    runs = pd.DataFrame({"replicate": [1, 2, 3, 4] * 2, "value": first + second})
    runs[SUMMARY_KEYS] = "x"
    runs["dataset"] = ["b"] * 4 + ["a"] * 4
    (row,) = differences(runs.sample(frac=1, random_state=0), ["b", "a"]).itertuples()
    assert (row.dataset, row.baseline, row.replicates, row.mean) == ("a", "b", 4, 1.125)
    assert (row.low, row.high) == pytest.approx(
        stats.ttest_rel(second, first).confidence_interval()
    )


def test_a_matched_rate_undoes_a_shift_of_the_scores():
    dev, test = np.random.default_rng(0).random((2, 100))
    calls = [
        matched_calls(*(np.column_stack([1 - q, q]) for q in (test * scale, dev * scale)), 0.3)
        for scale in (1, 0.2)
    ]
    assert (calls[0] == calls[1]).all()
    assert (calls[0][:, 1] == (test > np.sort(dev)[69:71].mean())).all()


def test_the_monte_carlo_error_is_over_replicates_and_not_seeds():
    runs = pd.DataFrame({"replicate": [1, 1, 2, 2], "value": [1.0, 3, 5, 7]})
    runs[SUMMARY_KEYS] = "x"
    (row,) = summary(runs).itertuples()
    assert (row.runs, row.mean, row.sd, row.mcse) == pytest.approx((4, 4, np.sqrt(20 / 3), 2))
    assert summary(runs[:2])["mcse"].isna().all()


@pytest.mark.parametrize(
    ("second", "copied", "reason"),
    [
        ([2.0], [], "one replicate"),
        ([2.0, 2.1], ["a", "b"], "same test items and labels"),
        ([2.0, 2.0], [], "every replicate gives this value"),
        ([2.0, 2.1], ["a"], ""),
    ],
)
def test_replicates_that_measure_no_chance_give_no_interval(second, copied, reason):
    runs = pd.DataFrame({"a": 1.0, "b": second}).melt(var_name="name", ignore_index=False)
    runs[SUMMARY_KEYS] = "x"
    runs = runs.assign(dataset=runs["name"]).reset_index(names="replicate")
    (row,) = differences(runs, ["a", "b"], copied).itertuples()
    assert reason in row.reason
    assert np.isnan(row.low) == bool(row.reason) == bool(reason)
