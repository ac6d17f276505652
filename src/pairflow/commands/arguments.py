"""What the commands share: checking their arguments, and the place of their output."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.home import STUDY_NOTE
from pairflow.base.prose import some
from pairflow.inputs.door import Inputs, Table
from pairflow.settings.arguments import flag_of
from pairflow.settings.options import Weighting, sort_options
from pairflow.settings.reading import Reading
from pairflow.settings.validation import Strict, as_columns


def as_sources(annotations: Table | Sequence[Table]) -> Sequence[Table]:
    return annotations if isinstance(annotations, list | tuple) else [annotations]


def label_names(options: dict[str, Any]) -> list[Any]:
    """The columns that `label` names. If it names none, [None], which asks for a guess."""
    return [str(name) for name in as_columns(options.get("label"))] or [None]


def as_inputs(
    annotations: Table | Sequence[Table],
    population: Table | None,
    options: dict[str, Any],
    *more: type[Strict],
) -> tuple[Inputs, *tuple[Any, ...]]:
    """Sort `options` into the `Inputs`, followed by one settings object for each of `more`."""
    tables = {name: options.get(name) for name in ("annotators", "items", "recode")}
    settings = {name: value for name, value in options.items() if name not in tables}
    reading, weighting, *others = sort_options(settings, Reading, Weighting, *more)
    return Inputs(as_sources(annotations), population, reading, weighting, **tables), *others


def require_population_for(settings: Sequence[str], population: Table | None) -> None:
    if population is None and settings:
        flag = flag_of(settings[0])
        raise InputError(f"{flag} needs a --population. Give one, or leave out {flag}.")


def require_free_folder(out: Path, files: Sequence[str], inputs: Sequence[Table | None]) -> None:
    """Refuse an `out` in which writing `files` would destroy an input, or other results.

    The last of `files` is the page. It names, in quotes, each table that was written with it, so
    those tables are known to be pairflow's own, and may be replaced.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Name a folder as --out.")
    given = [
        Path(table) for table in inputs if isinstance(table, Path | str) and Path(table).exists()
    ]
    taken = [name for name in files if (out / name).exists()]
    for path in (out / name for name in taken):
        if any(map(path.samefile, given)):
            raise InputError(f"{path} is one of the inputs. Choose another --out.")
    is_of_a_study = any((folder / STUDY_NOTE).exists() for folder in out.resolve().parents)
    if files[-1] in taken and not is_of_a_study:
        page = (out / files[-1]).read_bytes()
        taken = [
            name for name in taken if name.endswith(".csv") and f'"{name}"'.encode() not in page
        ]
    if taken:
        raise InputError(
            f"{out} holds {some(taken)}, which this command would replace and did not write. "
            "Choose another --out."
        )


@contextmanager
def writing_to(out: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {out}: {error.strerror}. Choose another --out."
        ) from None


def with_diagnostics(table: pd.DataFrame, diagnostics: dict[str, Any]) -> pd.DataFrame:
    """Keep the notes and figures with the table. The caller prints them, or warns of them."""
    table.attrs = {"pairflow": diagnostics}
    return table
