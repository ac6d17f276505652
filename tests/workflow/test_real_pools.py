"""Studies on real annotators: a population takes the place of the simulation."""

import base64
import json
import re

import numpy as np
import pandas as pd
import pytest
from support.aligning import command, margins, save, score
from support.project import Project
from support.released import unpack

from pairflow.data.tables import load_table

AGES = {"18-29": 0.1, "30-44": 0.3, "45-64": 0.4, "65+": 0.2}


@pytest.mark.slow
def test_a_study_from_init_scores_its_models_as_score_does(fresh, annotations, monkeypatch):
    monkeypatch.chdir(fresh.folder)
    population = save("ages.csv", margins(age=AGES))
    assert command("init", "annotations.csv", "--label", "rude", "--population", population) == 0
    project = Project(fresh.folder, "study")
    project.edit("study.yaml", "  adjusted:", "  fewer: {adjust: downsample}\n  adjusted:")
    project.edit("study.yaml", "# groups: [age, gender]", "groups: {by: gender, truth: annotation}")
    assert "\nprecision: mixed" in (fresh.folder / "study.yaml").read_text()
    project.run("study=study.yaml")

    (path,) = project.results.glob("split/**/*.parquet")
    rows = annotations.astype({"item": str}).merge(load_table(path))
    test, metrics = rows.query("split == 'test'"), project.table("metrics").query("group == 'all'")
    intervals, keys = project.table("intervals").query("baseline.isna()"), ["reference", "metric"]
    for dataset in ("unadjusted", "fewer", "adjusted"):
        (path,) = project.results.glob(f"train/**/{dataset}/**/predictions.parquet")
        errors = test["item"].map(pd.read_parquet(path).set_index("item")["p_1"]) - test["rude"]
        expected = score(test, population, {"m": path}, label="rude", by=[])["scores"]
        expected = expected.query("model == 'm'").set_index(keys)
        expected = expected.drop(["roc_auc", "pr_auc"], level="metric")  # a study has no areas
        assert expected["value"]["pool", "bias"] == pytest.approx(errors.mean())
        own = metrics.query("dataset == @dataset").set_index(keys).loc[expected.index]
        np.testing.assert_allclose(own["value"], expected["value"], atol=1e-9)
        own = intervals.query("dataset == @dataset and model == 'linear'").set_index(keys)
        np.testing.assert_allclose(own["high"][expected.index], expected["high"], atol=1e-4)
    assert project.table("summary")["beta"].isna().all()
    assert len(project.table("summary").query("group == 'all'")) == 5 * 2 * 11
    assert "Effective annotators" in (project.results / "report.html").read_text()

    model = project.results / "models/rude/linear/adjusted"
    assert command("predict", model, save("test.csv", test), "--out", "scored.csv") == 0
    scored = pd.read_csv("scored.csv")
    assert (scored["score"] - scored["rude"]).tolist() == pytest.approx(errors.tolist())
    women = scored.query("gender == 'female' and rude == 1")
    fairness = project.table("fairness").query("dataset == 'adjusted' and level == 'female'")
    tpr = fairness.set_index("metric").loc["tpr"]
    votes = 1 / scored.query("gender == 'female'").groupby("item")["rude"].transform("size")
    hits = np.average(women["prediction"], weights=votes[women.index])
    assert tpr["low"] < tpr["value"] == pytest.approx(hits)
    assert (project.results / "figures/fairness_rude_all_gender.png").exists()

    save("ages.csv", margins(age=dict.fromkeys(AGES, 0.25)))
    trained = project.snakemake("keep", "-c2", "--config", "study=study.yaml").trained
    assert trained == {f"none/linear/{name}/none" for name in ("fewer", "adjusted", "softened")}


@pytest.mark.slow
def test_missing_levels_leave_only_adjusted_datasets_and_keep_finds_its_old_run(fresh, annotations):
    """The report shows nothing of the two annotators whose gender is rare."""
    people = annotations["annotator"].unique()
    rows = annotations.assign(
        age=annotations["age"].mask(annotations["annotator"].isin(people[:20]))
    )
    rows.loc[rows["annotator"].isin(rows["annotator"].value_counts().index[:2]), "gender"] = "rare"
    save(fresh.folder / "annotations.csv", rows)
    fresh.set("simulation", None)
    fresh.set("groups", ["gender"])
    fresh.set("datasets", {"plain": {}, "mixed": {"adjust": "mix"}})
    fresh.set("population", {"file": "us-adults", "on": ["age"], "missing": "keep"})
    assert len(fresh.tabulate("models=linear").trained) == 2
    kept = fresh.table("metrics")
    fresh.set("population.missing", "zero")
    assert fresh.run("models=linear").trained == {"none/linear/mixed/none"}
    page = (fresh.results / "report.html").read_text()
    embedded = b"".join(map(base64.b64decode, re.findall(r'text/csv;base64,([^"]*)', page)))
    assert "gender=rare" in set(fresh.table("metrics")["group"])
    assert b"gender=female" in embedded and not re.search(rb"gender(=rare|,rare,[a-z])", embedded)
    fresh.set("population.missing", "keep")
    assert fresh.tabulate("models=linear").trained == set()
    pd.testing.assert_frame_equal(fresh.table("metrics"), kept)


def test_a_study_with_no_population_is_scored_against_its_pool(fresh):
    fresh.set("simulation", None)
    fresh.set("groups", [])
    fresh.set("datasets", {"hard": {"labels": "hard", "item_weights": "equal"}})
    fresh.run("models=linear")
    assert set(fresh.table("metrics")["reference"]) == {"pool"}
    (examples,) = map(load_table, fresh.results.glob("examples/*/*/*/*/*.parquet"))
    assert set(examples["weight"].dropna()) == {1}
    assert (fresh.results / "figures/bias_rude_all.png").exists()


@pytest.mark.slow
def test_where_no_group_can_be_guessed_the_fairness_table_has_no_rows(fresh, annotations):
    save(fresh.folder / "annotations.csv", annotations[["item", "annotator", "text", "rude"]])
    fresh.set("simulation", None)
    fresh.set("datasets", {"plain": {}})
    fresh.run("models=linear")
    released = unpack(fresh.folder / "released") / "results/small/tables/fairness.csv"
    assert list(fresh.table("fairness")) == list(pd.read_csv(released))
    assert fresh.table("fairness").empty


def test_skewed_pools_drawn_from_popquorn(tmp_path, mirror):
    project = Project.clone(tmp_path, "popquorn-skewed")
    settings = ["study=popquorn-skewed", "replicates=30", "datasets=young,young_weighted"]
    project.snakemake("--until", "weigh", "-c2", "--config", *settings, f"mirror={mirror}")
    (path,) = project.results.glob("weigh/**/record.json")
    rates = pd.DataFrame(json.loads(path.read_text())["rates"]).groupby("dataset")["rate"]

    rows = pd.read_csv(mirror / "popquorn/raw_data.csv")
    youngest = rows["age"].str.extract(r"(\d+)")[0].astype(int)
    band = pd.cut(youngest, [0, 34, 53, 99], labels=False)
    people = rows.groupby(band)["user_id"].nunique()
    chance = band.map(np.ceil(people * [1, 0.3, 0.1]) / people)
    positive = rows["offensiveness"] >= 3
    expected = {"young": np.average(positive, weights=chance), "young_weighted": positive.mean()}
    assert expected["young"] < expected["young_weighted"] - 0.01
    for name, rate in expected.items():
        assert rates.mean()[name] == pytest.approx(rate, abs=3 * rates.sem()[name])
