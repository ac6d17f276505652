"""What the public functions share: sorting their arguments, and warning their caller."""

import warnings
from collections.abc import Sequence
from typing import Any

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.formats.read import Table


def as_sources(annotations: Table | Sequence[Table]) -> Sequence[Table]:
    return annotations if isinstance(annotations, list | tuple) else [annotations]


def pop_side_tables(options: dict[str, Any]) -> dict[str, Table | None]:
    """Take out the options that are tables, so that only settings are left."""
    return {name: options.pop(name, None) for name in ("annotators", "items", "recode")}


def require_population_for(settings: Sequence[str], population: Table | None) -> None:
    if population is None and settings:
        raise InputError(f"--{settings[0].replace('_', '-')} needs a --population.")


def warn_caller(notes: Notes) -> None:
    """Give each warning once, at the line that called the public function."""
    for warning in dict.fromkeys(notes.warnings):
        warnings.warn(warning, stacklevel=3)
