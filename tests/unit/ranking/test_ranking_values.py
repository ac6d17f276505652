"""The numbers of `rank`, against closed forms, statsmodels and simulations with a known truth."""

from itertools import combinations, product

import coverage_of_ranks as simulated
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit
from support.aligning import rank

from pairflow.ranking.ballots import _capping

HALVES = {"age": {"young": 0.5, "old": 0.5}}
PAIR = {"pair": "first,second"}


def column(tables, name="value", reference="pool", group="all"):
    rows = tables["ranking"].query("reference == @reference and group == @group")
    return rows.set_index("system")[name].sort_index()


def chances(strengths):
    wins = expit(np.subtract.outer(strengths, strengths))
    return (wins.sum(axis=1) - 0.5) / (len(strengths) - 1)


def votes_of(results):
    """A vote by a rater of its own for each (first, second, winner)."""
    rows = pd.DataFrame(results, columns=["first", "second", "winner"])
    return rows.assign(annotator=rows.index)


def ratings_of(rng, means, raters=40, prompts=12):
    """Every rater rates every system on every prompt."""
    rows = pd.DataFrame(
        product(range(raters), range(prompts), range(len(means))),
        columns=["annotator", "prompt_id", "system"],
    )
    habits = (
        rng.normal(size=raters)[rows["annotator"]] + rng.normal(size=prompts)[rows["prompt_id"]]
    )
    return rows.assign(rating=np.take(means, rows["system"]) + habits + rng.normal(size=len(rows)))


def test_even_ratings_give_plain_means_and_the_paired_t_interval():
    rows = ratings_of(np.random.default_rng(0), [0, 0.3, 1], raters=200, prompts=1)
    tables = rank(rows, system="system", item="none")
    wide = rows.pivot(index="annotator", columns="system", values="rating")
    assert column(tables).tolist() == pytest.approx(wide.mean().tolist())
    for gap in tables["differences"].itertuples():
        usual = stats.ttest_rel(
            wide[int(gap.system)], wide[int(gap.baseline)]
        ).confidence_interval()
        assert (gap.low, gap.high) == pytest.approx(tuple(usual), abs=0.006)  # of a width of 0.4
    usual = stats.ttest_1samp(wide[0], 0).confidence_interval()
    assert [column(tables, end)["0"] for end in ("low", "high")] == pytest.approx(usual, abs=0.002)


def test_the_intervals_are_those_of_two_way_clustering():
    rows = ratings_of(np.random.default_rng(1), [0, 1], raters=60, prompts=50)
    fit = sm.OLS(rows["rating"], pd.get_dummies(rows["system"], dtype=float)).fit(
        cov_type="cluster", cov_kwds={"groups": rows[["annotator", "prompt_id"]].to_numpy()}
    )
    tables = rank(rows, system="system")
    reach = (column(tables, "high") - column(tables, "low")) / 2
    assert reach.tolist() == pytest.approx((stats.t.ppf(0.975, 100) * fit.bse).tolist(), rel=0.02)


@pytest.mark.parametrize("factor", ["annotator", "prompt_id"])
def test_a_system_gains_nothing_from_kind_raters_or_easy_prompts(factor):
    rows = ratings_of(np.random.default_rng(2), [0, 0.4, 0.8], raters=60, prompts=60)
    is_kind = rows.groupby(factor)["rating"].transform("mean") > rows["rating"].mean()
    rows = rows[is_kind | (rows["system"] > 0)].assign(age=lambda rows: rows["annotator"] % 2)
    assert rows.groupby("system")["rating"].mean().diff()[1] < -0.2  # plain means are reversed
    tables = rank(rows, {"age": {0: 0.3, 1: 0.7}}, system="system")
    for reference in ("pool", "population"):
        values = column(tables, reference=reference)
        assert values.diff()[1:].tolist() == pytest.approx([0.4, 0.4], abs=0.15)


