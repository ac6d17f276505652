"""`pairflow run`: start Snakemake on the workflow that comes with pairflow, in any folder."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NoReturn

from pairflow.base.errors import InputError
from pairflow.base.home import HOME, SNAKEFILE
from pairflow.planning.yaml_files import within_limits

SAYS_WHERE_TO_RUN = re.compile(r"-[cje]\w*|--(cores|jobs|profile|executor)(=.*)?")
LONG_NAMES = {"-C": "--config", "-c": "--cores", "-j": "--jobs"}
MAY_REPEAT = {"--config", "--profile"}


def run(study: str, flags: Sequence[str]) -> NoReturn:
    for path in filter(Path.is_file, _config_files(flags)):
        within_limits(path)  # Snakemake reads these itself, with no limits
    if not any(flag.startswith(("-d", "--directory")) for flag in flags):
        _require_writable(Path.cwd())
    command = [sys.executable, "-m", "snakemake", *snakemake_arguments(study, flags)]
    os.execv(sys.executable, command)


def _require_writable(folder: Path) -> None:
    records = folder / ".snakemake"
    if not os.access(place := records if records.exists() else folder, os.W_OK):
        raise InputError(
            f"Cannot write to {place}, and Snakemake keeps its records there. "
            "Change its permissions, or start the study from another folder."
        )


def _config_files(flags: Sequence[str]) -> Iterator[Path]:
    flag = ""
    for word in flags:
        if word.startswith("-"):
            flag, _, word = word.partition("=")
        if word and flag in ("--configfile", "--configfiles"):
            yield Path(word)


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
    # Snakemake would read a name such as 2024 as a number.
    setting = f"study={Path(study).absolute() if Path(study).is_file() else study}"
    return _each_flag_once(arguments, setting)


def _each_flag_once(arguments: list[str], setting: str) -> list[str]:
    """Snakemake heeds only the last of a repeated flag. Merge `--config`, and refuse others."""
    groups: list[list[str]] = []
    for argument in arguments:
        if argument.startswith("-"):
            groups.append([])
        groups[-1].append(argument)
    config, merged, seen = ["--config", setting], [], dict[str, list[str]]()
    for group in groups:
        flag, *attached = re.split(r"=|(?<=^-[cj])(?=.)", group[0], maxsplit=1)  # as in -c2
        flag, values = LONG_NAMES.get(flag, flag), attached + group[1:]
        if flag == "--config":
            config += values
            group = [] if flag in seen else config
        if seen.setdefault(flag, values) != values and flag not in MAY_REPEAT:
            raise InputError(
                f"{flag} is given twice, and Snakemake would drop the first. Give it once."
            )
        merged.append(group)
    return list(chain(*merged, [] if "--config" in seen else config))
