"""The quality of MiniLM in mixed precision against fp32, seed by seed. Nothing is timed.

It needs a CPU with bf16. Finished runs are not repeated.
"""

import sys

import pandas as pd
from measuring import BENCH, ROOT, publish, snakemake

from pairflow.base.files import read_json
from pairflow.models.neural.devices import cpu_has_bf16
from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.run_jobs import Plan
from pairflow.planning.settings import load_settings

SCORES = [("acb", "population"), ("bias", "population"), ("f1", "pool")]
STUDY = {"study": str(ROOT / "benchmarks/precision.yaml"), "results": str(BENCH), "device": "cpu"}


def scores(precision):
    config = STUDY | {"precision": precision}
    settings = load_settings(config, ROOT / "config")
    snakemake("summarise", config)
    runs = Plan(DataJobs(settings)).select_runs()
    used = {read_json(run.output / "run.json").get("precision", "fp32") for run in runs}
    assert used == {"bf16" if precision == "mixed" else "fp32"}, used
    table = pd.read_csv(settings.results / "tables/metrics.csv")
    return table.set_index(["metric", "reference"]).sort_index().loc[SCORES, ["seed", "value"]]


if __name__ == "__main__":
    if not cpu_has_bf16():
        sys.exit("This CPU has no bf16, so both cases would run in fp32.")
    mixed, fp32 = (scores(name).set_index("seed", append=True) for name in ("mixed", "fp32"))
    table = pd.DataFrame({"fp32": fp32["value"], "mixed": mixed["value"]})
    table["gap"] = table["mixed"] - table["fp32"]
    publish("precision", table.reset_index(), digits=4)
    print(table.groupby(["metric", "reference"]).mean().round(4))
