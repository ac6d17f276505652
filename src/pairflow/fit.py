"""Several runs of a cheap model in one job."""

from pathlib import Path
from typing import Any

from pairflow.train import train


def fit(output: Path, runs: list[dict[str, Any]]) -> None:
    """Do the runs that are missing. `output` only marks that all are done."""
    for run in runs:
        if not Path(run["output"]).exists():
            train(**run)
    output.mkdir(parents=True, exist_ok=True)
