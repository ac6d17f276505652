"""Studies on real annotators: a population takes the place of the simulation."""

import json

import numpy as np
import pandas as pd
import pytest
from support.aligning import command, margins, save
from support.project import Project
from support.released import unpack

from pairflow.data.tables import load_table

AGES = {"18-29": 0.1, "30-44": 0.2, "45-64": 0.3, "65+": 0.4}


def test_a_study_from_init_weighs_by_the_training_items(fresh, annotations, monkeypatch):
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
    weights = pd.Series(AGES) / rows.query("split == 'train'")["age"].value_counts(normalize=True)
    test = rows.assign(weight=rows["age"].map(weights)).query("split == 'test'")
    bias = project.table("metrics").query("metric == 'bias'").set_index(["dataset", "reference"])
    for dataset in ("unadjusted", "fewer", "adjusted"):
        (path,) = project.results.glob(f"train/**/{dataset}/**/predictions.parquet")
        errors = test["item"].map(pd.read_parquet(path).set_index("item")["p_1"]) - test["rude"]
        expected = {"population": np.average(errors, weights=test["weight"]), "pool": errors.mean()}
        assert bias.loc[dataset, "value"].to_dict() == pytest.approx(expected)
    assert project.table("summary")["beta"].isna().all()
    assert len(project.table("summary").query("group == 'all'")) == 5 * 2 * 9
    assert "Effective annotators" in (project.results / "report.html").read_text()

    model = project.results / "models/rude/linear/adjusted"
    assert command("predict", model, save("test.csv", test), "--out", "scored.csv") == 0
    scored = pd.read_csv("scored.csv")
    assert (scored["score"] - scored["rude"]).tolist() == pytest.approx(errors.tolist())
    women = scored.query("gender == 'female' and rude == 1")
    fairness = project.table("fairness").query("dataset == 'adjusted' and level == 'female'")
    tpr = fairness.set_index("metric").loc["tpr"]
    assert tpr["low"] < tpr["value"] == pytest.approx(women["prediction"].mean())
    assert (project.results / "figures/fairness_rude_all_gender.png").exists()

    save("ages.csv", margins(age=dict.fromkeys(AGES, 0.25)))
    trained = project.snakemake("keep", "-c2", "--config", "study=study.yaml").trained
    assert trained == {f"none/linear/{name}/none" for name in ("fewer", "adjusted", "softened")}


def test_a_study_with_no_population_is_scored_against_its_pool(fresh):
    fresh.set("simulation", None)
    fresh.set("groups", [])
    fresh.set("datasets", {"hard": {"labels": "hard", "item_weights": "equal"}})
    fresh.run("models=linear")
    assert set(fresh.table("metrics")["reference"]) == {"pool"}
    (examples,) = map(load_table, fresh.results.glob("examples/*/*/*/*/*.parquet"))
    assert set(examples["weight"].dropna()) == {1}
    assert (fresh.results / "figures/bias_rude_all.png").exists()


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
