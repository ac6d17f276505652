"""Gather every run's scores into the study's tables."""

from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pairflow.errors import InputError
from pairflow.files import read_json, replacing_folder, whole_files, write_json
from pairflow.samples import original_shares
from pairflow.sheets import as_csv

RUN_KEYS = ["task", "subset", "beta", "dataset", "model"]
SUMMARY_KEYS = [*RUN_KEYS, "reference", "group", "metric"]
TABLES = ["label_rates", "metrics", "summary", "differences", "comparison", "fairness"]


def summarise(
    output: Path,
    evaluated: list[Path],
    annotated: list[tuple[str, Path]],
    recorded: list[Path],
    datasets: list[str],
    tables: Path,
) -> None:
    """Write CSV for people into `tables`, and all that the report needs into `output`."""
    runs = [run for folder in evaluated for run in read_json(folder / "runs.json")]
    _require_one_revision(runs)
    records = [read_json(folder / "record.json") for folder in recorded]

    def gathered(name: str) -> list[Any]:
        return [row for record in records for row in record.get(name, [])]

    def stacked(name: str) -> list[pd.DataFrame]:
        paths = (folder / f"{name}.parquet" for folder in evaluated)
        return [pd.read_parquet(path) for path in paths if path.exists()]

    metrics = pd.concat(stacked("metrics"), ignore_index=True)
    published = {
        "label_rates": pd.DataFrame(gathered("rates")).astype({"beta": float}),
        "metrics": metrics,
        "summary": (scores := summary(metrics)),
        "differences": differences(metrics, datasets),
        "comparison": comparison(scores, pd.concat(stacked("spread"))),
    }
    if fairness := stacked("fairness"):
        published["fairness"] = pd.concat(fairness, ignore_index=True)
    original = pd.concat(
        original_shares(folder, replicate).to_frame().assign(task=task)
        for task, folder in annotated
        for replicate in published["label_rates"]["replicate"].unique()
    )
    warnings = gathered("warnings") + [
        f"{run['model']} on subset {run['subset']!r}: {text}"
        for run in runs
        for text in run["warnings"]
    ]
    with replacing_folder(output) as folder:
        for name, table in published.items():
            table.to_parquet(folder / f"{name}.parquet")
        files = {f"{name}.csv": as_csv(table) for name, table in published.items()}
        whole_files(tables, files, replacing=[f"{name}.csv" for name in TABLES])
        original[["task", "p"]].dropna().to_parquet(folder / "original.parquet", index=False)
        write_json(folder / "weights.json", gathered("weights"))
        write_json(folder / "runs.json", runs)
        write_json(folder / "warnings.json", list(dict.fromkeys(warnings)))
        write_json(folder / "checksums.json", sorted(set(map(tuple, gathered("checksums")))))


def _by_replicate(metrics: pd.DataFrame) -> pd.Series:
    """Seeds share their data, so a replicate's seeds are one observation."""
    return metrics.groupby([*SUMMARY_KEYS, "replicate"], sort=False, dropna=False)["value"].mean()


def summary(metrics: pd.DataFrame) -> pd.DataFrame:
    """`sd` is over all runs; `mcse` over replicates alone."""
    values = metrics.groupby(SUMMARY_KEYS, sort=False, dropna=False)["value"]
    replicates = _by_replicate(metrics).groupby(SUMMARY_KEYS, sort=False, dropna=False)
    table = values.agg(runs="count", mean="mean", sd="std")
    return table.assign(mcse=replicates.std() / np.sqrt(replicates.count())).reset_index()


def differences(metrics: pd.DataFrame, datasets: list[str]) -> pd.DataFrame:
    """Each dataset less each earlier one, paired by replicate, with a 95% interval."""
    keys = [key for key in SUMMARY_KEYS if key != "dataset"]
    means = _by_replicate(metrics).reset_index()
    means["score"] = means.groupby(keys, sort=False, dropna=False).ngroup()
    scores = means.drop_duplicates("score").set_index("score")[keys]
    wide = means.pivot(index="score", columns=["dataset", "replicate"], values="value")
    tables = []
    for baseline, dataset in combinations([name for name in datasets if name in wide], 2):
        gaps = wide[dataset] - wide[baseline]
        count, mean = gaps.count(axis=1), gaps.mean(axis=1)
        mcse = gaps.std(axis=1) / np.sqrt(count)
        reach = stdtrit(count - 1.0, 0.975) * mcse
        table = scores.assign(dataset=dataset, baseline=baseline, replicates=count, mean=mean)
        tables.append(table.assign(mcse=mcse, low=mean - reach, high=mean + reach))
    columns = [*SUMMARY_KEYS, "baseline", "replicates", "mean", "mcse", "low", "high"]
    columns.insert(columns.index("dataset") + 1, columns.pop(columns.index("baseline")))
    if not tables:
        return pd.DataFrame(columns=columns)
    return pd.concat(tables).sort_index(kind="stable")[columns].reset_index(drop=True)


def comparison(scores: pd.DataFrame, spread: pd.DataFrame) -> pd.DataFrame:
    """Bias, variance, item-level error and cost, against the population if there is one.

    With more than two classes, `bias` is the distance between the mean distributions.
    """
    reference = "population" if "population" in set(scores["reference"]) else "pool"
    scores = scores[(scores["reference"] == reference) & (scores["group"] == "all")]
    table = scores.drop_duplicates(RUN_KEYS)[[*RUN_KEYS, "reference", "runs"]]
    for name, metrics in [("bias", ["bias", "mcb"]), ("item_error", ["acb", "total_variation"])]:
        own = pd.concat(scores[scores["metric"] == metric] for metric in metrics)
        own = own.drop_duplicates(RUN_KEYS)[[*RUN_KEYS, "mean", "mcse"]]
        table = table.merge(own.rename(columns={"mean": name, "mcse": f"{name}_mcse"}), on=RUN_KEYS)
    return table.merge(spread, on=RUN_KEYS)


def _require_one_revision(runs: list[dict[str, str]]) -> None:
    revisions: dict[str, str] = {}
    for run in runs:
        if revisions.setdefault(run["model"], run["revision"]) != run["revision"]:
            raise InputError(
                f"The runs of {run['model']} come from two revisions of its encoder, "
                f"{revisions[run['model']]} and {run['revision']}. Pin one as its `revision`."
            )
