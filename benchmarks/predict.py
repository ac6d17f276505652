"""Time `pairflow predict` beside `transformers.pipeline`, with one MiniLM on the 3,000 tweets.

Each case is a whole process, from start-up to the written file.
"""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import transformers
from measuring import (
    BENCH,
    in_turns,
    measure_command,
    measure_python,
    publish,
    snakemake,
    summary_of_turns,
)

STUDY = {"tasks": "offensive_language", "subsets": "difficult", "beta": 0.3, "datasets": "adjusted"}
STUDY |= {"models": "minilm", "keep_models": "minilm", "seeds": 10, "results": BENCH}
BATCH_SIZES, TEXTS_TO_TUNE_ON, ROUNDS = [4, 8, 16, 32, 64], 256, 3
PIPELINE = """
import sys, pandas, transformers
model, order, batch_size = sys.argv[1:]
rows = pandas.read_csv("tweets.csv", keep_default_na=False)
if order == "sorted":
    rows = rows.sort_values("text", key=lambda texts: texts.str.len())
classify = transformers.pipeline("text-classification", model)
found = classify(rows["text"].tolist(), batch_size=int(batch_size), truncation=True)
rows["score"] = [one["score"] if one["label"] == "1" else 1 - one["score"] for one in found]
rows.sort_index().to_csv(f"{order}.csv", index=False)
"""


def best_batch_size(model, texts):
    classify = transformers.pipeline("text-classification", str(model))

    def seconds(batch_size):
        began = time.perf_counter()
        classify(texts, batch_size=batch_size, truncation=True)
        return [time.perf_counter() - began]

    turns = in_turns({size: partial(seconds, size) for size in BATCH_SIZES}, 2, ["seconds"])
    return turns.groupby("case")["seconds"].min().idxmin()


if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    snakemake("keep", STUDY)
    (model,) = BENCH.glob("pair/models/*/minilm/*")
    tweets = pd.read_parquet(next(BENCH.glob("pair/ingest/*/*/items.parquet")))[["item", "text"]]
    by_length = sorted(tweets["text"], key=len)
    middle = (len(by_length) - TEXTS_TO_TUNE_ON) // 2
    samples = {
        "unsorted": tweets["text"].tolist()[:TEXTS_TO_TUNE_ON],
        "sorted": by_length[middle : middle + TEXTS_TO_TUNE_ON],
    }
    with TemporaryDirectory() as name:
        folder, cases = Path(name), {}
        tweets.to_csv(folder / "tweets.csv", index=False)
        for order, texts in samples.items():
            size = best_batch_size(model, texts)
            arguments = ["-c", PIPELINE, model, order, str(size)]
            cases[f"pipeline_{order}_by_{size}"] = partial(measure_python, arguments, folder)
        command = ["predict", model, "tweets.csv", "--out", "ours.csv"]
        cases["predict"] = partial(measure_command, command, folder)
        # A child's peak of memory would include what this process holds, so it is left out.
        turns = in_turns(cases, ROUNDS).drop(columns="peak_mb")
        for order in samples:
            ours, theirs = (
                pd.read_csv(folder / f"{file}.csv")["score"] for file in ("ours", order)
            )
            np.testing.assert_allclose(ours, theirs, atol=1e-4)
    publish("predict", summary_of_turns(turns, baseline=next(iter(cases))))
