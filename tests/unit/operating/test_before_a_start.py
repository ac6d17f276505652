"""`status` and `clean` on an empty folder, and on what release 0.1.0 stored."""

import os
import subprocess
import sys

import pytest
from support.looking import by_run, said, snapshot, status_of
from support.project import ROOT
from support.released import unpack

from pairflow.operating.changes import differences
from pairflow.planning.overrides import settings_of
from pairflow.planning.step_times import store


@pytest.fixture
def released(tmp_path):
    return unpack(tmp_path)


def test_the_papers_study_is_priced_with_no_heavy_import_and_nothing_written(tmp_path):
    code = (
        f"import sys; sys.path.insert(0, {str(ROOT / 'src')!r}); from pairflow.cli import main\n"
        "assert main(['status', 'pair']) == main(['clean', 'pair', '--yes']) == 0\n"
        "assert not {'numpy', 'pandas', 'torch', 'snakemake'} & sys.modules.keys()"
    )
    text = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert "GPU jobs: 480, which ask Slurm for" in text
    assert snapshot(tmp_path) == {}


def test_a_reader_that_stops_early_meets_no_traceback(tmp_path):
    command = f"{sys.executable} -c 'from pairflow.cli import main; main()' status pair --json"
    environment = os.environ | {"PYTHONPATH": str(ROOT / "src")}
    ended = subprocess.run(
        f"{command} | head -1", shell=True, cwd=tmp_path, env=environment, capture_output=True
    )
    assert (ended.stdout, ended.stderr) == (b"{\n", b"")


def test_the_cost_follows_the_settings(tmp_path):
    def cost(*settings):
        return status_of(tmp_path, "tasks=hate_speech", "beta=0.3", *settings, study="pair")[
            "to_do"
        ]

    assert cost("slurm={max_minutes: 3}")["gpu_hours"] == 40 * 3 / 60
    assert cost("runs_per_job=10")["gpu_jobs"] == 4
    assert [cost("device=cpu")[f"{kind}_jobs"] for kind in ("gpu", "cpu")] == [0, 40]
    # RoBERTa's weights are 499 MB.
    kept = cost("keep_models=roberta")["disk_bytes"] - cost()["disk_bytes"]
    assert kept == pytest.approx(40 * 499e6, rel=0.01)


def test_the_time_follows_the_step_that_doctor_measured(tmp_path):
    def time_left(seconds):
        step = {"seconds": seconds, "device": "gpu", "mean_characters": 90}
        store(settings_of("pair", [f"results={tmp_path / 'results'}"]), {"roberta": step})
        return status_of(tmp_path, "seeds=1", "beta=0.3", study="pair")["time_left"]

    assert time_left(0.2)["seconds"] == pytest.approx(2 * time_left(0.1)["seconds"], abs=1)
    assert "doctor measured for roberta" in time_left(0.1)["basis"]


def test_the_releases_runs_are_only_in_doubt_and_none_is_cleaned(released):
    before = snapshot(released / "results/small/train")
    status = status_of(released)
    assert list(by_run(status, "again").values()) == ["maybe"] * 9
    assert "as after an upgrade" in status["runs"][0]["why"][0]
    (released / "small.yaml").write_text(
        (released / "small.yaml").read_text().replace("epochs: 2", "epochs: 3")
    )
    assert "no start is on record" in said(released, "clean", "small.yaml", "--yes")
    assert snapshot(released / "results/small/train") == before


def test_changes_since_the_release_stored_its_runs_are_named(released):
    study = released / "small.yaml"
    study.write_text(study.read_text().replace("learning_rate: 0.01", "learning_rate: 5.0e-5"))
    with (released / "annotations.csv").open("a") as file:
        file.write("\n")
    found = by_run(status_of(released), "again", "why")
    assert found["tiny/soft/1"] == ("yes", ["learning_rate: 0.01 → 5e-5"])
    assert found["bilstm/soft/1"][0] == "maybe"


def test_differences_read_as_a_study_file_does():
    old = {"rate": 3e-5, "same": 1, "split": {"dev": [1, 2]}, "gone": 1, "soft": True}
    new = {"rate": 5e-5, "same": 1.0, "split": {"dev": [1, 3]}, "soft": None, "more": {}}
    assert list(differences(old, new)) == [
        "rate: 3e-5 → 5e-5",
        "split.dev: [1, 2] → [1, 3]",
        "gone removed",
        "soft: true → null",
        "more added",
    ]
