"""`--margin`, against closed forms, brute force and a simulation with known truth."""

from itertools import product
from pathlib import Path

import designs
import margin as simulation
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.aligning import audit, command, margins, pool_of, save

from pairflow import InputError
from pairflow.auditing.cells import cells_to_recruit_from
from pairflow.auditing.components import components_of
from pairflow.auditing.forecast import forecast_of, work_of
from pairflow.auditing.margin import margin_tables
from pairflow.settings.options import Weighting
from pairflow.weighting.rates import Panel
from pairflow.weighting.weights import weights_of

pytestmark = pytest.mark.usefixtures("in_empty_folder")

HALVES = margins(group={"x": 0.5, "y": 0.5})


def crossed(groups="x" * 16 + "y" * 6, items=200, cuts=(0,)):
    """Everyone labels every item."""
    rng = np.random.default_rng(0)
    latent = rng.normal(rng.normal(0, 0.5, (len(groups), 1)) + rng.normal(size=items))
    who, item = np.indices(latent.shape).reshape(2, -1)
    rows = {"item": item, "annotator": who, "label": np.digitize(latent.ravel(), cuts)}
    return pd.DataFrame(rows | {"group": np.array(list(groups))[who]})


def planned(rows, population=HALVES, **options):
    """The plans by name, their cells, and the findings."""
    tables = audit(rows, population, by=[], **options)
    said = " ".join(tables["findings"]["finding"])
    return tables["margin"].set_index("plan"), tables["margin_recruit"], said


def pilot(rng, annotators=30, items=300):
    cells = np.r_[:6, rng.choice(6, annotators - 6, p=simulation.POOL_SHARES)]
    ease, work = simulation.drawn_items(rng, items), simulation.uneven_workloads(rng, annotators)
    return simulation.labelled(rng, ease, cells, work)


def test_a_balanced_pool_gets_the_analysis_of_variance_of_the_textbook():
    rows, people, items = crossed("x" * 10 + "y" * 10), 20, 200
    y = rows["label"].to_numpy().reshape(people, items)
    of_items = people * y.mean(axis=0).var(ddof=1)
    of_people = items * y.mean(axis=1).reshape(2, -1).var(axis=1, ddof=1).mean()
    left = y - y.mean(axis=0) - y.mean(axis=1, keepdims=True) + y.mean()
    noise = (left**2).sum() / (people - 1) / (items - 1)
    parts = np.array([of_items - noise, of_people - noise, noise]) / y.size
    plans = planned(rows, margin=20)[0]
    assert plans.loc["now", ["se_items", "se_annotators", "se_noise"]].tolist() == pytest.approx(
        np.sqrt(parts)
    )
    floor = 100 * stats.t.ppf(0.975, items - 1) * np.sqrt(parts[0])
    assert plans["margin_points"]["endless annotators"] == pytest.approx(floor)


def test_the_variances_are_unbiased_in_a_small_skewed_pool():
    rng = np.random.default_rng(0)
    rows = pilot(rng, 14)
    item, who = pd.factorize(rows["item"])[0], rows["annotator"].to_numpy()
    sources, truth = [item, who, np.arange(len(rows))], [1, 2, 3]
    y = 10 * simulation.MEANS[rows["cell"], None] + sum(
        rng.normal(0, np.sqrt(variance), (codes.max() + 1, 1000))[codes]
        for codes, variance in zip(sources, truth, strict=True)
    )
    pool = simulation.pool_of(rows)
    cells, weights = cells_to_recruit_from(pool, "--margin"), np.ones(6)
    weights[cells.of_rows] = weights_of(pool, Weighting())
    found = components_of(y, sources, cells, weights, np.ones(len(rows)))
    assert found.variances.mean(axis=1) == pytest.approx(truth, rel=0.05)


def test_the_forecast_is_the_variance_of_the_pool_with_its_recruits():
    ratios = np.array([foreseen_over_actual(np.random.default_rng(seed)) for seed in range(5)])
    assert np.median(ratios, axis=0) == pytest.approx([1, 1, 1], abs=0.06)
    assert ratios.min() > 0.95


