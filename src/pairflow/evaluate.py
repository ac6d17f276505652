"""Score one model's runs on one task, subset and β against each reference."""

from functools import cache
from pathlib import Path

import pandas as pd

from pairflow.files import read_json, whole_folder, write_json
from pairflow.labels import class_columns, merge_items
from pairflow.metrics import METRICS
from pairflow.names import table_name


def evaluate(
    output: Path,
    cell: tuple[str, str, float],
    model: str,
    runs: list[tuple[str, int, int | None, Path]],
    simulated: Path,
    weighed: Path,
    population: dict[str, float],
) -> None:
    @cache
    def references(dataset: str, replicate: int) -> dict[str, pd.DataFrame]:
        """`t` and `weight` for each test item."""
        p = pd.read_parquet(simulated / table_name("original", replicate))["p"]
        chances = pd.read_parquet(simulated / table_name("chances", replicate))
        rows = pd.read_parquet(weighed / table_name(dataset, replicate))
        pool = merge_items(rows[rows["split"] == "test"]).set_index("item")
        mixture = sum(chances[name] * share for name, share in sorted(population.items()))
        return {
            "original": pd.DataFrame({"t": p, "weight": 1.0}, pool.index),
            "population": pd.DataFrame({"t": mixture, "weight": 1.0}, pool.index),
            "pool": pd.DataFrame({"t": pool[class_columns(pool)[-1]], "weight": pool["weight"]}),
        }

    scores, records = [], []
    for dataset, replicate, seed, run in runs:
        keys = dict(zip(["task", "subset", "beta"], cell, strict=True))
        keys |= {"dataset": dataset, "model": model, "replicate": replicate, "seed": seed}
        predicted = pd.read_parquet(run / "predictions.parquet").set_index("item").iloc[:, -1]
        for name, reference in references(dataset, replicate).items():
            vectors = predicted[reference.index], reference["t"], reference["weight"]
            for metric in METRICS:
                value = metric(*(vector.to_numpy() for vector in vectors))
                what = {"reference": name, "group": "all", "metric": metric.__name__}
                scores.append(keys | what | {"value": value})
        records.append(read_json(run / "run.json") | keys)
    with whole_folder(output) as folder:
        pd.DataFrame(scores).astype({"seed": "Int64"}).to_parquet(folder / "metrics.parquet")
        write_json(folder / "runs.json", records)
