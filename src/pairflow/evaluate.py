"""Score one model's runs on one task, subset and β against each reference."""

from pathlib import Path

import pandas as pd

from pairflow.files import read_json, whole_folder, write_json
from pairflow.metrics import METRICS
from pairflow.names import table_name
from pairflow.study import Cell


def evaluate(
    output: Path,
    cell: Cell,
    model: str,
    runs: list[tuple[str, int, int | None, Path]],
    weighed: Path,
) -> None:
    scores, records = [], []
    for dataset, replicate, seed, run in runs:
        keys = dict(zip(["task", "subset", "beta"], cell, strict=True))
        keys |= {"dataset": dataset, "model": model, "replicate": replicate, "seed": seed}
        predicted = pd.read_parquet(run / "predictions.parquet").set_index("item").iloc[:, -1]
        references = pd.read_parquet(weighed / "references" / table_name(dataset, replicate))
        for name, reference in references.reset_index().groupby("reference", sort=False):
            vectors = predicted[reference["item"]], reference["t"], reference["weight"]
            for metric in METRICS:
                value = metric(*(vector.to_numpy() for vector in vectors))
                what = {"reference": name, "group": "all", "metric": metric.__name__}
                scores.append(keys | what | {"value": value})
        records.append(read_json(run / "run.json") | keys)
    with whole_folder(output) as folder:
        metrics = pd.DataFrame(scores).astype({"seed": "Int64", "beta": float})
        metrics.to_parquet(folder / "metrics.parquet")
        write_json(folder / "runs.json", records)
