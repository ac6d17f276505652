"""The wheel, which carries the workflow."""

import os
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from support.project import ROOT

from pairflow.base.version import version

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def test_the_demo_runs_from_a_wheel_and_is_called_synthetic(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site := tmp_path / "site")
    assert (site / "pairflow/py.typed").exists()

    def pairflow(*arguments):
        program = [sys.executable, "-c", "from pairflow.cli import main; main()", *arguments]
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.run(program, env=environment, capture_output=True, text=True)

    settings = ["--config", "tasks=rude", "subsets=all", "beta=0.3", "replicates=2"]
    outcome = pairflow("run", "demo", "--printshellcmds", *settings)
    assert outcome.returncode == 0, outcome.stderr[-3000:]
    assert str(site / "pairflow/home/workflow/scripts/stage.py fit") in outcome.stderr
    page = (tmp_path / "results/demo/report.html").read_text()
    assert "Synthetic data" in page
    assert f"written by pairflow {version()}." in page  # with the commit that was built
    assert f"pairflow {version()}, numpy" in page  # among the runs' packages
    assert "95% interval" in page
    scores = pd.read_csv("results/demo/tables/comparison.csv").set_index("dataset")
    assert scores["bias"]["adjusted"] == pytest.approx(0, abs=0.03)
    assert scores["bias"]["non_representative_1"] < -0.06
    assert scores["training_rows"]["adjusted"] / scores["training_rows"][
        "non_representative_1"
    ] == pytest.approx(12 / 9)
    assert pairflow("run", "demo", "--report", "all.html", *settings).returncode == 0
    assert "bias_rude_all.png" in (tmp_path / "all.html").read_text()
