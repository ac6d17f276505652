"""HS-Brexit runs on its own three files' split, from `init` with no editing."""

import json

import pandas as pd
import pytest
from support.aligning import command
from support.project import ROOT, Project

from pairflow.data.tables import load_table

POPULATION = ["--population", ROOT / "config/studies/hs-brexit-population.csv"]


@pytest.mark.parametrize(("flags", "datasets"), [([], 1), (POPULATION, 4)], ids=["alone", "aimed"])
def test_no_test_item_reaches_training(flags, datasets, mirror, tmp_path, monkeypatch):
    files = {name: mirror / f"hs_brexit/HS-Brexit_{name}.json" for name in ("dev", "test", "train")}
    texts = {
        name: {
            f"{name}-{key}": item["text"].replace("\r\n", "\n").strip()
            for key, item in json.loads(path.read_text()).items()
        }
        for name, path in files.items()
    }
    project = Project.clone(tmp_path, "study")
    monkeypatch.chdir(tmp_path)
    assert command("init", *files.values(), *flags) == 0
    assert "ignores" not in project.run("study=study.yaml").text

    (record,) = project.results.glob("examples/**/record.json")
    tables = [load_table(record.parent / name) for name in json.loads(record.read_text())["tables"]]
    assert len(tables) == datasets
    for table in tables:
        for name, expected in texts.items():
            rows = table[table["split"] == name]
            assert dict(zip(rows["item"], rows["text"], strict=True)) == expected
        labelled = table.dropna(subset="p_1")
        assert set(labelled["text"]).isdisjoint(texts["test"].values())

    runs = [pd.read_parquet(path) for path in project.results.glob("train/**/predictions.parquet")]
    assert len(runs) == min(datasets, 3)  # recalibration shares a run
    for run in runs:
        assert sorted(run["item"]) == sorted(texts["test"])
    assert "own split" in (project.results / "report.html").read_text()
