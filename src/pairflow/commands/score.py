"""Score anyone's models against a population: `pairflow.score` and `pairflow score`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.commands.arguments import (
    as_inputs,
    require_free_folder,
    with_diagnostics,
    writing_to,
)
from pairflow.commands.facts import facts_for_page
from pairflow.commands.thresholds import GivenThresholds, parse_thresholds, with_thresholds
from pairflow.commands.weighing import require_population_to_weigh, weighing
from pairflow.data.crowd import Crowd
from pairflow.data.labels import Predictions
from pairflow.inputs.door import Table, read_crowd
from pairflow.inputs.predictions.judges import Files, files_by_name, read_judges
from pairflow.inputs.predictions.per_annotator import PerAnnotator
from pairflow.inputs.predictions.scales import GivenScales, parse_scales
from pairflow.reporting.answers import findings_table
from pairflow.reporting.score.answer import answer
from pairflow.reporting.score.findings import details
from pairflow.reporting.score.page import FILES, write_scorecard
from pairflow.scoring.judging import Model, references_of
from pairflow.scoring.scorecard import scorecard_of
from pairflow.settings.validation import as_list
from pairflow.weighting.rates import Panel

FEW_ITEMS = 30


def score(
    annotations: Table | Sequence[Table],
    population: Table | None = None,
    predictions: Files | None = None,
    *,
    score: str | Sequence[str] | None = None,
    scale: GivenScales | None = None,
    threshold: GivenThresholds | None = None,
    by: str | Sequence[str] | None = None,
    out: Path | str | None = None,
    annotators: Table | None = None,
    items: Table | None = None,
    recode: Table | None = None,
    **options: Any,
) -> dict[str, pd.DataFrame]:
    """Both `pairflow.score`, which documents the arguments, and the command call this."""
    options |= {"annotators": annotators, "items": items, "recode": recode}
    (inputs,) = as_inputs(annotations, population, options)
    require_population_to_weigh(inputs)
    predictions = files_by_name(predictions)
    columns, scales = list(dict.fromkeys(as_list(score or []))), parse_scales(scale)
    thresholds = parse_thresholds(threshold)
    if not (predictions or columns):
        raise InputError("Name a model: a file with --predictions, or a column with --score.")
    given = [*inputs.tables, *predictions.values()]
    if out is not None:
        require_free_folder(Path(out), FILES, given)

    variables, notes = None if by is None else as_list(by), Notes()
    crowd = read_crowd(inputs, "scoring", notes, variables, keep_raw=bool(columns))
    predicted = read_judges(predictions, columns, scales, crowd, notes)
    item, is_counted = crowd.rows["item"], crowd.pool.counts_for > 0
    counted = pd.Index(item[is_counted].unique().astype("str"))
    models = _on_their_items(predicted, crowd, counted, notes)
    models = with_thresholds(models, thresholds, scales, crowd.classes, notes)
    answered = np.any([model.answered for model in models.values()], axis=0)
    is_scored = is_counted & answered[item.cat.codes]
    crowd = replace(crowd, raw=None).where(is_scored).without_empty_levels()
    models = {name: model.of_annotations(is_scored) for name, model in models.items()}
    if crowd.rows["label"].nunique() < 2:
        raise InputError("Every label of the predicted items is the same. Check --positive.")
    panel = Panel.of(crowd.rows, crowd.pool)
    with weighing(inputs, panel, notes):
        references = references_of(panel)
    names = item.cat.categories
    card = scorecard_of(models, references, crowd.groups, crowd.classes, names, len(counted))
    if out is not None:
        with writing_to(out):
            write_scorecard(Path(out), card, facts_for_page(inputs, crowd), notes.for_others(given))
    sentences = findings_table(answer(card), chain(*details(card).values()))
    return card.tables | {"findings": with_diagnostics(sentences, asdict(notes))}


def _on_their_items(
    predicted: dict[str, Predictions | PerAnnotator], crowd: Crowd, counted: pd.Index, notes: Notes
) -> dict[str, Model]:
    items = crowd.rows["item"].cat.categories
    models, is_counted = {}, items.isin(counted)
    for name, predictions in predicted.items():
        if isinstance(predictions, PerAnnotator):
            model = Model.per_annotator(Panel.of(crowd.rows, crowd.pool), *predictions)
        else:
            model = Model.on(items, predictions)
        models[name] = model = replace(model, answered=model.answered & is_counted)
        if (count := model.answered.sum()) < 2:
            raise InputError(f"The model {name!r} has fewer than two items to score. Predict more.")
        if count < FEW_ITEMS:
            notes.warnings.append(f"{name}: With only {count} items, its intervals are rough.")
    return models
