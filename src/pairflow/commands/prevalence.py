"""Measure a corpus with a judge and a sample: `pairflow.prevalence` and `pairflow prevalence`."""

from collections.abc import Sequence
from dataclasses import asdict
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
from pairflow.commands.weighing import population_of, require_population_to_weigh
from pairflow.inputs.door import Table, read_crowd
from pairflow.inputs.predictions.corpus import read_corpus
from pairflow.inputs.predictions.judges import Files, files_by_name
from pairflow.inputs.predictions.scales import GivenScales, parse_scales
from pairflow.reporting.answers import findings_table
from pairflow.reporting.prevalence.answer import answer, details
from pairflow.reporting.prevalence.page import FILES, write_prevalence
from pairflow.scoring.prevalence.likeness import require_like_corpus
from pairflow.scoring.prevalence.tables import prevalence_of
from pairflow.settings.validation import as_list
from pairflow.weighting.rates import Panel


def prevalence(
    annotations: Table | Sequence[Table],
    population: Table | None = None,
    predictions: Files | None = None,
    *,
    score: str | Sequence[str] | None = None,
    scale: GivenScales | None = None,
    out: Path | str | None = None,
    **options: Any,
) -> dict[str, pd.DataFrame]:
    """Both `pairflow.prevalence`, which documents the arguments, and the command call this."""
    (inputs,) = as_inputs(annotations, population, options)
    require_population_to_weigh(inputs)
    if not (files := files_by_name(predictions)):
        raise InputError("Name the corpus, with a judge's answer for each item, as --predictions.")
    columns, scales = list(dict.fromkeys(as_list(score or []))), parse_scales(scale)
    given = [*inputs.tables, *files.values()]
    if out is not None:
        require_free_folder(Path(out), FILES, given)

    crowd = read_crowd(inputs, "a prevalence", notes := Notes())
    if crowd.pool.by_labels:
        raise InputError("Each item of a corpus counts once, so --item-weight must be a column.")
    items, panel = Panel.of(crowd.rows, crowd.pool).where(np.flatnonzero(crowd.pool.counts_for))
    if len(items) < 2:
        raise InputError("Only one item is labelled. Label a sample of the corpus.")
    labelled = crowd.rows["item"].cat.categories[items].astype("str")
    corpus = read_corpus(files, columns, scales, crowd, labelled, notes)
    pool = panel.as_pool()
    require_like_corpus(corpus, pool.layout.by_item @ pool.weights, panel.classes)
    references = {"pool": pool}
    if population is not None:
        references["population"] = population_of(inputs, panel, notes)
    found = prevalence_of(panel, references, corpus)
    if out is not None:
        with writing_to(out):
            facts = facts_for_page(inputs, crowd)
            write_prevalence(Path(out), found, facts, notes.for_others(given))
    sentences = findings_table(answer(found), details(found))
    return found.tables | {"findings": with_diagnostics(sentences, asdict(notes))}
