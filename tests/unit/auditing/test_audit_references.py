"""The audit on real pools, against values that other tools computed."""

import re

import pandas as pd
import pytest
from support.aligning import audit, command
from support.project import ROOT

EXPECTED = ROOT / "tests/expected"
AGES = dict(
    zip(
        "18-24 25-29 30-34 35-39 40-44 45-49 50-54 54-59 60-64 >65".split(),  # noqa: SIM905
        [21, 27, 32, 37, 42, 47, 52, 57, 62, 70],
        strict=True,
    )
)


def expected(name):
    return pd.read_csv(EXPECTED / f"{name}.csv")


def close(value):
    return pytest.approx(value, abs=1e-9)


@pytest.fixture(scope="module")
def popquorn(mirror):
    rows = pd.read_csv(mirror / "popquorn/raw_data.csv")
    rows["years"] = rows["age"].map(AGES)
    options = {"label": "offensiveness", "positive": [3, 4, 5], "recode": EXPECTED / "recode.csv"}
    options["by"] = ["gender", "race5", "age3", "years"]
    return lambda *population, **more: audit(rows, *population, **options | more)


def test_the_thesis_age_correlation_from_the_command(mirror, tmp_path, capsys):
    (path,) = mirror.glob("sap2019/*.csv")
    flags = "--label offensive2anyoneYN --positive 1 --missing-value 100 --min-annotations 11"
    assert command("audit", path, *flags.split(), "--out", tmp_path) == 0
    trends = (
        pd.read_csv(tmp_path / "trends.csv").set_index(["variable", "unit"]).loc["annotatorAge"]
    )
    assert trends["n"].tolist() == [37, 327]
    assert trends["r"].round(3).tolist() == [0.502, 0.060]
    assert trends["p"].tolist() == [pytest.approx(0.00156, abs=1e-5), pytest.approx(0.28, abs=0.01)]
    assert re.search(r"on different rows \(.*\d in annotatorAge", capsys.readouterr().out)
    page = (tmp_path / "audit.html").read_text()
    assert not [
        name for name in pd.read_csv(path, dtype=str)["WorkerIdHashed"].unique() if name in page
    ]


def test_alpha_and_r(popquorn):
    tables = popquorn()
    found = tables["agreement"].query("group_b == ''").set_index(["group_a", "statistic"])["value"]
    for row in expected("alpha").query("data.str.startswith('popquorn')").itertuples():
        statistic = "alpha_binary" if row.column == "y" else f"alpha_{row.level}"
        assert found[row.data.partition("=")[2], statistic] == close(row.alpha)
    trends = tables["trends"].query("variable == 'years'")[["n", "r", "p"]].to_numpy()
    assert trends == close(expected("pearson_age")[["n", "r", "p"]][:2].to_numpy())
    assert not {"gender", "race5"} & set(tables["trends"]["variable"])


@pytest.mark.parametrize("label", ["hate.speech", "offensive.language"])
def test_alpha_on_the_tweets(mirror, label):
    files = sorted(mirror.glob("kern2023/*.csv"))
    found = audit(files, item="tweet.id", annotator="id", label=label, by=[])["agreement"]
    wanted = expected("alpha").query("data == 'kern train+test' and column == @label")["alpha"]
    assert found["value"][:2].tolist() == close(wanted.tolist())


@pytest.mark.parametrize("ties", ["drop", "negative", "positive"])
def test_kappa_under_each_tie_rule(popquorn, ties):
    kappas = popquorn(ties=ties)["agreement"].query("statistic == 'cohen_kappa'")
    found = {(r.variable, frozenset([r.group_a, r.group_b])): r for r in kappas.itertuples()}
    for row in expected("kappa").query("tie == @ties").itertuples():
        own = found[row.variable, frozenset([row.group_a, row.group_b])]
        assert (own.items, own.value) == (row.n_items, close(row.kappa))


@pytest.mark.parametrize("truth", expected("fairness")["truth"].unique())
def test_fairness(popquorn, truth):
    options = {"truth": truth} if truth == "annotation" else {"ties": truth.rpartition("_")[2]}
    options["item_weight"] = "labels"  # as fairlearn counts them
    table = popquorn(predictions=EXPECTED / "predictions.csv", **options)["fairness"]
    found = table.pivot(index=["variable", "level"], columns="metric", values="value")
    wanted = expected("fairness").query("truth == @truth").set_index(["variable", "group"])
    wanted = wanted.rename(columns={"adjusted_di": "adjusted_disparate_impact"}).iloc[:, 3:]
    assert found.loc[wanted.index, wanted.columns].to_numpy() == close(wanted.to_numpy())
    rates = wanted["selection_rate"]["race5"]
    assert found["disparate_impact"]["race5"].min() == close(rates.min() / rates.max())


@pytest.mark.parametrize(
    ("method", "targets"),
    [("poststrat_one", "one"), ("poststrat_joint", "joint"), ("rake", "rake")],
)
def test_by_labels_the_rates_and_errors_are_those_of_survey(popquorn, method, targets):
    """Items were dealt out at random there, so comparing within them changes little."""
    tables = popquorn(
        EXPECTED / f"targets_{targets}.csv", by=[], item_weight="labels", missing="keep"
    )
    wanted = expected("survey_summary").set_index("method").loc[["unweighted", method]]
    pool, population = tables["overall"][["value", "se_rows", "se_annotator", "se_item"]].to_numpy()
    unweighted, weighted = wanted.filter(regex="^rate|se_fixed").to_numpy()
    assert pool == close(unweighted)
    assert population[0] == pytest.approx(weighted[0], abs=0.003)
    assert population[1:] == pytest.approx(weighted[1:], rel=0.06)
