"""A study's settings as Snakemake would assemble them, for commands that do not start it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from pairflow.base.errors import InputError
from pairflow.base.home import HOME
from pairflow.planning.settings import Settings, load_settings
from pairflow.planning.yaml_files import read_yaml


def settings_of(
    study: str, config: Sequence[str] = (), configfile: Sequence[Path] = ()
) -> Settings:
    """Load the settings that `pairflow run STUDY --config … --configfile …` would use."""
    given = read_yaml(HOME / "config" / "config.yaml")
    files = map(read_yaml, configfile)
    for changes in [*files, {"study": study}, *map(_setting, config)]:
        given = _merged(given, changes)
    return load_settings(given, HOME / "config")


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = base | changes
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merged(base[key], value)
    return merged


def _setting(text: str) -> dict[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--config takes KEY=VALUE, and got {text!r}.")
    return {key: _value(value)}


def _value(text: str) -> Any:
    if not text:
        return None
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    if text in ("True", "False"):
        return text == "True"
    with suppress(yaml.YAMLError):
        return yaml.load(text, yaml.BaseLoader)
    return text
