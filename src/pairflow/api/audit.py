"""From an export to its audit: `pairflow.audit` and `pairflow audit`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from pairflow.api.arguments import (
    as_sources,
    pop_side_tables,
    require_free_folder,
    require_population_for,
    warn_caller,
    writing_to,
)
from pairflow.auditing.tables import Audit, audit_of
from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.data.crowd import MISSING
from pairflow.inputs.annotations.reader import require_labels, warn_of_one_class
from pairflow.inputs.matching.export import Export, check_labels_per_item, naming, read_export
from pairflow.inputs.matching.groups import crowd_of, known_variables
from pairflow.inputs.predictions.reader import read_predictions
from pairflow.inputs.tables.read import Table
from pairflow.reporting.audit.findings import findings
from pairflow.reporting.audit.page import FILES, body, write_audit
from pairflow.settings.options import Grouping, Weighting, sort_options
from pairflow.settings.reading import Reading


def audit(
    annotations: Table | Sequence[Table],
    population: Table | None = None,
    *,
    out: Path | str | None = None,
    predictions: Table | None = None,
    annotators: Table | None = None,
    items: Table | None = None,
    recode: Table | None = None,
    **options: Any,
) -> dict[str, pd.DataFrame]:
    """Audit a pool of annotators, and return the tables by name: "groups", "agreement" and so on.

    With `out`, a folder, also write them and audit.html there. The table "findings" has the page's
    sentences. Tables are DataFrames or paths, and the other options are the flags of
    `pairflow audit`. Raises `pairflow.InputError` for a mistake in the input.
    """
    sources = as_sources(annotations)
    notes, tables = Notes(), {"annotators": annotators, "items": items, "recode": recode}
    found = examine(sources, population, out, predictions, notes, **tables, **options)
    warn_caller(notes)
    return found.tables | {"findings": pd.DataFrame({"finding": findings(found)})}


def examine(
    sources: Sequence[Table],
    population: Table | None,
    out: Path | str | None,
    predictions: Table | None,
    notes: Notes,
    **options: Any,
) -> Audit:
    tables = pop_side_tables(options)
    reading, weighting, grouping = sort_options(options, Reading, Weighting, Grouping)
    needs_population = weighting.model_dump(exclude={"missing"}, exclude_defaults=True)
    plans = grouping.model_dump(include={"recruit", "margin"}, exclude_none=True)
    require_population_for([*needs_population, *plans], population)
    inputs = [*sources, population, predictions, *tables.values()]
    if out is not None:
        require_free_folder(Path(out), FILES, inputs)
    export = read_export(sources, population, reading, weighting, notes, **tables)
    require_labels(export.annotations, "an audit")
    warn_of_one_class(export.annotations, notes)
    check_labels_per_item(export, reading)
    with naming(sources):
        if weighting.missing in ("drop", "error"):
            export = _without_missing(export, grouping.by, reading, weighting.missing, notes)
        crowd = crowd_of(export, grouping.by, reading, notes)
    predicted = None
    if predictions is not None:
        with naming([predictions]):
            predicted = read_predictions(predictions, export.annotations, notes)
    del export
    found = audit_of(crowd, grouping, weighting, predicted)
    found.warnings = notes.for_others(inputs)
    if out is not None:
        with writing_to(out):
            write_audit(Path(out), found, body(found), "Audit of an annotator pool")
    return found


def _without_missing(
    export: Export, by: Sequence[str] | None, reading: Reading, choice: str, notes: Notes
) -> Export:
    """Drop or refuse rows with a missing level. Guessed variables do not count."""
    if not (named := by or known_variables(export)):
        raise InputError(f"--missing {choice} needs to know of what. Name the variables with --by.")
    missing = crowd_of(export, named, reading, Notes()).groups == MISSING
    if not missing.any(axis=None):
        return export
    keep = ~missing.any(axis=1)
    fact = f"{(~keep).sum():,} annotations have no {' or no '.join(missing.columns[missing.any()])}"
    if choice == "error" or not keep.any():
        raise InputError(f"{fact}. Fill it in, or leave out --missing.")
    notes.warnings.append(f"{fact}. They were left out.")
    pool = export.pool.where(keep.to_numpy())
    return replace(export, annotations=export.annotations.where(keep), pool=pool)
