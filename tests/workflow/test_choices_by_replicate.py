"""With random splits, no replicate's test items have a say in what it reports."""

import shutil

import pandas as pd
import pytest
from support.project import Project

MEMBERS = ["linear.c-3", "linear.c-10"]
STUDY = {
    "split": {"train": 0.6, "dev": 0.2, "test": 0.2},
    "replicates": 3,
    "models": ["linear"],
    "recipes": {"linear": {"c": [3, 10]}},
}
REAL = {"simulation": None, "datasets": {"plain": {}}, "groups": {"by": ["gender"]}}


def spoil(project, model, replicates):
    """Make a member's dev predictions useless."""
    runs = project.table("runs")
    for folder in runs["folder"][(runs["model"] == model) & runs["replicate"].isin(replicates)]:
        path = project.results / folder / "dev_predictions.parquet"
        pd.read_parquet(path).assign(p_0=0.0, p_1=1.0).to_parquet(path)


@pytest.fixture(scope="module", params=[{}, REAL], ids=["simulated", "real"])
def project(request, tmp_path_factory, annotations, encoder):
    """The first member is best over all replicates, and the second in replicate 2."""
    project = Project.small(tmp_path_factory.mktemp("random") / "project", annotations, encoder)
    for key, value in (STUDY | request.param).items():
        project.set(key, value)
    project.tabulate()
    spoil(project, MEMBERS[0], [2])
    spoil(project, MEMBERS[1], [1, 3])
    for stage in ("evaluate", "summarise"):
        shutil.rmtree(project.results / stage)
    project.run()
    return project


@pytest.mark.slow
def test_the_sweep_has_the_test_scores_of_each_replicates_own_choice(project):
    compared = project.table("sweep").set_index("model")
    assert compared.loc[MEMBERS, "chosen_in"].tolist() == ["1 3", "2"]
    assert set(compared["best"]) == {MEMBERS[0]}
    query = "metric == 'brier' and reference == 'pool' and group == 'all'"
    scores = project.table("metrics").query(query)
    scores = scores.pivot(index=["dataset", "replicate"], columns="model", values="value")
    is_second = scores.index.get_level_values("replicate") == 2
    expected = scores[MEMBERS[0]].mask(is_second, scores[MEMBERS[1]])
    assert scores["linear"].tolist() == expected.tolist() != scores[MEMBERS[0]].tolist()

    found = project.table("intervals").query("metric == 'brier' and reference == 'pool'")
    found = found[found["baseline"].isna() & (found["model"] == "linear")].set_index("dataset")
    assert found["value"].to_dict() == pytest.approx(expected.groupby("dataset").mean().to_dict())
    assert (found["low"] < found["value"]).all() and (found["value"] < found["high"]).all()
    assert "linear" in set(project.table("comparison")["model"])


@pytest.mark.slow
def test_the_report_shows_no_single_members_test_scores(project):
    latex = (project.results / "paper/table.tex").read_text()
    assert "linear" in latex and "linear.c" not in latex
    page = (project.results / "report.html").read_text()
    assert "2 of 3 chose this one" in page
    has_rivals = project.table("runs")["dataset"].nunique() > 1
    assert ("Test Brier of the choices" in page) == has_rivals
