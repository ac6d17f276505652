"""Time a training step of the published recipe, of the same Trainer tuned, and of pairflow.

    python benchmarks/training.py [EXAMPLES.parquet ENCODER_FOLDER]

With no arguments it has the workflow prepare the tweets and roberta-base.
"""

import math
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
import transformers
from transformers.trainer_pt_utils import get_length_grouped_indices

from pairflow.models.base import Context
from pairflow.models.transformer import Model
from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.settings import load_settings

ROOT = Path(__file__).parents[1]
CELL = {"tasks": "offensive_language", "subsets": "all", "beta": 0.3, "datasets": "adjusted"}
RECIPES = load_settings({"models": "roberta,roberta-fast"}, ROOT / "config").recipes
PUBLISHED = RECIPES["roberta"]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BATCHES = 100 if DEVICE == "cuda" else 3
ROUNDS = 3  # over those batches, for the cases that are quick


def clock():
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def random_batches(lengths):
    order = np.random.default_rng(0).permutation(len(lengths))
    size = PUBLISHED.batch_size
    return order[: len(order) // size * size].reshape(-1, size)


def typical_batches(lengths):
    """Those whose token counts are nearest the mean, so that a few stand for all."""
    batches = random_batches(lengths)
    distance = np.abs(lengths[batches].mean(axis=1) - lengths.mean())
    return list(batches[np.argsort(distance, kind="stable")[:BATCHES]])


def largest_batch(lengths):
    """Of an epoch's random batches, the one that sets the peak of memory. It is not timed."""
    return max(random_batches(lengths), key=lambda batch: lengths[batch].sum())


def grouped_batches(lengths):
    """Batches of the Trainer's length-grouped sampler, at even quantiles of their width."""
    size, generator = PUBLISHED.batch_size, torch.Generator().manual_seed(0)
    order = get_length_grouped_indices(lengths.tolist(), size, generator=generator)
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    batches.sort(key=lambda batch: lengths[batch].max())
    places = (np.arange(BATCHES * ROUNDS) + 0.5) / (BATCHES * ROUNDS) * len(batches)
    return [batches[int(place)] for place in places]


def tokenised(rows, encoder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    encoded = tokenizer(rows["text"].tolist(), truncation=True, max_length=PUBLISHED.max_tokens)
    return tokenizer, encoded["input_ids"], np.array([len(ids) for ids in encoded["input_ids"]])


def steps_of(rows):
    return PUBLISHED.epochs * math.ceil(len(rows) / PUBLISHED.batch_size)


class Stopwatch(transformers.TrainerCallback):
    def __init__(self):
        self.times = []

    def on_step_end(self, *_, **__):
        self.times.append(clock())


def stock_trainer(case, rows, encoder):
    tuned = case == "trainer_tuned"
    tokenizer, tokens, lengths = tokenised(rows, encoder)
    batches = grouped_batches(lengths) if tuned else typical_batches(lengths)
    labels, stopwatch = rows["p_1"].astype(int).tolist(), Stopwatch()
    padding = {} if tuned else {"padding": "max_length", "max_length": PUBLISHED.max_tokens}
    with TemporaryDirectory() as folder:
        transformers.Trainer(
            transformers.AutoModelForSequenceClassification.from_pretrained(encoder),
            transformers.TrainingArguments(
                folder,
                per_device_train_batch_size=PUBLISHED.batch_size,
                learning_rate=PUBLISHED.learning_rate,
                warmup_steps=PUBLISHED.warmup_steps,
                weight_decay=PUBLISHED.weight_decay,
                num_train_epochs=1,
                train_sampling_strategy="sequential",
                dataloader_pin_memory=DEVICE == "cuda",
                save_strategy="no",
                disable_tqdm=True,
            ),
            transformers.DataCollatorWithPadding(tokenizer, **padding),
            [
                {"input_ids": tokens[row], "label": labels[row]}
                for row in np.concatenate([largest_batch(lengths), *batches])
            ],
            callbacks=[stopwatch],
        ).train()
    return np.diff(stopwatch.times).mean(), steps_of(rows)


def pairflow(case, rows, encoder):
    with Model(RECIPES[case], Context(encoder=encoder)).training(rows) as loop:
        lengths = np.array([len(text) for text in loop.tokens])
        batches = typical_batches(lengths)
        loop.take_step(largest_batch(lengths))
        began = clock()
        for batch in batches * ROUNDS:
            loop.take_step(batch)
        return (clock() - began) / (len(batches) * ROUNDS), loop.steps


def limit(_, rows, encoder):
    """Six operations per weight and token, at the speed of a large matrix product."""
    config = transformers.AutoConfig.from_pretrained(encoder)
    width = config.hidden_size
    weights = config.num_hidden_layers * width * (4 * width + 2 * config.intermediate_size)
    tokens = tokenised(rows, encoder)[2].mean() * PUBLISHED.batch_size
    size = 8192 if DEVICE == "cuda" else 3072
    matrix, product = torch.rand(2, size, size, device=DEVICE)
    times = [clock()]
    for _ in range(10):
        torch.mm(matrix, matrix, out=product)
        times.append(clock())
    return 6 * weights * tokens / (2 * size**3 / np.median(np.diff(times))), steps_of(rows)


CASES = {
    "trainer": stock_trainer,
    "roberta": pairflow,
    "trainer_tuned": stock_trainer,
    "roberta-fast": pairflow,
    "limit": limit,
}


def measure(case, examples, encoder):
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    rows = pd.read_parquet(examples).query("split == 'train'")
    seconds, steps = CASES[case](case, rows, encoder)
    if DEVICE == "cuda":
        peak = torch.cuda.max_memory_allocated()
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return case, DEVICE, seconds, steps, None if case == "limit" else round(peak / 1e6)


def prepared():
    config = CELL | {"models": "roberta", "results": ROOT / "results/bench"}
    settings = [f"{key}={value}" for key, value in config.items()]
    snakemake = [sys.executable, "-m", "snakemake", "check", "--cores=2", "--quiet=rules"]
    subprocess.run([*snakemake, "--config", *settings], cwd=ROOT, check=True)
    data = DataJobs(load_settings({k: str(v) for k, v in config.items()}, ROOT / "config"))
    (stages,) = data.cells.values()
    return next(stages.examples.output.glob("*.parquet")), data.encoders["roberta"].output


def main():
    paths = [Path(argument) for argument in sys.argv[1:]] or prepared()
    # A new process per case, so that each has its own peak of memory and its own allocator.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = [pool.submit(measure, case, *paths).result() for case in CASES]
    columns = ["case", "device", "seconds_per_step", "steps_per_run", "peak_mb"]
    table = pd.DataFrame(rows, columns=columns).astype({"peak_mb": "Int64"})
    (ROOT / "results/bench").mkdir(parents=True, exist_ok=True)
    table.to_csv(ROOT / "results/bench/training.csv", index=False)

    table = table.set_index("case")
    step = table["seconds_per_step"]
    table["projected_minutes"] = run = step * table["steps_per_run"] / 60
    table["speed_per_step"] = step["trainer"] / step
    table["speed_per_run"] = run["trainer"] / run
    table["per_run_against_tuned"] = run["trainer_tuned"] / run
    print(table.to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