def test_strengths_and_the_sides_advantage_equal_a_logistic_regression():
    rng, strengths = np.random.default_rng(3), np.array([0, 0.5, 1, -0.7])
    first = rng.choice(4, 1500, p=[0.55, 0.15, 0.15, 0.15])  # system 0 mostly gets the good side
    second = (first + rng.integers(1, 4, 1500)) % 4
    y = np.where(
        rng.random(1500) < 0.1,
        0.5,
        rng.random(1500) < expit(strengths[first] - strengths[second] + 0.8),
    )
    winners = pd.Series(y).map({1: "first", 0.5: "draw", 0: "second"})
    tables = rank(votes_of(zip(first, second, winners, strict=True)), **PAIR)
    design = sm.add_constant((np.eye(4)[first] - np.eye(4)[second])[:, 1:])
    fit = sm.GLM(y, design, sm.families.Binomial()).fit(cov_type="HC0")
    fitted = np.append(0, fit.params[1:])
    assert column(tables).tolist() == pytest.approx(chances(fitted), abs=1e-6)
    to_elo = 400 / np.log(10) * (np.eye(4) - 1 / 4)[:, 1:]
    assert column(tables, "elo").tolist() == pytest.approx(1000 + to_elo @ fit.params[1:], abs=1e-3)
    errors = np.sqrt(np.diag(to_elo @ fit.cov_params()[1:, 1:] @ to_elo.T))
    reach = column(tables, "elo_high") - column(tables, "elo")
    assert reach.tolist() == pytest.approx(1.96 * errors, rel=0.01)
    assert f"shown first wins {expit(fit.params[0]):.1%}" in " ".join(tables["findings"]["finding"])


def test_a_file_that_lists_the_winner_first_gives_the_same_strengths():
    pairs = [("a", "b")] * 30 + [("b", "a")] * 10
    tables = rank(votes_of((first, second, first) for first, second in pairs), **PAIR)
    assert column(tables).tolist() == pytest.approx([0.75, 0.25])


def test_the_population_averages_the_groups_chances_and_not_their_strengths():
    """a and c never meet. Each group's votes follow its own strengths exactly."""
    strengths = {"young": np.log([9, 3, 1]), "old": np.log([1, 9, 9])}
    sizes, results, ages = {"young": 6000, "old": 2000}, [], []
    for (age, own), (a, b) in product(strengths.items(), [(0, 1), (1, 2)]):
        wins = round(sizes[age] * expit(own[a] - own[b]))
        results += [(a, b, a)] * wins + [(a, b, b)] * (sizes[age] - wins)
        ages += [age] * sizes[age]
    tables = rank(votes_of(results).assign(age=ages), HALVES, **PAIR, item="none")
    mixture = (chances(strengths["young"]) + chances(strengths["old"])) / 2
    assert np.abs(mixture - chances((strengths["young"] + strengths["old"]) / 2)).max() > 0.02
    values = column(tables, reference="population")
    assert values.tolist() == pytest.approx(mixture, abs=0.002)
    elo = column(tables, "elo", "population").to_numpy()
    assert chances(elo * np.log(10) / 400) == pytest.approx(values.tolist())
    own = column(tables, reference="annotation", group="age=old")
    assert own.tolist() == pytest.approx(chances(strengths["old"]), abs=0.002)


def test_groups_that_rated_different_systems_unevenly_are_still_mixed_right():
    views, rng = np.array([[4.0, 3], [2, 3.5]]), np.random.default_rng(4)
    old = np.repeat([0, 1, 0, 1], [900, 100, 300, 700])
    system = np.repeat([0, 1], 1000)
    rows = pd.DataFrame({"system": system, "age": np.where(old, "old", "young")})
    rows = rows.assign(annotator=rows.index, rating=views[old, system] + rng.normal(0, 0.5, 2000))
    values = column(rank(rows, HALVES, system="system"), reference="population")
    assert values.tolist() == pytest.approx(views.mean(axis=0), abs=0.06)


def test_base_weights_and_item_weights_move_the_values_as_weighted_means_do():
    rows = ratings_of(np.random.default_rng(5), [0, 1], raters=200, prompts=4)
    rows["rating"] += 3 * (rows["system"] == 0) * (rows["annotator"] % 4 < 2)
    rows = rows.assign(age=np.where(rows["annotator"] % 2, "old", "young"))
    rows = rows.assign(own=1 + 2 * (rows["annotator"] % 4 < 2), counts=rows["prompt_id"])
    for options, reference, weights in [
        ({"base_weight": "own"}, "population", rows["own"]),
        ({"item_weight": "counts"}, "pool", rows["counts"]),
    ]:
        means = (rows["rating"] * weights).groupby(rows["system"]).sum() / (weights.sum() / 2)
        values = column(rank(rows, HALVES, system="system", **options), reference=reference)
        assert values.tolist() == pytest.approx(means.tolist(), abs=0.02)


