"""Several runs of a cheap model in one job."""

from pathlib import Path
from typing import Any

from pairflow.stages.train import train


def fit(output: Path, examples: Path, runs: dict[str, dict[str, Any]]) -> None:
    """Train the missing `runs` into folders beside `output`, then create it as a done marker."""
    for place, arguments in runs.items():
        if not (folder := output.parent / place).exists():
            train(folder, examples, None, **arguments)
    output.mkdir(parents=True, exist_ok=True)