def foreseen_over_actual(rng):
    rows = pilot(rng).assign(item=lambda rows: pd.factorize(rows["item"])[0])
    crowd = simulation.crowd_of(rows)
    forecast = forecast_of(crowd, cells_to_recruit_from(crowd.pool, "--margin", work_of(crowd)))
    plan = np.array([0, 9, 3, 14, 1, 0])
    cells = np.repeat([simulation.CELLS.index(name) for name in forecast.cells.names], plan)
    work = np.repeat(forecast.items_each.astype(int), plan)
    recruits = simulation.labelled(rng, np.zeros((forecast.items, 3)), cells, work, 30)
    both = pd.concat([rows, recruits], ignore_index=True)
    w = Panel.of(simulation.crowd_of(both).rows, simulation.pool_of(both)).as_population().weights
    cell = np.array([forecast.cells.names.index(name) for name in simulation.CELLS])[both["cell"]]
    shares = [
        np.bincount(both["item"], w),
        np.bincount(both["annotator"], w * np.sqrt(forecast.annotator_factors[cell, 0])),
        w * np.sqrt(forecast.noise_factors[cell, 0]),
    ]
    forecast_squares = (forecast.parts(plan[None])[0] / forecast.variances).ravel()
    return forecast_squares / [share @ share for share in shares]


@pytest.mark.parametrize("seed", range(3))
def test_the_plan_is_within_one_recruit_of_brute_force(seed):
    crowd = simulation.crowd_of(pilot(np.random.default_rng(seed)))
    forecast = forecast_of(crowd, cells_to_recruit_from(crowd.pool, "--margin", work_of(crowd)))
    plans = np.array([plan for plan in product(range(7), repeat=6) if sum(plan) == 6])
    best_of_six = 1 / forecast.precision(plans).max()
    assert margin_tables(crowd, 1.002 * best_of_six)["margin"]["recruit"][1] in (6, 7)


@pytest.mark.slow
def test_the_margin_is_met_in_simulation_and_not_by_the_textbook():
    """In 60 trials the SE is 2.8 points. The benchmark has more."""
    found = simulation.summary(simulation.Case(30, 1000, 3), 60)
    assert found["plan"] >= 88
    assert found["textbook"] < 75


def test_the_command_gives_the_plan_in_words_tables_and_on_the_page(capsys):
    flags = ["audit", save("rows.csv", crossed()), "--population", save("people.csv", HALVES)]
    command(*flags, "--margin", 6, "--recruit", 2, "--out", "out")
    plans = pd.read_csv("out/margin.csv", index_col="plan")
    assert plans["meets"].to_dict() == {
        "now": False,
        "more annotators": True,
        "as in recruit.csv": False,
        "endless annotators": True,
    }
    cells = pd.read_csv("out/margin_recruit.csv")
    assert cells["recruit"].sum() == plans["recruit"]["more annotators"]
    assert cells.loc[0, ["level", "items_each"]].tolist() == ["y", 200]
    sentence = f"recruit {cells['recruit'].sum()} more annotators, each labelling 200 items"
    assert sentence in " ".join(capsys.readouterr().out.split())
    assert sentence in Path("out/audit.html").read_text()
    command(*flags, "--out", "out")
    assert not list(Path("out").glob("margin*"))


def test_a_margin_that_is_already_met():
    plans, cells, said = planned(crossed(), margin=15, out="out")
    assert plans.index.tolist() == ["now", "endless annotators"]
    assert cells.empty
    assert "already meets ± 15 points" in said


def test_a_margin_below_the_floor_needs_more_items():
    plans, cells, said = planned(crossed(), margin=2)
    floor, more = plans.loc["endless annotators"], plans.loc["more annotators and items"]
    assert "more annotators" not in plans.index
    assert more["items"] == pytest.approx(2 * 200 * (floor["margin_points"] / 2) ** 2, rel=0.1)
    assert 1.98 < more["margin_points"] <= 2
    assert cells["recruit"].sum() == more["recruit"]
    assert "No number of annotators" in said


