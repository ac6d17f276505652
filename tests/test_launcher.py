"""`pairflow run`, and the wheel that carries the workflow."""

import os
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from support.project import ROOT

from pairflow.launcher import HOME, snakemake_arguments

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "--cores=all --config study=demo"),
        ("-c2 --config seeds=1 -n", "-c2 --config study=demo seeds=1 -n"),
        ("--profile=slurm", f"--profile {HOME}/profiles/slurm --config study=demo"),
        ("--profile mine", "--profile mine --config study=demo"),
    ],
)
def test_the_flags_reach_snakemake(flags, expected):
    assert " ".join(snakemake_arguments("demo", flags.split())[2:]) == expected


def test_help_imports_nothing_heavy():
    code = (
        "import atexit, sys; from pairflow.cli import main\n"
        "atexit.register(lambda: print(sorted({'pydantic', 'numpy'} & set(sys.modules))))\n"
        "main(['--help'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("\n[]\n")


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
    assert str(site / "pairflow/home/workflow/scripts/fit.py") in outcome.stderr
    page = (tmp_path / "results/demo/report.html").read_text()
    assert "Synthetic data" in page
    assert "95% interval" in page
    scores = pd.read_csv("results/demo/tables/comparison.csv").set_index("dataset")
    assert scores["bias"]["adjusted"] == pytest.approx(0, abs=0.03)
    assert scores["bias"]["non_representative_1"] < -0.06
    assert scores["training_rows"]["adjusted"] / scores["training_rows"][
        "non_representative_1"
    ] == pytest.approx(12 / 9)
    assert pairflow("run", "demo", "--report", "all.html", *settings).returncode == 0
    assert "bias_rude_all.png" in (tmp_path / "all.html").read_text()
