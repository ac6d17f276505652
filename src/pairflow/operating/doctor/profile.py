"""Read the Snakemake profile that a study will be run with."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pairflow.base.errors import InputError
from pairflow.base.home import HOME
from pairflow.planning.yaml_files import read_yaml

FILES = ["config.v9+.yaml", "config.v8+.yaml", "config.yaml"]
DEPLOYMENT_KEYS = ["software-deployment-method", "deployment-method", "deployment", "sdm"]


@dataclass(frozen=True)
class Profile:
    """The parts of a profile that `doctor` needs. The defaults describe a local run."""

    executor: str = "local"
    defaults: dict[str, str] = field(default_factory=dict)  # resources, as the profile spells them
    by_rule: dict[str, str] = field(default_factory=dict)  # the same, by `rule:resource`
    uses_apptainer: bool = False

    @property
    def is_slurm(self) -> bool:
        return self.executor in ("pairflow", "slurm")

    def resources_of(self, rule: str) -> dict[str, str]:
        """The resources that the profile sets for `rule`, overriding the rule's own."""
        named = (name.partition(":") for name in self.by_rule)
        return {name: self.by_rule[f"{rule}:{name}"] for owner, _, name in named if owner == rule}


def read_profile(name: str) -> Profile:
    """Read the profile that `pairflow run --profile NAME` would use."""
    users = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    shipped = [HOME / "profiles"] if name == "slurm" else []
    folders = [Path(), *shipped, users / "snakemake", Path("/etc/xdg/snakemake")]
    files = [Path(name), *(folder / name / file for folder in folders for file in FILES)]
    if (file := next(filter(Path.is_file, files), None)) is None:
        raise InputError(f"There is no profile {name!r}. Give `slurm`, or a profile's folder.")
    profile = read_yaml(file)
    if unread := sorted({"config", "configfile", "configfiles", "directory"} & profile.keys()):
        raise InputError(
            f"{file} sets `{unread[0]}`, so doctor would check other settings than the study's. "
            "Take it out of the profile, and give it on the command line."
        )
    defaults, by_rule = (_flat(profile.get(key)) for key in ("default-resources", "set-resources"))
    methods = str([profile.get(key) for key in DEPLOYMENT_KEYS])
    switches = (profile.get(key) for key in ("use-apptainer", "use-singularity"))
    uses_apptainer = "apptainer" in methods or any(switches)
    return Profile(str(profile.get("executor")), defaults, by_rule, uses_apptainer)


def _flat(entries: Any) -> dict[str, str]:
    """Flatten resources, given as a mapping or as on the command line: `train:mem_mb=8000`."""
    if not isinstance(entries, dict):
        listed = [entries] if isinstance(entries, str) else entries or []
        return dict(str(entry).partition("=")[::2] for entry in listed)
    flat: dict[str, str] = {}
    for name, value in entries.items():
        if isinstance(value, dict):
            flat |= {f"{name}:{inner}": text for inner, text in _flat(value).items()}
        else:
            flat[name] = str(value)
    return flat
