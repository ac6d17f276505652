"""`make gpu-check`: the checks of `doctor` that need a GPU, with no study, Snakemake or network."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from pairflow.base.findings import Finding, note
from pairflow.cli.printing import report
from pairflow.models.neural.checkup.checks import Checkup, gpu_finding
from pairflow.models.neural.checkup.stand_ins import stand_in_trials


def findings(on_cpu: bool) -> Iterator[Finding]:
    if not on_cpu:
        gpu = gpu_finding(required=True)
        if gpu.is_fault:
            yield gpu._replace(text=f"{gpu.text} `make gpu-check FLAGS=--cpu` tries the CPU.")
            return
        yield gpu
    with TemporaryDirectory(prefix="pairflow-") as folder:
        for trial in stand_in_trials(Path(folder), "cpu" if on_cpu else "gpu"):
            if trial.recipe.kind == "bilstm" and not all(map(find_spec, ["simplemma", "sklearn"])):
                yield note(trial.name, "Not tried: it needs simplemma and scikit-learn.")
            else:
                yield from Checkup(trial, Path(folder)).findings()


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m pairflow.cli.gpu_check", description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="Check the CPU in place of a GPU.")
    return report(findings(parser.parse_args(arguments).cpu))


if __name__ == "__main__":
    sys.exit(main())
