"""From an export to its audit: `pairflow.audit` and `pairflow audit`."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from pairflow.auditing.tables import audit_of
from pairflow.base.notes import Notes
from pairflow.commands.arguments import (
    as_inputs,
    require_free_folder,
    require_population_for,
    with_diagnostics,
    writing_to,
)
from pairflow.commands.facts import facts_for_page
from pairflow.inputs.door import Table, naming, read_for_audit
from pairflow.inputs.predictions.reader import read_predictions
from pairflow.reporting.answers import findings_table
from pairflow.reporting.audit.advice import answer
from pairflow.reporting.audit.findings import details
from pairflow.reporting.audit.page import FILES, TITLE, write_audit
from pairflow.settings.options import Grouping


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
    """Both `pairflow.audit`, which documents the arguments, and the command call this."""
    options |= {"annotators": annotators, "items": items, "recode": recode}
    inputs, grouping = as_inputs(annotations, population, options, Grouping)
    needs_population = inputs.weighting.model_dump(exclude={"missing"}, exclude_defaults=True)
    plans = grouping.model_dump(include={"recruit", "margin"}, exclude_none=True)
    require_population_for([*needs_population, *plans], population)
    given = [*inputs.tables, predictions]
    if out is not None:
        require_free_folder(Path(out), FILES, given)
    crowd, predicted = read_for_audit(inputs, grouping.by, notes := Notes()), None
    if predictions is not None:
        with naming([predictions]):
            predicted = read_predictions(predictions, crowd, notes)
    found = audit_of(crowd, grouping, inputs.weighting, predicted)
    found.warnings = notes.for_others(given)
    if out is not None:
        with writing_to(out):
            write_audit(Path(out), found, TITLE, facts_for_page(inputs, crowd))
    sentences = findings_table(answer(found), chain(*details(found).values()))
    return found.tables | {"findings": with_diagnostics(sentences, asdict(notes))}
