"""`pairflow run`: start Snakemake on the workflow that comes with pairflow, in any folder."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from pairflow.base.errors import InputError
from pairflow.base.home import HOME, SNAKEFILE
from pairflow.planning.yaml_files import within_limits

LONG_NAMES = {"-C": "--config", "-c": "--cores", "-j": "--jobs", "-e": "--executor"}
SAY_WHERE_TO_RUN = {"--cores", "--jobs", "--profile", "--executor"}


def run(study: str, flags: Sequence[str]) -> NoReturn:
    for flag, values, _ in _by_flag(flags):
        if flag in ("--configfile", "--configfiles"):
            for path in filter(Path.is_file, map(Path, values)):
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


def snakemake_arguments(study: str, flags: Sequence[str]) -> list[str]:
    """Snakemake heeds only the last of a repeated flag. Merge `--config`, and refuse others."""
    # Snakemake would read a name such as 2024 as a number.
    config = [f"study={Path(study).absolute() if Path(study).is_file() else study}"]
    others, seen = [], dict[str, list[str]]()
    for flag, values, words in _by_flag(flags):
        if flag == "--config":
            config += values
            continue
        if seen.setdefault(flag, values) != values and flag != "--profile":
            raise InputError(
                f"{flag} is given twice, and Snakemake would drop the first. Give it once."
            )
        if [flag, *values[:1]] == ["--profile", "slurm"] and not Path("slurm/config.yaml").exists():
            words = [flag, str(HOME / "profiles" / "slurm"), *values[1:]]
        others += words
    says_where = SAY_WHERE_TO_RUN & seen.keys() or "SNAKEMAKE_PROFILE" in os.environ
    defaults = ["--logger=pairflow"] * ("--logger" not in seen) + ["--cores=all"] * (not says_where)
    return ["--config", *config, *defaults, *others]


def _by_flag(flags: Sequence[str]) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each flag's long name, its values, and its words as they were typed."""
    groups = [["--snakefile", SNAKEFILE]]
    for word in flags:
        if word.startswith("-"):
            groups.append([])
        groups[-1].append(word)
    for words in groups:
        flag, *attached = re.split(r"=|(?<=^-[cje])(?=[^=])", words[0], maxsplit=1)  # as in -c2
        yield LONG_NAMES.get(flag, flag), attached + words[1:], words
