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
from pairflow.scoring.intervals import Annotators, intervals
from pairflow.scoring.judging import Model
from pairflow.weighting.rates import Panel


def table_of(model, ratings, baseline=None):
    other = baseline and baseline.influence(ratings, CLASSES)
    found = intervals(model.influence(ratings, CLASSES), Annotators(ratings), other)
    return pd.DataFrame(found).set_index("metric")


def ratings_of(crowd):
    return Panel.of(crowd.rows, crowd.pool).as_pool()


def plain(items, people, labels):
    return Panel(items, labels, CLASSES, Pool(pd.DataFrame(), {}, people)).as_pool()


def test_the_error_is_that_of_statsmodels_clustered_both_ways():
    crowd, features = simulation.drawn(np.random.default_rng(0), 200, 10, 1000)
    ratings, q = ratings_of(crowd), simulation.judges(features)["first"]
    found, layout = table_of(Model.of(q), ratings), ratings.layout
    excess = q[layout.items, 1] - ratings.labels[:, 1]
    clusters = {"groups": np.column_stack([layout.items, layout.annotators]).astype(int)}
    for metric, losses in {"bias": excess, "brier": excess**2}.items():
        theirs = sm.OLS(losses, np.ones(len(losses))).fit(cov_type="cluster", cov_kwds=clusters)
        assert found["value"][metric] == pytest.approx(theirs.params[0])
        assert found["se"][metric] == pytest.approx(theirs.bse[0], rel=0.05)


@pytest.mark.parametrize("metric", ["bias", "brier", "f1"])
def test_the_influence_foresees_what_leaving_an_item_out_does(metric):
    """Two margins, base weights, and a group that works mostly on the items with high scores."""
    rng, items = np.random.default_rng(0), np.repeat(np.arange(1500), 4)
    q = rng.uniform(0.2, 0.8, 1500)
    people = rng.integers(np.where(q[items] > 0.5, 0, 150), 1000)
    sex, age = rng.choice(["f", "m"], 1000), np.where(np.arange(1000) < 200, "old", "young")
    strata = pd.DataFrame({"sex": sex[people], "age": age[people]}).astype("category")
    targets = {"sex": {"f": 0.7, "m": 0.3}, "age": {"old": 0.4, "young": 0.6}}
    pool = Pool(strata, targets, people, rng.uniform(0.5, 2, 1000)[people])
    labels = 1 * (rng.random(6000) < q[items] + 0.2 * (people < 200))
    panel, model = Panel(items, labels, CLASSES, pool), Model.of(two_classes(q))

    def found(used=None):
        return model.influence(panel.as_population(used), CLASSES).only([metric])

    actual = np.array([(found() - found(items != item)).values.item() for item in range(30)])
    assert np.linalg.norm(found().by_item[0, :30, 0] - actual) < 0.15 * np.linalg.norm(actual)


def test_repeats_of_a_label_are_no_further_evidence():
    crowd, features = simulation.drawn(np.random.default_rng(0), 30, 3, 200)
    panel, model = Panel.of(crowd.rows, crowd.pool), Model.of(simulation.judges(features)["first"])
    times = np.random.default_rng(1).integers(1, 4, len(panel.items))
    repeated = panel.where(np.repeat(np.arange(len(times)), times))[1]
    first, second = (table_of(model, one.as_population()) for one in (panel, repeated))
    pd.testing.assert_frame_equal(first, second)


def test_codes_in_one_byte_do_not_overflow():
    """pandas keeps the codes of few categories in one."""
    rng = np.random.default_rng(0)
    codes = np.array(
        [np.arange(1280) % 128, rng.integers(128, size=1280), rng.integers(2, size=1280)]
    )
    model = Model.of(two_classes(rng.random(128)))
    small, large = (plain(*codes.astype(kind)) for kind in (np.int8, np.int64))
    pd.testing.assert_frame_equal(table_of(model, small), table_of(model, large))


