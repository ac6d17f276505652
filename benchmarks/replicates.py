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

from pairflow.data.tables import load_table
from pairflow.models import linear
from pairflow.models.base import Context
from pairflow.settings.recipes import LinearRecipe

CORES, REPLICATES = 2, 20
STUDY = f"run pair --cores {CORES} --quiet all --config models=linear replicates={REPLICATES}"


def seconds_of_fits(folder):
    """Fitting and predicting, with texts' features shared as the workflow shares them."""
    seconds = 0
    for path in sorted(folder.glob("*.parquet"), key=lambda path: path.stem.split("-")[::-1]):
        table = load_table(path)
        train, test = (table[table["split"] == name] for name in ("train", "test"))
        began, model = time.perf_counter(), linear.Model(LinearRecipe(), Context())
        model.fit(train, dev=None)
        model.predict(test["text"].tolist())
        seconds += time.perf_counter() - began
    return seconds


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, ProcessPoolExecutor(CORES) as cores:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        folder.mkdir(parents=True, exist_ok=True)
        whole, _ = measure_command(STUDY.split(), folder)
        fits = sum(cores.map(seconds_of_fits, folder.glob("results/pair/examples/*/*/*/*"))) / CORES
    table = pd.DataFrame({"case": ["study", "fits"], "seconds": [whole, fits]})
    publish("replicates", table.assign(study_over_this=whole / table["seconds"]))
