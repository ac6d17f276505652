"""Score anyone's models against a population: `pairflow.score` and `pairflow score`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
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
from pairflow.api.weighing import weights_for_rate
from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.data.labels import Classes, Predictions
from pairflow.formats.read import Table
from pairflow.matching.export import naming, read_export
from pairflow.matching.groups import groups_of
from pairflow.reading.annotations import require_labels
from pairflow.reading.judges import named_files, read_judges
from pairflow.reading.scales import GivenScales, parse_scales
from pairflow.reporting.score.findings import findings
from pairflow.reporting.score.page import FILES, write_scorecard
from pairflow.scoring.judging import Model, references_of
from pairflow.scoring.scorecard import Scorecard, scorecard_of
from pairflow.settings.options import Reading, Weighting, sort_options
from pairflow.settings.validation import as_list

Files = Table | Sequence[Table] | Mapping[str, Table]
FEW_ITEMS = 30


def score(
    annotations: Table | Sequence[Table],
    population: Table | None = None,
    predictions: Files | None = None,
    *,
    score: str | Sequence[str] | None = None,
    scale: GivenScales | None = None,
    by: str | Sequence[str] | None = None,
    out: Path | str | None = None,
    annotators: Table | None = None,
    items: Table | None = None,
    recode: Table | None = None,
    **options: Any,
) -> dict[str, pd.DataFrame]:
    """Score models against the pool, `population` and each group, with 95% intervals.

    `predictions` is a table, a list of tables, or a dict of them by the model's name. `score` names
    columns, of those or of the annotations, that each hold a model. `scale` has the ends of their
    ratings, as in `(1, 10)` or `{"judge": (1, 10)}`. Returns the tables "scores", "differences",
    "calibration", "recalibration" and "findings". With `out`, a folder, also writes them and
    score.html there. Tables are DataFrames or paths, and the other options are the flags of
    `pairflow score`. Raises `pairflow.InputError` for a mistake in the input.
    """
    sources, notes = as_sources(annotations), Notes()
    tables = {"annotators": annotators, "items": items, "recode": recode}
    card = judge(
        sources, population, predictions, score, scale, by, out, notes, **tables, **options
    )
    warn_caller(notes)
    return card.tables | {"findings": pd.DataFrame({"finding": findings(card)})}


def judge(
    sources: Sequence[Table],
    population: Table | None,
    predictions: Files | None,
    score: str | Sequence[str] | None,
    scale: GivenScales | None,
    by: str | Sequence[str] | None,
    out: Path | str | None,
    notes: Notes,
    **options: Any,
) -> Scorecard:
    tables = pop_side_tables(options)
    reading, weighting = sort_options(options, Reading, Weighting)
    require_population_for(list(weighting.model_dump(exclude_defaults=True)), population)
    if not isinstance(predictions, Mapping):
        predictions = named_files([] if predictions is None else as_sources(predictions))
    predictions = {str(name): table for name, table in predictions.items()}
    columns, scales = list(dict.fromkeys(as_list(score or []))), parse_scales(scale)
    if not (predictions or columns):
        raise InputError("Name a model: a file with --predictions, or a column with --score.")
    inputs = [*sources, population, *predictions.values(), *tables.values()]
    if out is not None:
        require_free_folder(Path(out), FILES, inputs)

    export = read_export(sources, population, reading, weighting, notes, **tables)
    require_labels(export.annotations, "scoring")
    predicted = read_judges(predictions, columns, scales, export.annotations, notes)
    items, models = _on_common_items(predicted, notes)
    is_scored = export.annotations.tidy["item"].isin(items)
    scored, pool = export.annotations.where(is_scored), export.pool.where(is_scored.to_numpy())
    if scored.tidy["label"].nunique() < 2:
        raise InputError("Every label of the predicted items is the same. Check --positive.")
    with naming(sources):
        variables = None if by is None else list(dict.fromkeys(as_list(by)))
        groups = groups_of(
            replace(export, annotations=scored, pool=pool), variables, reading, notes
        )
    rows = scored.tidy
    del export, scored
    weights = None if population is None else weights_for_rate(population, pool, weighting, notes)
    references = references_of(rows, items, pool, weighting.basis, weights)
    card = scorecard_of(models, references, groups, Classes.of(rows["label"]))
    if out is not None:
        with writing_to(out):
            write_scorecard(Path(out), card, notes.for_others(inputs))
    return card


def _on_common_items(
    predicted: dict[str, Predictions], notes: Notes
) -> tuple[pd.Index, dict[str, Model]]:
    """A model that skipped the hard items must not gain by it."""
    each = [items for items, _, _ in predicted.values()]
    common = reduce(pd.Index.intersection, each)
    if len(common) < 2:
        raise InputError(
            "Fewer than two items have a prediction from every model. Predict the same items."
        )
    if left_out := len(reduce(pd.Index.union, each)) - len(common):
        notes.warnings.append(
            f"{left_out:,} items lack some model's prediction. All models are scored on the "
            f"{len(common):,} others."
        )
    if len(common) < FEW_ITEMS:
        notes.warnings.append(f"With only {len(common)} items, the intervals are rough.")
    return common, {name: Model.on(common, found) for name, found in predicted.items()}
