"""Score one model's runs on one task, subset and β: against each reference, and for each group."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from pairflow import fairness
from pairflow.crowds import Crowd, load_crowd
from pairflow.files import read_json, whole_folder, write_json
from pairflow.labels import Classes, distributions
from pairflow.metrics import calls, scores
from pairflow.mixing import mixed
from pairflow.names import table_name
from pairflow.options import Grouping
from pairflow.study import Cell

Run = tuple[str, int, int | None, Path]  # dataset, replicate, seed, folder


def evaluate(
    output: Path,
    cell: Cell,
    model: str,
    runs: list[Run],
    weighed: Path,
    groups: tuple[Path, Grouping] | None,
) -> None:
    """`groups` has the output of `ingest`, where real annotators' labels were trained on."""
    record = read_json(weighed / "record.json")
    classes, crowd = Classes(**record["classes"]), load_crowd(groups[0]) if groups else None
    metrics, intervals, records = [], [], []
    by_dataset: dict[str, list[pd.DataFrame]] = {}
    for (dataset, replicate), own in groupby(runs, key=lambda run: run[:2]):
        keys = dict(zip(["task", "subset", "beta"], cell, strict=True))
        keys |= {"dataset": dataset, "model": model, "replicate": replicate}
        file, folders = table_name(dataset, replicate), {seed: run for *_, seed, run in own}
        shares = record["mixes"].get(file)
        tests = {seed: _predicted(run, "predictions", shares) for seed, run in folders.items()}
        references = pd.read_parquet(weighed / "references" / file)
        for seed, predicted in tests.items():
            metrics += [
                keys | {"seed": seed} | row for row in _overall(predicted, references, classes)
            ]
            records.append(read_json(folders[seed] / "run.json") | keys | {"seed": seed})
        by_dataset.setdefault(dataset, []).extend(tests.values())
        if groups and crowd and crowd.groups.shape[1]:
            devs = {
                seed: _predicted(run, "dev_predictions", shares) for seed, run in folders.items()
            }
            rows, table = _by_group(tests, devs, crowd, groups[1])
            metrics += [keys | row for row in rows]
            intervals.append(pd.DataFrame(keys, table.index).join(table))
    with whole_folder(output) as folder:
        table = pd.DataFrame(metrics).astype({"seed": "Int64", "beta": float})
        table.to_parquet(folder / "metrics.parquet")
        if intervals:
            pd.concat(intervals).astype({"beta": float}).to_parquet(folder / "fairness.parquet")
        write_json(folder / "runs.json", records)
        spread = pd.DataFrame(records).astype({"beta": float})
        spread = (
            spread.groupby(["task", "subset", "beta", "dataset", "model"], dropna=False)[
                "training_rows"
            ]
            .mean()
            .reset_index()
        )
        variances = [_variance(by_dataset[name]) for name in spread["dataset"]]
        spread.insert(spread.columns.get_loc("training_rows"), "variance", variances)
        spread.to_parquet(folder / "spread.parquet")


def _predicted(run: Path, name: str, shares: Mapping[str, float] | None) -> pd.DataFrame:
    table = pd.read_parquet(run / f"{name}.parquet")
    return mixed(table, shares) if shares else table.set_index("item")


def _overall(
    predicted: pd.DataFrame, references: pd.DataFrame, classes: Classes
) -> Iterator[dict[str, Any]]:
    q = predicted.loc[references["item"]].to_numpy()
    t, w = distributions(references), references["weight"].to_numpy()
    for name, own in references.groupby("reference", sort=False).indices.items():
        for metric, value in scores(q[own], t[own], w[own], classes).items():
            yield {"reference": name, "group": "all", "metric": metric, "value": value}


def _by_group(
    tests: dict[int | None, pd.DataFrame],
    devs: dict[int | None, pd.DataFrame],
    crowd: Crowd,
    grouping: Grouping,
) -> tuple[list[dict[str, Any]], pd.DataFrame]:
    """Each seed's scores for each group, and their means over the seeds with intervals."""
    crowd.classes.require_order_for(grouping.ties)
    truths = fairness.truths_of(crowd, next(iter(tests.values())).index, grouping)
    dev_labels = fairness.truths_of(crowd, next(iter(devs.values())).index, grouping)[0].labels
    by_seed = {}
    for seed, test in tests.items():
        q, names = test.to_numpy(), crowd.classes.names
        by_seed[seed] = fairness.estimates(truths, calls(q), q, names)
        if crowd.classes.binary and dev_labels.any():
            rate = dev_labels[:, 1].sum() / dev_labels.sum()
            called = fairness.matched_calls(q, devs[seed].to_numpy(), rate)
            matched = fairness.estimates(truths, called, None, names).drop(
                "base_rate", level="metric"
            )
            matched = matched.rename(lambda name: f"matched_{name}", level="metric")
            by_seed[seed] = pd.concat([by_seed[seed], matched])
    rows = [
        {"seed": seed, "reference": grouping.truth, "group": f"{variable}={level}"}
        | {"metric": metric, "value": value}
        for seed, own in by_seed.items()
        for (variable, level, metric), value in own[0].items()
        if variable
    ]
    means = pd.concat(by_seed.values()).groupby(fairness.KEYS, sort=False).mean()
    return rows, fairness.with_intervals(means, truths)


def _variance(runs: list[pd.DataFrame]) -> float:
    """Of an item's predicted probability between runs, averaged over the items."""
    by_item = pd.concat(runs).groupby("item").var().dropna()
    return float(by_item.sum(axis=1).mean() / 2)
