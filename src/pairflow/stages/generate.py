"""Write the synthetic corpus."""

from pathlib import Path

from pairflow.base.files import whole_folder
from pairflow.sources.synthetic import corpus


def generate(output: Path, name: str) -> None:
    with whole_folder(output) as folder:
        corpus().to_csv(folder / name, index=False)
