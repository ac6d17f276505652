"""The PAIR study with `linear` and 20 replicates, against its model fits alone on the same cores.

`python benchmarks/replicates.py FOLDER` leaves the study's results in that folder.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from measuring import measure_command, publish

from pairflow.models.base import Context
from pairflow.models.linear import Model
from pairflow.models.recipes import LinearRecipe

CORES = 2
STUDY = f"run pair --cores {CORES} --quiet all --config models=linear replicates=20"


def seconds_of_fits(folder):
    """Fitting and predicting, in the workflow's order. Reading the examples is not counted."""
    seconds = 0
    for path in sorted(folder.glob("*.parquet"), key=lambda path: path.stem.split("-")[::-1]):
        table = pd.read_parquet(path)
        train, test = (table[table["split"] == name] for name in ("train", "test"))
        began, model = time.perf_counter(), Model(LinearRecipe(), Context())
        model.fit(train, dev=None)
        model.predict(test["text"].tolist())
        seconds += time.perf_counter() - began
    return seconds


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, ProcessPoolExecutor(CORES) as cores:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        whole, _ = measure_command(STUDY.split(), folder)
        cells = folder.glob("results/pair/examples/*/*/*/*")
        fits = sum(cores.map(seconds_of_fits, cells)) / CORES
    publish("replicates", pd.DataFrame({"case": ["study", "fits"], "seconds": [whole, fits]}))
    print(f"The study takes {whole / fits:.2f} times as long as its fits.")
