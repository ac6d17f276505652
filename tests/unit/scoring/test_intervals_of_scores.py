"""The intervals against closed forms, statsmodels, weighing again in earnest, and known truth."""

import coverage_of_scores as simulation
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from coverage_of_scores import CLASSES, two_classes
from scipy import stats

from pairflow.data.pool import Pool
from pairflow.scoring.datasets import study_intervals
from pairflow.scoring.influence import Ratings
from pairflow.scoring.intervals import Annotators, intervals
from pairflow.scoring.judging import Model
from pairflow.scoring.reweighing import Reweighing
from pairflow.settings.options import Weighting
from pairflow.weighting.weights import weights_of


def table_of(model, ratings, baseline=None):
    other = baseline and baseline.influence(ratings, CLASSES)
    found = intervals(model.influence(ratings, CLASSES), Annotators(ratings), other)
    return pd.DataFrame(found).set_index("metric")


def ratings_of(crowd):
    items, labels = (crowd.rows[name].cat.codes.to_numpy() for name in ("item", "label"))
    return Ratings(items, crowd.pool.annotators, labels, np.ones(len(items)))


def test_the_error_is_that_of_statsmodels_clustered_both_ways():
    crowd, features = simulation.drawn(np.random.default_rng(0), 200, 10, 1000)
    ratings, q = ratings_of(crowd), simulation.judges(features)["first"]
    found = table_of(Model.of(q), ratings)
    excess = q[ratings.items, 1] - ratings.labels
    clusters = {"groups": np.column_stack([ratings.items, ratings.annotators]).astype(int)}
    for metric, losses in {"bias": excess, "brier": excess**2}.items():
        theirs = sm.OLS(losses, ratings.weights).fit(cov_type="cluster", cov_kwds=clusters)
        assert found["value"][metric] == pytest.approx(theirs.params[0])
        assert found["se"][metric] == pytest.approx(theirs.bse[0], rel=0.01)


@pytest.mark.parametrize("basis", ["annotations", "annotators"])
@pytest.mark.parametrize("in_study", [False, True])
def test_reweighing_foresees_what_weighing_again_does(basis, in_study):
    """Two margins, base weights, and a level that has no target."""
    rng, size = np.random.default_rng(0), 3000
    people = rng.integers(1000, size=size)
    sex, age = rng.choice(["f", "m", "?"], 1000), rng.choice(["old", "young"], 1000, p=[0.2, 0.8])
    strata = pd.DataFrame({"sex": sex[people], "age": age[people]}).astype("category")
    targets = {"sex": {"f": 0.7, "m": 0.3}, "age": {"old": 0.5, "young": 0.5}}
    counted = rng.random(size) < 0.6 if in_study else np.ones(size, bool)
    pool = Pool(strata, targets, people, rng.uniform(0.5, 2, 1000)[people], counted)
    scored = ~counted if in_study else counted
    y = rng.normal(0, 0.2, size) + (age == "old")[people] + (sex == "?")[people]

    def mean(keep):
        weights = weights_of(pool.where(keep), Weighting(basis=basis))
        return np.average(y[keep], weights=weights * scored[keep])

    weights, whole = weights_of(pool, Weighting(basis=basis)), mean(people >= 0)
    fixed = (weights * scored * (y - whole) / (weights @ scored))[:, None]
    foreseen = np.bincount(people, (fixed + Reweighing(pool, basis, weights).change(fixed))[:, 0])
    actual = np.array([whole - mean(people != person) for person in range(40)])
    assert foreseen[:40] == pytest.approx(actual, abs=0.03 * np.abs(actual).max())
    assert np.bincount(people, fixed[:, 0])[:40] != pytest.approx(actual, rel=0.5)


def test_repeats_of_a_label_are_no_further_evidence():
    crowd, features = simulation.drawn(np.random.default_rng(0), 30, 3, 200)
    once, model = ratings_of(crowd), Model.of(simulation.judges(features)["first"])
    columns = once.items, once.annotators, once.labels, once.weights
    thrice = Ratings(*(column.repeat(3) for column in columns))
    first, second = (table_of(model, ratings).loc["brier"] for ratings in (once, thrice))
    assert second.to_numpy() == pytest.approx(first.to_numpy(), rel=0.01)


