"""The studies that releases stored, with Snakemake's records, are opened by this code."""

import hashlib
import json
import re
import shutil

import pytest
from support.looking import said
from support.project import VERSION, Project
from support.released import assert_same_table, assert_table_holds, unpack

STUDY = "study=small.yaml"
# Of the examples' digests in the first replicate, at β = 0.3, as the release computed them.
SHIPPED_EXAMPLES = {
    "csc": "6fd76af9704047e6",
    "demo": "ba745fbb938b8260",
    "methods": "ff4ccc70100c4314",
    "pair": "dc99ced3e4a32ea7",
    "popquorn": "9e7e92a9eb2207c5",
    "popquorn-ratings": "f7c91479b7007d8d",
    "popquorn-skewed": "9cbafa3a56dc9973",
    "soft-labels-popquorn": "f110ad0c2600c3c1",
    "soft-labels-sap2019": "1b85e85660c8b7b3",
}


@pytest.fixture
def stored(tmp_path):
    return Project.clone(unpack(tmp_path / "project"), "small")


def assert_holds_what_it_held(results, old, tables, models):
    assert len(paths := [*old.glob("tables/*.csv"), *old.glob("audits/*/*.csv")]) == tables
    for table in paths:
        assert_table_holds(results / table.relative_to(old), table, 1e-8)
    # tests/unit/cli/test_released_commands.py predicts with these very files.
    files = [path for path in old.glob("models/*/*/*/*") if path.name != "README.md"]
    assert len({path.parent for path in files}) == models
    for path in files:
        if path.parent.name.startswith("recalibrated"):  # its shift follows the new rate
            assert (results / path.relative_to(old)).exists()
            continue
        assert (results / path.relative_to(old)).read_bytes() == path.read_bytes(), path


def test_no_run_is_redone_and_the_tables_and_models_agree(stored, tmp_path):
    old = shutil.copytree(stored.results, tmp_path / "old")
    assert len(stored.records()) == 9
    assert "must first be made again: 9." in stored.snakemake("-n", "--config", STUDY).text
    stored.snakemake("check", "-c2", "--config", STUDY)
    assert not {"train", "fit"} & stored.snakemake("-n", "--config", STUDY).listed.keys()

    (mine := stored.results / "figures/mine.png").write_text("mine")
    outcome = stored.run(STUDY)
    assert mine.read_text() == "mine"
    assert outcome.trained == set()
    assert outcome.done == {"evaluate": 3, "audit": 1, "summarise": 1, "report": 1, "keep": 1}
    assert_holds_what_it_held(stored.results, old, tables=6 + 8, models=9)
    assert stored.snakemake("-n", "--config", STUDY).listed == {}
    assert "of your own" not in said(stored.folder, "clean", "small.yaml", "--yes")
    assert len(list(stored.results.glob("weigh/*/*/*/*"))) == 1


@pytest.mark.slow
def test_batches_and_a_sweep_are_kept_and_a_killed_run_is_resumed(tmp_path):
    stored = Project.clone(unpack(tmp_path / "project", "333437e"), "small")
    old = shutil.copytree(stored.results, tmp_path / "old")
    assert len(stored.records()) == 20

    assert stored.run(STUDY, "runs_per_job=3").trained == set()
    assert_holds_what_it_held(stored.results, old, tables=11 + 10, models=12)
    assert stored.snakemake("-n", "--config", STUDY).listed == {}
    page = (stored.results / "report.html").read_text()
    assert f"written by pairflow {VERSION}." in page and "pairflow 0.1.0," in page

    killed = "none/tiny/soft/2"
    assert stored.tabulate(STUDY, "models=tiny", "datasets=soft", "seeds=2").trained == {killed}
    assert stored.records()[killed]["resumed_at_step"] == 3
    (resumed,) = stored.results.glob("train/**/tiny/soft/1/2/*/predictions.parquet")
    assert_same_table(resumed, stored.folder / "out/unbroken.parquet", 5e-6)


@pytest.mark.slow
def test_an_edit_of_the_loop_retrains_the_networks_alone(stored):
    before = stored.table("metrics").query("dataset == 'soft'")
    stored.edit("src/pairflow/models/neural/loop.py", "fused=True", "betas=(0.5, 0.9), fused=True")
    outcome = stored.tabulate(STUDY, "datasets=soft")
    assert outcome.trained == {"none/tiny/soft/1", "none/bilstm/soft/1"}
    rows = "metric == 'brier' and group == 'all' and reference == 'pool'"
    old, new = (
        t.query(rows).groupby("model")["value"].sum() for t in (before, stored.table("metrics"))
    )
    assert ((new - old).abs() > 1e-6).to_dict() == {"bilstm": True, "linear": False, "tiny": True}


def test_runs_from_other_library_versions_are_named_in_a_warning(stored):
    (path,) = stored.results.glob("train/**/tiny/soft/**/run.json")
    record = json.loads(path.read_text())
    record["versions"]["torch"] = "2.6.0"
    path.write_text(json.dumps(record))
    assert (
        "Warning: The runs of tiny used different versions of torch" in stored.tabulate(STUDY).text
    )


@pytest.mark.parametrize("study", SHIPPED_EXAMPLES)
def test_a_shipped_study_has_the_examples_that_it_had(study, tmp_path, request):
    settings = [f"study={study}", "models=linear", "replicates=1"]
    settings += ["beta=0.3"] * (study in ("demo", "pair"))
    if study != "demo":
        settings.append(f"mirror={request.getfixturevalue('mirror')}")
    project = Project.clone(tmp_path, study)
    file = tmp_path / f"config/studies/{study}.yaml"
    # As the release weighed. The population is a mapping on one line, or a block.
    text = file.read_text().replace("population: {", "population: {missing: keep, ")
    file.write_text(text.replace("population:\n", "population:\n  missing: keep\n"))
    project.snakemake("check", "-c2", "--config", *settings)
    digests = sorted(
        f"{'/'.join(path.parts[-5:-2])}/{name} {facts['content']}"
        for path in project.results.glob("examples/*/*/*/*/record.json")
        for name, facts in json.loads(path.read_text())["tables"].items()
        if not re.search("recalibrated|softened", name)  # which the release did not have
    )
    assert hashlib.sha256("\n".join(digests).encode()).hexdigest()[:16] == SHIPPED_EXAMPLES[study]
