"""Time `pairflow audit` on a synthetic file the size of Measuring Hate Speech, and ten times that.

It has four characteristics, one of 64 levels, a population, a recruiting plan and predictions.
"""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measuring import measure_command, publish
from mhs_lookalike import ROWS, lookalike

FLAGS = (
    "audit rows.parquet --label hatespeech --positive 2 --negative 0 --out out "
    "--by age,gender,race,ideology --population people.csv --unmatched keep --recruit 500 "
    "--predictions scores.csv"
)
POPULATION = """variable,level,share
gender,female,0.51
gender,male,0.49
ideology,liberal,0.15
ideology,slightly_liberal,0.15
ideology,neutral,0.3
ideology,slightly_conservative,0.2
ideology,conservative,0.2
"""


def write_inputs(folder, scale):
    rows = lookalike(scale)
    rows.to_parquet(folder / "rows.parquet")
    (folder / "people.csv").write_text(POPULATION)
    items = rows[["comment_id"]].drop_duplicates()
    items.assign(score=np.random.default_rng(0).random(len(items))).to_csv(
        folder / "scores.csv", index=False
    )


if __name__ == "__main__":
    results = []
    # In another process, since a child's peak memory would include what this one holds.
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1) as other:
        for scale in (1, 10):
            other.submit(write_inputs, Path(folder), scale).result()
            results.append((scale * ROWS, *measure_command(FLAGS.split(), folder)))
    small, large = publish("audit", pd.DataFrame(results, columns=["rows", "seconds", "peak_mb"]))
    print(f"Ten times the rows take {large.seconds / small.seconds:.1f} times the time.")