def test_codes_in_one_byte_do_not_overflow():
    """pandas keeps the codes of few categories in one."""
    rng = np.random.default_rng(0)
    codes = np.array(
        [np.arange(1280) % 128, rng.integers(128, size=1280), rng.integers(2, size=1280)]
    )
    model = Model.of(two_classes(rng.random(128)))
    small, large = (Ratings(*codes.astype(kind), np.ones(1280)) for kind in (np.int8, np.int64))
    pd.testing.assert_frame_equal(table_of(model, small), table_of(model, large))


def test_what_cannot_vary_gets_no_interval():
    items, people = np.divmod(np.arange(60), 6)
    ratings = Ratings(items, people, items % 2, np.ones(60))
    perfect = Model.of(two_classes(np.arange(10) % 2))
    assert table_of(perfect, ratings)["low"].isna().all()
    alone = Ratings(items, 0 * people, people % 2, np.ones(60))
    assert table_of(Model.of(two_classes(np.linspace(0.1, 0.9, 10))), alone)["low"].isna().all()


@pytest.mark.parametrize("errors", [(0.005, 0.02), (-0.005, 0.01)])
def test_a_shift_within_the_rates_noise_is_not_called_closer_to_it(errors):
    crowd, _ = simulation.drawn(np.random.default_rng(0), 30, 3, 200)
    ratings = ratings_of(crowd)
    near, far = (Model.of(two_classes(np.full(200, ratings.labels.mean() + d))) for d in errors)
    row = table_of(near, ratings, far).loc["mcb"]
    assert row["value"] == pytest.approx(abs(errors[0]) - errors[1])
    assert [row["low"], row["high"]] == pytest.approx([-0.015, 0.015])


def bias_in_study(runs, t, copies):
    """`runs` has each run's predictions by item, and `t` the true shares of all the items."""
    items = pd.RangeIndex(len(t))
    tables = {run: pd.DataFrame(two_classes(q), q.index) for run, q in runs.items()}
    truth = {
        replicate: two_classes(t) * items.isin(q.index)[:, None]
        for (replicate, _), q in runs.items()
    }
    table = study_intervals({"a": tables}, {"population": {"a": truth}}, items, CLASSES, copies)
    return table.set_index("metric").loc["bias"]


def test_copies_of_a_replicate_leave_the_t_interval_over_the_items():
    q, t = np.random.default_rng(0).random((2, 80))
    row = bias_in_study({(replicate, None): pd.Series(q) for replicate in range(5)}, t, copies=True)
    assert (row["low"], row["high"]) == pytest.approx(stats.ttest_rel(q, t).confidence_interval())


def test_the_seeds_variance_is_added_to_the_items():
    q, t = 0.8 * np.random.default_rng(0).random((2, 80))
    offsets = np.array([0, 0.05, 0.15])
    runs = {(r, seed): pd.Series(q + offsets[seed]) for r in range(4) for seed in range(3)}
    expected = np.hypot(stats.sem(q - t), stats.sem(offsets))
    assert bias_in_study(runs, t, copies=True)["se"] == pytest.approx(expected)


def test_many_splits_of_the_same_items_are_not_more_items():
    rng = np.random.default_rng(0)
    q, t = rng.random((2, 300))
    runs = {(r, None): pd.Series(q).sample(100, random_state=rng) for r in range(200)}
    assert bias_in_study(runs, t, copies=False)["se"] == pytest.approx(stats.sem(q - t), rel=0.05)


def test_replicates_that_redraw_the_training_and_the_split_cover_the_truth():
    rng, hits = np.random.default_rng(0), []
    for _ in range(400):
        q, t = 0.1 + 0.8 * rng.random((2, 200))
        splits = (pd.Series(q).sample(60, random_state=rng) for _ in range(8))
        runs = {(r, None): part + rng.uniform(-0.1, 0.1) for r, part in enumerate(splits)}
        row = bias_in_study(runs, t, copies=False)
        hits.append(row["low"] <= 0 <= row["high"])
    assert 0.93 <= np.mean(hits) <= 0.97


@pytest.mark.parametrize("simulate", [simulation.in_score, simulation.in_study])
def test_the_intervals_cover_the_truth_with_thirty_annotators(simulate):
    found = simulation.coverage(simulate, 30, 3, 300)
    for kind in ("score", "difference"):
        assert found[kind][["bias", "brier"]].between(0.92, 0.98).all()
