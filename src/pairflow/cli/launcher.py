"""`pairflow run`: start Snakemake on the workflow that comes with pairflow, in any folder."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from pairflow.base.home import HOME, SNAKEFILE

SAYS_WHERE_TO_RUN = re.compile(r"-[cje]\w*|--(cores|jobs|profile|executor)(=.*)?")


def run(study: str, flags: Sequence[str]) -> NoReturn:
    command = [sys.executable, "-m", "snakemake", *snakemake_arguments(study, flags)]
    os.execv(sys.executable, command)


def snakemake_arguments(study: str, flags: Sequence[str]) -> list[str]:
    arguments = ["--snakefile", SNAKEFILE]
    for flag in flags:
        arguments += flag.split("=", 1) if flag.startswith(("--profile=", "--config=")) else [flag]
    for place, flag in enumerate(arguments[:-1]):
        if (flag, arguments[place + 1]) == ("--profile", "slurm") and not Path(
            "slurm/config.yaml"
        ).exists():
            arguments[place + 1] = str(HOME / "profiles" / "slurm")
    if (
        not any(map(SAYS_WHERE_TO_RUN.fullmatch, arguments))
        and "SNAKEMAKE_PROFILE" not in os.environ
    ):
        arguments.append("--cores=all")
    # Snakemake heeds the last --config alone, and would read a name such as 2024 as a number.
    setting = f"study={Path(study).absolute() if Path(study).is_file() else study}"
    places = [place for place, flag in enumerate(arguments) if flag in ("--config", "-C")]
    if not places:
        return [*arguments, "--config", setting]
    arguments.insert(places[-1] + 1, setting)
    return arguments
