"""Time `pairflow status` beside `snakemake -n` on the paper's 480 runs, at three points of a study.

`unstarted` is the paper's study in an empty folder. For `trained` and `changed`, the data is real
and the model is `bilstm`, of which one run is trained and copied into the other 479 folders:
neither command reads predictions. `changed` then sets another `precision`, so every run has a
reason to run again.
"""

import shutil
from functools import partial
from tempfile import TemporaryDirectory

import pandas as pd
from measuring import (
    BENCH,
    ROOT,
    in_turns,
    measure_command,
    measure_python,
    publish,
    snakemake,
    summary_of_turns,
)

from pairflow.base.files import read_json, write_json
from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.run_jobs import Plan
from pairflow.planning.settings import load_settings

TRAINED = {"results": str(BENCH / "status"), "models": "bilstm"}
POINTS = {"unstarted": {}, "trained": TRAINED, "changed": TRAINED | {"precision": "mixed"}}
ROUNDS = 5


def fill_in_runs():
    config = TRAINED | {"study": "pair"}
    snakemake("check", config)
    first, *others = Plan(DataJobs(load_settings(config, ROOT / "config"))).select_runs()
    snakemake(first.output, config)
    record = read_json(first.output / "run.json")
    for run in others:
        shutil.copytree(first.output, run.output, dirs_exist_ok=True)
        facts = {"seed": run.arguments["seed"], "examples": run.arguments["content"]}
        write_json(run.output / "run.json", record | facts)


def compare(config):
    settings = [f"{key}={value}" for key, value in config.items()]
    dry_run = ["-m", "snakemake", "-s", ROOT / "Snakefile", "-n", "--config", "study=pair"]
    status = ["status", "pair", *["--config"] * bool(settings)]
    with TemporaryDirectory() as folder:
        cases = {
            "dry_run": partial(measure_python, [*dry_run, *settings], folder),
            "status": partial(measure_command, [*status, *settings], folder),
        }
        return summary_of_turns(in_turns(cases, ROUNDS), baseline="dry_run")


if __name__ == "__main__":
    fill_in_runs()
    tables = {point: compare(config) for point, config in POINTS.items()}
    publish("status", pd.concat(tables, names=["point"]).reset_index("point"))
