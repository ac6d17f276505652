"""Studies on real annotators: a population takes the place of the simulation."""

import numpy as np
import pandas as pd
import pytest
from support.aligning import command, margins, save
from support.project import Project

AGES = {"18-29": 0.1, "30-44": 0.2, "45-64": 0.3, "65+": 0.4}


def test_a_study_from_init_weighs_by_the_training_items(fresh, annotations, monkeypatch):
    monkeypatch.chdir(fresh.folder)
    population = save("ages.csv", margins(age=AGES))
    assert command("init", "annotations.csv", "--label", "rude", "--population", population) == 0
    project = Project(fresh.folder, "study")
    project.edit("study.yaml", "  adjusted:", "  fewer: {adjust: downsample}\n  adjusted:")
    project.run("study=study.yaml")

    (path,) = project.results.glob("split/**/*.parquet")
    rows = annotations.astype({"item": str}).join(pd.read_parquet(path), on="item")
    weights = pd.Series(AGES) / rows.query("split == 'train'")["age"].value_counts(normalize=True)
    test = rows.assign(weight=rows["age"].map(weights)).query("split == 'test'")
    bias = project.table("metrics").query("metric == 'bias'").set_index(["dataset", "reference"])
    for dataset in ("unadjusted", "fewer", "adjusted"):
        (path,) = project.results.glob(f"train/**/{dataset}/**/predictions.parquet")
        errors = test["item"].map(pd.read_parquet(path).set_index("item")["p_1"]) - test["rude"]
        expected = {"population": np.average(errors, weights=test["weight"]), "pool": errors.mean()}
        assert bias.loc[dataset, "value"].to_dict() == pytest.approx(expected)
    assert project.table("summary")["beta"].isna().all()
    assert len(project.table("summary")) == 3 * 2 * 9
    assert "effective annotators" in (project.results / "report.html").read_text()

    save("ages.csv", margins(age=dict.fromkeys(AGES, 0.25)))
    trained = project.run("study=study.yaml").trained
    assert trained == {"none/linear/fewer/none", "none/linear/adjusted/none"}


def test_a_study_with_no_population_is_scored_against_its_pool(fresh):
    fresh.set("simulation", None)
    fresh.set("datasets", {"hard": {"labels": "hard"}, "soft": {"labels": "soft"}})
    fresh.run("models=linear")
    assert set(fresh.table("metrics")["reference"]) == {"pool"}
    assert (fresh.results / "figures/bias_rude_all.png").exists()


def test_popquorn(tmp_path, mirror):
    project = Project.clone(tmp_path, "popquorn")
    project.run("study=popquorn", "replicates=1", f"mirror={mirror}")
    rates = project.table("label_rates").set_index("dataset")["rate"]
    assert rates["unadjusted"] == pytest.approx(0.255446455968088)
    assert 0 < abs(rates["adjusted"] - rates["unadjusted"]) < 0.03
