"""Gather every run's scores into the study's tables."""

from pathlib import Path

import numpy as np
import pandas as pd

from pairflow.errors import InputError
from pairflow.files import read_json, replacing_folder, whole_file, write_json
from pairflow.weigh import original_shares

SUMMARY_KEYS = ["task", "subset", "beta", "dataset", "model", "reference", "group", "metric"]


def summarise(
    output: Path,
    evaluated: list[Path],
    annotated: list[tuple[str, Path]],
    recorded: list[Path],
    tables: Path,
) -> None:
    """Write CSV for people into `tables`, and all that the report needs into `output`."""
    runs = [run for folder in evaluated for run in read_json(folder / "runs.json")]
    _require_one_revision(runs)
    records = [read_json(folder / "record.json") for folder in recorded]
    metrics = pd.concat(pd.read_parquet(folder / "metrics.parquet") for folder in evaluated)
    rates = [row for record in records for row in record.get("rates", [])]
    published = {
        "label_rates": pd.DataFrame(rates).astype({"beta": float}),
        "metrics": metrics.reset_index(drop=True),
        "summary": summary(metrics),
    }
    original = pd.concat(
        original_shares(folder, replicate).to_frame().assign(task=task)
        for task, folder in annotated
        for replicate in published["label_rates"]["replicate"].unique()
    )
    warnings = [warning for record in records for warning in record["warnings"]]
    warnings += [
        f"{run['model']} on subset {run['subset']!r}: {text}"
        for run in runs
        for text in run["warnings"]
    ]
    with replacing_folder(output) as folder:
        for name, table in published.items():
            table.to_parquet(folder / f"{name}.parquet")
            with whole_file(tables / f"{name}.csv") as scratch:
                for_people(table).to_csv(scratch, index=False, lineterminator="\n")
        original[["task", "p"]].to_parquet(folder / "original.parquet", index=False)
        write_json(
            folder / "weights.json",
            [row for record in records for row in record.get("weights", [])],
        )
        write_json(folder / "runs.json", runs)
        write_json(folder / "warnings.json", list(dict.fromkeys(warnings)))


def summary(metrics: pd.DataFrame) -> pd.DataFrame:
    """`sd` is over all runs; `mcse` over replicates alone, since seeds share their data."""
    values = metrics.groupby(SUMMARY_KEYS, sort=False, dropna=False)["value"]
    means = metrics.groupby([*SUMMARY_KEYS, "replicate"], sort=False, dropna=False)["value"].mean()
    replicates = means.groupby(SUMMARY_KEYS, sort=False, dropna=False)
    table = values.agg(runs="count", mean="mean", sd="std")
    return table.assign(mcse=replicates.std() / np.sqrt(replicates.count())).reset_index()


def for_people(table: pd.DataFrame) -> pd.DataFrame:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    names = table.select_dtypes(exclude="number")
    return table.assign(
        **{key: names[key].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True) for key in names}
    )


def _require_one_revision(runs: list[dict[str, str]]) -> None:
    revisions: dict[str, str] = {}
    for run in runs:
        if revisions.setdefault(run["model"], run["revision"]) != run["revision"]:
            raise InputError(
                f"The runs of {run['model']} come from two revisions of its encoder, "
                f"{revisions[run['model']]} and {run['revision']}. Pin one as its `revision`."
            )
