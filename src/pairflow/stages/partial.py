"""Tables, figures and a report from the runs that are finished, marked as partial."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import validate_call

from pairflow.base.errors import InputError
from pairflow.base.files import read_json, whole_folder
from pairflow.scoring.summary import TABLES
from pairflow.settings.study import About
from pairflow.stages.evaluate import evaluate
from pairflow.stages.report import report
from pairflow.stages.summarise import summarise
from pairflow.store.publishing import PUBLIC


def partial(
    output: Path,
    evaluations: list[dict[str, Any]],
    prepared: dict[str, list[Path]],
    tasks: list[str],
    datasets: list[str],
    copied: list[str],
    about: About,
) -> None:
    if not evaluations:
        raise InputError(
            "No run with these settings is finished yet. Give the same --config as the study had."
        )
    with TemporaryDirectory() as name, whole_folder(output) as written:
        scratch = Path(name)
        evaluated = [scratch / str(number) for number in range(len(evaluations))]
        for path, arguments in zip(evaluated, evaluations, strict=True):
            validate_call(evaluate)(path, **arguments)
        summary = scratch / "summary"
        runs = [run for path in evaluated for run in read_json(path / "runs.json")]
        optional = {
            "fairness": any((path / "fairness.parquet").exists() for path in evaluated),
            "shifts": any(run["shift"] for run in runs),
            "sweep": any(arguments["is_swept"] for arguments in evaluations),
        }
        names = [name for name in TABLES if optional.get(name, True)]
        summarise(
            summary,
            names,
            evaluated,
            **prepared,
            tasks=tasks,
            datasets=datasets,
            copied=copied,
            sweeps=about.sweeps,
        )
        report(scratch / "report", summary, [], about, 1)
        folder = shutil.copytree(scratch / "report" / PUBLIC, written / PUBLIC / "partial")
        (folder / "tables").mkdir()
        for table in (summary / PUBLIC / "tables").iterdir():
            shutil.copyfile(table, folder / "tables" / f"{table.stem}.partial.csv")