def test_what_cannot_vary_gets_no_interval():
    items, people = np.divmod(np.arange(60), 6)
    ratings = plain(items, people, items % 2)
    perfect = Model.of(two_classes(np.arange(10) % 2))
    assert table_of(perfect, ratings)["low"].isna().all()
    alone = plain(items, 0 * people, people % 2)
    assert table_of(Model.of(two_classes(np.linspace(0.1, 0.9, 10))), alone)["low"].isna().all()


@pytest.mark.parametrize("errors", [(0.005, 0.02), (-0.005, 0.01)])
def test_a_shift_within_the_rates_noise_is_not_called_closer_to_it(errors):
    crowd, _ = simulation.drawn(np.random.default_rng(0), 30, 3, 200)
    ratings = ratings_of(crowd)
    near, far = (Model.of(two_classes(np.full(200, ratings.rate[1] + d))) for d in errors)
    row = table_of(near, ratings, far).loc["mcb"]
    assert row["value"] == pytest.approx(abs(errors[0]) - errors[1])
    assert [row["low"], row["high"]] == pytest.approx([-0.015, 0.015])


def bias_in_study(runs, t, design):
    """`runs` has each run's predictions by item, and `t` the true shares of all the items."""
    items = pd.RangeIndex(len(t))
    tables = {run: pd.DataFrame(two_classes(q), q.index) for run, q in runs.items()}
    truth = {
        replicate: two_classes(t) * items.isin(q.index)[:, None]
        for (replicate, _), q in runs.items()
    }
    table = study_intervals({"a": tables}, {"population": {"a": truth}}, items, CLASSES, design)
    return table.set_index("metric").loc["bias"]


def test_copies_of_a_replicate_leave_the_t_interval_over_the_items():
    q, t = np.random.default_rng(0).random((2, 80))
    row = bias_in_study(
        {(replicate, None): pd.Series(q) for replicate in range(5)}, t, design="copies"
    )
    assert (row["low"], row["high"]) == pytest.approx(stats.ttest_rel(q, t).confidence_interval())


def test_the_seeds_variance_is_added_to_the_items():
    q, t = 0.8 * np.random.default_rng(0).random((2, 80))
    offsets = np.array([0, 0.05, 0.15])
    runs = {(r, seed): pd.Series(q + offsets[seed]) for r in range(4) for seed in range(3)}
    expected = np.hypot(stats.sem(q - t), stats.sem(offsets))
    assert bias_in_study(runs, t, design="copies")["se"] == pytest.approx(expected)


def test_many_splits_of_the_same_items_are_not_more_items():
    rng = np.random.default_rng(0)
    q, t = rng.random((2, 300))
    runs = {(r, None): pd.Series(q).sample(100, random_state=rng) for r in range(200)}
    assert bias_in_study(runs, t, design="draws")["se"] == pytest.approx(stats.sem(q - t), rel=0.05)


def test_replicates_that_redraw_the_training_and_the_split_cover_the_truth():
    rng, hits = np.random.default_rng(0), []
    for _ in range(400):
        q, t = 0.1 + 0.8 * rng.random((2, 200))
        splits = (pd.Series(q).sample(60, random_state=rng) for _ in range(8))
        runs = {(r, None): part + rng.uniform(-0.1, 0.1) for r, part in enumerate(splits)}
        row = bias_in_study(runs, t, design="draws")
        hits.append(row["low"] <= 0 <= row["high"])
    assert 0.93 <= np.mean(hits) <= 0.97


@pytest.mark.parametrize(
    "simulate", [pytest.param(simulation.in_score, marks=pytest.mark.slow), simulation.in_study]
)
def test_the_intervals_cover_the_truth_with_thirty_annotators(simulate):
    found = simulation.coverage(simulate, 30, 3, 200)
    for kind in ("score", "difference"):
        assert (
            found[kind].filter(regex="^bias|brier|auc").between(0.92, 0.995).all()
        )  # SE: 1.5 points
