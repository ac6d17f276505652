"""Tables, figures and a report from the runs that are finished, marked as partial."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import validate_call

from pairflow.errors import InputError
from pairflow.evaluate import evaluate
from pairflow.files import whole_folder
from pairflow.reporting.stage import report
from pairflow.study import About
from pairflow.summarise import summarise


def partial(
    output: Path,
    evaluations: list[dict[str, Any]],
    annotated: list[tuple[str, Path]],
    recorded: list[Path],
    datasets: list[str],
    about: About,
) -> None:
    if not evaluations:
        raise InputError(
            "No run with these settings is finished yet. Give the same --config as the study had."
        )
    with TemporaryDirectory() as name, whole_folder(output) as folder:
        scratch = Path(name)
        evaluated = [scratch / str(number) for number in range(len(evaluations))]
        for path, arguments in zip(evaluated, evaluations, strict=True):
            validate_call(evaluate)(path, **arguments)
        summary = scratch / "summarise" / "partial"
        summarise(summary, evaluated, annotated, recorded, datasets, folder / "tables")
        report(scratch / "report" / "partial", summary, [], about, folder)
        for table in list((folder / "tables").iterdir()):
            table.rename(table.with_suffix(".partial.csv"))