def test_one_busy_rater_does_not_outvote_a_crowd():
    crowd = votes_of([("a", "b", "a")] * 140 + [("a", "b", "b")] * 60)
    rows = pd.concat([crowd, votes_of([("a", "b", "b")] * 1000).assign(annotator="fan")])
    tables = rank(rows, **PAIR)
    share = 3 / 201  # three equal shares
    assert column(tables)["a"] == pytest.approx(0.7 * (1 - share))
    assert "1 rater had far more labels" in " ".join(tables["findings"]["finding"])


def test_the_cap_leaves_everyone_within_the_limit_and_touches_nobody_else():
    for seed in range(20):
        totals = np.random.default_rng(seed).lognormal(0, 2, 2 + 3 * seed)
        factors = _capping(totals, 0)
        shares = totals * factors / (totals @ factors) * len(totals)
        assert shares.max() <= 3 + 1e-9
        assert shares[factors < 1].tolist() == pytest.approx([3] * (factors < 1).sum())


def test_a_system_that_never_lost_is_first_with_a_wide_interval():
    results = [("b", "c", winner) for winner in "bbbcc" * 8] + [("a", "b", "a")] * 5
    tables = rank(votes_of(results), **PAIR)
    assert column(tables, "rank")["a"] == 1 and np.isfinite(tables["ranking"].iloc[:, 3:]).all(
        axis=None
    )
    assert column(tables, "low")["a"] < stats.binomtest(5, 5).proportion_ci().low + 0.05
    assert "a never lost against the rest." in " ".join(tables["findings"]["finding"])


def test_a_single_rater_gets_intervals_over_prompts_and_is_told_so():
    rows = ratings_of(np.random.default_rng(6), [0, 1], raters=1, prompts=100)
    tables = rank(rows, system="system")
    usual = stats.ttest_1samp(rows["rating"][::2], 0).confidence_interval()
    assert [column(tables, end)["0"] for end in ("low", "high")] == pytest.approx(usual, abs=0.005)
    assert "There is only one rater." in tables["findings"]["finding"].tolist()


def test_a_system_with_one_rater_among_many_is_not_clearly_first():
    rng = np.random.default_rng(7)
    lone = pd.DataFrame({"annotator": "fan", "prompt_id": range(12), "system": 2})
    rows = pd.concat([ratings_of(rng, [0, 1]), lone.assign(rating=rng.normal(3, 1, 12))])
    tables = rank(rows, system="system")
    assert column(tables, "rank")["2"] == 1 and column(tables, "rank_low")["1"] == 1
    assert column(tables, "low").isna().tolist() == [False, False, True]
    assert "2 had fewer than 5 raters." in " ".join(tables["findings"]["finding"])


def test_equal_systems_share_a_rank_and_the_ranges_follow_the_clear_gaps():
    rows = ratings_of(np.random.default_rng(8), [3, 0, 0, -3])
    rows.loc[rows["system"] == 2, "rating"] = rows["rating"][1::4].to_numpy()[::-1]
    ranking = rank(rows, system="system")["ranking"]
    ranks = ranking[["rank", "rank_low", "rank_high"]].to_numpy().tolist()
    assert ranks == [[1, 1, 1], [2, 2, 3], [2, 2, 3], [4, 4, 4]]


def test_a_harsher_group_does_not_disagree_but_one_with_other_tastes_does():
    rows = ratings_of(np.random.default_rng(9), [0, 0.5, 1])
    old = rows["annotator"] < 12
    rows = rows.assign(age=np.where(old, "old", "young"), rating=rows["rating"] - 2 * old)
    assert "No group clearly disagrees." in rank(rows, system="system")["findings"]["finding"][1]
    rows["rating"] += old * (rows["system"] == 0)
    assert "Those with age=old like 0 more" in " ".join(
        rank(rows, system="system")["findings"]["finding"]
    )


def queues_of(rng, own_share):
    """All have the same tastes, but the old mostly rate poems, at which system 1 is better."""
    who = np.repeat(np.arange(100), 30)
    is_poem = (rng.random(3000) < own_share) == (who < 25)
    rows = pd.DataFrame({"annotator": who, "age": np.where(who < 25, "old", "young")})
    rows = rows.assign(prompt_id=rng.integers(100, size=3000) + 100 * is_poem)
    rows["system"] = rng.integers(2, size=3000)
    return rows.assign(rating=(is_poem == rows["system"]) + rng.normal(0, 0.5, 3000))