def test_a_margin_beyond_any_plan():
    _, cells, said = planned(crossed(), margin=0.1)
    assert cells.empty
    assert "no plan of up to 100,000 recruits" in said


def test_a_level_that_nobody_stands_for_is_recruited():
    population = margins(group={"x": 0.5, "y": 0.49, "z": 0.01})
    plans, cells, said = planned(crossed(), population, margin=15, out="out")
    assert pd.isna(plans["margin_points"]["now"])
    assert cells[["level", "recruit"]].to_numpy().tolist() == [["z", 1]]
    assert "no margin of error until the annotators can be weighted" in said


def test_margins_that_contradict_each_other_get_recruits_that_part_them():
    rows = crossed().assign(twin=lambda rows: rows["group"])
    population = margins(group={"x": 0.5, "y": 0.5}, twin={"x": 0.7, "y": 0.3})
    _, cells, said = planned(rows, population, margin=9)
    assert "y:x" in cells["level"].tolist()
    assert "effects to add up" in said


def test_nobody_is_recruited_for_a_level_that_the_population_lacks():
    cells = planned(crossed("x" * 12 + "y" * 6 + "qq"), margin=6, unmatched="keep")[1]
    assert set(cells["level"]) == {"x", "y"}


def test_with_more_classes_the_margin_is_that_of_the_widest_share():
    rows = crossed(cuts=(-0.2, 1.8))
    plans, _, said = planned(rows, margin=6)
    alone = [planned(rows, margin=6, positive=label)[0]["margin_points"]["now"] for label in "012"]
    assert plans["margin_points"]["now"] == pytest.approx(max(alone))
    assert f"the widest is the share of {np.argmax(alone)}" in said


def test_repeats_of_an_item_by_one_annotator_add_nothing():
    once, twice = (planned(pd.concat([crossed()] * times), margin=6)[0] for times in (1, 2))
    pd.testing.assert_frame_equal(once, twice)


def test_annotators_who_labelled_one_item_each():
    rows = crossed().assign(annotator=lambda rows: rows.index)
    plans, cells, _ = planned(rows, margin=4)
    assert plans["meets"]["more annotators"]
    assert set(cells["items_each"]) == {1}


def test_the_margin_is_the_audits_interval_and_screening_items_do_not_widen_it():
    rng = np.random.default_rng(0)
    rows = designs.drawn(rng, designs.Design(has_screening=True), 2)[0].drop(columns="place")
    people, found = margins(group={"a": 0.5, "b": 0.5}), []
    for table in (rows, rows[rows["item"] < designs.ITEMS]):
        tables = audit(table, people, by=[], margin=20)
        found.append(tables["margin"]["margin_points"][0])
        low, high = tables["overall"][["low", "high"]].iloc[-1]
        assert found[-1] == pytest.approx(50 * (high - low), rel=0.15)
    assert found[0] == pytest.approx(found[1], rel=0.05)


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (crossed("xxxyyy"), "Too few annotators share a level"),
        (crossed("xy"), "Too few annotators share a level"),
        (crossed(items=5), "Fewer than 10 items have two annotators"),
        (crossed().assign(item=lambda rows: rows.index), "Fewer than 10 items have two"),
        (crossed().assign(label=0), "differ from the commonest label"),
    ],
)
def test_a_pool_that_says_too_little_gets_no_number(rows, reason):
    plans, cells, said = planned(rows, margin=2, out="out")
    assert plans["margin_points"].isna().all()
    assert cells.empty
    assert reason in said


@pytest.mark.parametrize(
    ("margin", "population", "message"),
    [
        (2, None, "`margin=` needs a `population=`"),
        (0, HALVES, "greater than 0"),
        (-2, HALVES, "greater than 0"),
        (float("nan"), HALVES, "finite number"),
        (95, HALVES, "less than 50"),
        (0.02, HALVES, "If 0.02 means ± 2 points, give 2"),
    ],
)
def test_a_mistake(margin, population, message):
    with pytest.raises(InputError, match=message):
        audit(pool_of("xxyy"), population, margin=margin)
