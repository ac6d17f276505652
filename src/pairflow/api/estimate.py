"""Each item's label in a population: `pairflow.estimate` and `pairflow estimate`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from pairflow.api.arguments import as_sources, pop_side_tables, require_population_for, warn_caller
from pairflow.api.weighing import weights_for_rate
from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import listed, some
from pairflow.data.arrays import Codes, Mask, Vector
from pairflow.data.crowd import MISSING, Crowd
from pairflow.data.labels import Classes
from pairflow.estimating.items import ItemModel
from pairflow.formats.read import Table
from pairflow.matching.export import naming, read_export
from pairflow.matching.groups import crowd_of, known_variables
from pairflow.reading.annotations import require_labels
from pairflow.settings.options import Reading, Weighting, sort_options
from pairflow.settings.validation import as_list


def estimate(
    annotations: Table | Sequence[Table],
    population: Table | None = None,
    *,
    by: str | Sequence[str] | None = None,
    annotators: Table | None = None,
    items: Table | None = None,
    recode: Table | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Estimate the share of `population` that would give each item each label.

    Returns a row per item: `item, text, annotations, p_<class>…`, and with two classes `low, high`,
    the 95% interval of `p_1`. Each level of the variables in `by` gets the same columns, named as
    in `p_1[age=18-29]`. Tables are DataFrames or paths, and the other options are the flags of
    `pairflow estimate`. Raises `pairflow.InputError` for a mistake in the input.
    """
    sources = as_sources(annotations)
    tables = {"annotators": annotators, "items": items, "recode": recode}
    table = estimates(sources, population, by, notes := Notes(), **tables, **options)
    warn_caller(notes)
    table.attrs = {"pairflow": asdict(notes)}
    return table


def estimates(
    sources: Sequence[Table],
    population: Table | None,
    by: str | Sequence[str] | None,
    notes: Notes,
    **options: Any,
) -> pd.DataFrame:
    tables = pop_side_tables(options)
    reading, weighting = sort_options(options, Reading, Weighting)
    require_population_for(list(weighting.model_dump(exclude_defaults=True)), population)
    export = read_export(sources, population, reading, weighting, notes, **tables)
    require_labels(export.annotations, "an estimate")
    tidy, named = export.annotations.tidy, list(dict.fromkeys(as_list(by or [])))
    weights = np.ones(len(tidy))
    if population is not None:
        weights = weights_for_rate(population, export.pool, weighting, notes)
    variables = known_variables(export) if export.margins else []
    places, ids = pd.factorize(tidy["item"])
    with naming(sources):
        crowd = crowd_of(export, list(dict.fromkeys(variables + named)), reading, notes)
        model = _fitted(crowd, places, notes)
    first = np.unique(places, return_index=True)[1]
    about = pd.DataFrame({"item": ids, "text": tidy["text"].array[first]}).astype("str")
    parts = [about, _columns(model, crowd.classes, places, weights)]
    for variable in named:
        for level, rows in _levels(crowd.groups[variable]).items():
            part = _columns(model, crowd.classes, places, weights * rows)
            parts.append(part.add_suffix(f"[{variable}={level}]"))
    return pd.concat(parts, axis=1)


def _fitted(crowd: Crowd, places: Codes, notes: Notes) -> ItemModel:
    labels = crowd.rows["label"]
    if labels.nunique() < 2:
        raise InputError("Every label is the same. Check --label and --positive.")
    variables = crowd.variables
    levels = {name: column.cat.codes.to_numpy() for name, column in variables.items()}
    y = np.eye(len(crowd.classes.names))[labels.cat.codes]
    model = ItemModel(places, crowd.pool.annotators, levels, y)
    if unknown := [name for name in model.unknown if variables[name].nunique() > 1]:
        notes.warnings.append(
            f"The data cannot show how the levels of {some(unknown)} differ on single items, as "
            "when no item has two annotators of one level. They are taken not to."
        )
    items = places.max() + 1
    gaps = [
        f"{name} {level} ({unrated:,})"
        for name, column in crowd.groups.items()
        for level, rows in _levels(column).items()
        if (unrated := items - len(pd.unique(places[rows])))
    ]
    if gaps:
        notes.remarks.append(
            f"Some of the {items:,} items have no annotator of {listed(gaps, 8)}. There the "
            "estimate rests on the other annotators, and is less sure."
        )
    return model


def _levels(column: pd.Series) -> dict[str, Mask]:
    """The rows of each level that anyone gave."""
    present = column.cat.remove_unused_categories().cat.categories
    return {level: (column == level).to_numpy() for level in present if level != MISSING}


def _columns(model: ItemModel, classes: Classes, places: Codes, weights: Vector) -> pd.DataFrame:
    found = model.estimate(weights)
    table = pd.DataFrame(found.shares, columns=classes.columns)
    table.insert(0, "annotations", np.bincount(places[weights > 0], minlength=len(table)))
    return table.assign(low=found.low, high=found.high) if classes.binary else table