def test_a_queue_of_prompts_does_not_pass_for_a_taste():
    population, rng = {"age": {"old": 0.8, "young": 0.2}}, np.random.default_rng(10)
    tables = rank(queues_of(rng, 0.8), population, system="system")
    gaps = tables["differences"]
    assert gaps["system"].tolist() == ["0", "0"]  # weights would put system 1 ahead by 0.36
    assert gaps["value"].tolist() == pytest.approx([0.3, 0.3], abs=0.1)
    assert "No group clearly disagrees" in tables["findings"]["finding"][1]
    findings = rank(queues_of(rng, 1), population, system="system")["findings"]["finding"]
    assert findings[1].endswith(
        "The results differ by age, but so do the prompts that were judged."
    )
    assert findings[2] == "The groups share few prompts."


def test_a_group_that_only_favours_one_side_does_not_disagree():
    rng = np.random.default_rng(11)
    is_old, is_usual = rng.random((2, 4000)) < [[0.3], [0.8]]
    wins = rng.random(4000) < np.where(is_old, 0.8, 0.5)
    sides = np.where(is_usual, [["a"], ["b"]], [["b"], ["a"]])
    rows = votes_of(zip(*sides, np.where(wins, "first", "second"), strict=True))
    rows["age"] = np.where(is_old, "old", "young")
    tables = rank(rows, {"age": {"old": 0.9, "young": 0.1}}, **PAIR)
    assert "No group clearly disagrees" in tables["findings"]["finding"][1]
    assert column(tables, reference="population")["a"] == pytest.approx(0.5, abs=0.05)


def test_a_handful_of_labels_that_agree_prove_nothing():
    three = pd.DataFrame({"system": [*"ab"] * 3, "annotator": 0, "prompt_id": [0, 0, 1, 1, 2, 2]})
    for tables in [
        rank(votes_of([("a", "b", "a")] * 3), **PAIR),
        rank(three.assign(rating=[5, 4] * 3), system="system"),
    ]:
        assert column(tables, "rank_low").tolist() == [1, 1]
        assert tables["differences"]["low"].item() < 0
    passes = pd.DataFrame({"system": [*"ab"] * 30, "rating": [1, 1, 1, 0] * 15})
    tables = rank(passes.assign(annotator=0), system="system")
    ends = [column(tables, end)["a"] for end in ("low", "high")]
    assert ends == pytest.approx(stats.binomtest(30, 30).proportion_ci(), abs=0.02)


def test_a_group_that_never_saw_a_system_is_named():
    rows = ratings_of(np.random.default_rng(12), [0, 1, 2])
    rows["age"] = np.where(rows["annotator"] < 12, "old", "young")
    tables = rank(rows.query("age == 'young' or system > 0"), HALVES, system="system")
    assert "no label by raters with age=old on 0." in " ".join(tables["findings"]["finding"])
    widths = column(tables, "high", "population") - column(tables, "low", "population")
    assert widths["0"] > widths["1"]


@pytest.mark.parametrize("kind", ["ratings", "pairs"])
def test_the_order_of_the_rows_and_of_a_pair_changes_nothing(kind):
    rows = simulated.Trial.draw(np.random.default_rng(0), kind, 4, 20, "disagree", workload=20).rows
    rows = rows.rename(columns={"system 2": "other"})
    options = {"system": "system"}
    if kind == "pairs":
        rows["label"] = rows["label"].map({1: "system", 0.5: "tie", 0: "other"})
        options = {"pair": "system,other"}
    tables = rank(rows, HALVES, **options)
    again = rank(
        rows[::-1], HALVES, **options | ({"pair": "other,system"} if kind == "pairs" else {})
    )
    for name in ("ranking", "differences"):
        pd.testing.assert_frame_equal(tables[name], again[name], atol=1e-5)
    pairs = tables["differences"].query("reference == 'pool'")[["system", "baseline"]]
    assert [*pairs.itertuples(index=False)] == [
        *combinations(column(tables, "rank").sort_values().index, 2)
    ]


def test_weights_cost_no_precision_where_groups_agree_and_are_followed_where_they_do_not():
    agree, disagree = (
        simulated.coverage(("ratings", 30, 60, groups), 4).loc["population"]
        for groups in ("agree", "disagree")
    )
    assert agree["plain_error"] > 1 and agree["weighted_error"] > 1.3
    assert disagree["plain_error"] > 2 and disagree["weighted_error"] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    "design", [*product(["ratings", "pairs"], [3, 30], [30], ["agree", "disagree"])], ids=str
)
def test_the_intervals_hold_the_truth_where_those_over_votes_do_not(design):
    found = simulated.coverage(design, 400 if design[1] == 3 else 60, seed="test")
    assert found[["value", "difference"]].stack().between(92, 98).all()
    assert (found["ranks"] > 95).all() and (found["usual_value"] < 93).all()
