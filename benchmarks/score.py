"""Time `pairflow score` on five models, with its intervals and its page.

The file is synthetic, of the size of Measuring Hate Speech, and ten times that. The baseline is a
plain pandas script that gives the weighted scores, with no interval and no page.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from audit import POPULATION
from measuring import in_turns, measure_command, measure_python, publish, summary_of_turns
from mhs_lookalike import lookalike
from scipy.special import expit

FLAGS = (
    "score rows.parquet --label hatespeech --positive 2 --out out --by age,gender,race,ideology "
    "--population people.csv --unmatched keep --predictions scores.csv --score a,b,c,d,e"
)
PLAIN = """
import numpy as np, pandas as pd
rows = pd.read_parquet("rows.parquet").merge(pd.read_csv("scores.csv"))
y, w = rows["hatespeech"] == 2, pd.Series(1.0, rows.index)
for _ in range(10):
    for name, targets in pd.read_csv("people.csv").groupby("variable"):
        levels = rows[f"annotator_{name}"]
        shares = w.groupby(levels).sum() / w.sum()
        w *= levels.map(targets.set_index("level")["share"] / shares).fillna(1)
for model in "abcde":
    print([np.average((rows[model] - y) ** power, weights=w) for power in (1, 2)])
"""


def write_inputs(folder, scale):
    folder.mkdir()
    rows, rng = lookalike(scale), np.random.default_rng(0)
    rows.to_parquet(folder / "rows.parquet")
    (folder / "people.csv").write_text(POPULATION)
    means = rows.groupby("comment_id")["hatespeech"].mean()
    scores = {name: expit(means - 1 + rng.normal(size=len(means))) for name in "abcde"}
    pd.DataFrame(scores).to_csv(folder / "scores.csv")


if __name__ == "__main__":
    cases = {}
    # In another process, since a child's peak memory would include what this one holds.
    with TemporaryDirectory() as name, ProcessPoolExecutor(1) as other:
        for scale in (1, 10):
            other.submit(write_inputs, folder := Path(name, str(scale)), scale).result()
            cases[f"score, {scale}×"] = partial(measure_command, FLAGS.split(), folder)
            cases[f"plain sums, {scale}×"] = partial(measure_python, ["-c", PLAIN], folder)
        publish("score", summary_of_turns(in_turns(cases, rounds=3), "score, 1×"))
