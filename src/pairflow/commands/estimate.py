"""Each item's label in a population: `pairflow.estimate` and `pairflow estimate`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, listed, some
from pairflow.commands.arguments import as_inputs, with_diagnostics
from pairflow.commands.weighing import population_of, require_population_to_weigh
from pairflow.data.arrays import Codes, Mask, Vector
from pairflow.data.crowd import MISSING, Crowd
from pairflow.data.labels import totals_of_codes
from pairflow.estimating.items import ItemModel
from pairflow.inputs.door import Table, naming, read_crowd
from pairflow.settings.options import Weighting
from pairflow.settings.validation import as_list
from pairflow.weighting.comparison import Comparison
from pairflow.weighting.rates import ASSUMES_RANDOM_ITEMS, Panel
from pairflow.weighting.weights import weights_of


def estimate(
    annotations: Table | Sequence[Table],
    population: Table | None = None,
    *,
    by: str | Sequence[str] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """A row per item, with the share of the population that would give it each label."""
    (inputs,) = as_inputs(annotations, population, options)
    require_population_to_weigh(inputs)
    named, notes = list(dict.fromkeys(as_list(by or []))), Notes()
    crowd = _as_estimated(read_crowd(inputs, "an estimate", notes, named, by_population=True))
    panel = Panel.of(crowd.rows, crowd.pool)
    ratings = population_of(inputs, panel, notes)
    places, ids = pd.factorize(crowd.rows["item"])
    with naming(inputs.annotations):
        model = _fitted(crowd, places, ratings.layout.pairs, notes)

    def columns(weights: Vector, rows: Mask | slice, rate: Vector | None = None) -> pd.DataFrame:
        found = model.estimate(np.bincount(ratings.layout.pairs, weights).astype(float), rate)
        table = pd.DataFrame(found.shares, columns=crowd.classes.columns)
        table.insert(0, "annotations", np.bincount(places[rows], minlength=len(table)))
        return table.assign(low=found.low, high=found.high) if crowd.classes.binary else table

    first = np.unique(places, return_index=True)[1]
    about = pd.DataFrame({"item": ids, "text": crowd.rows["text"].array[first]}).astype("str")
    parts = [about, columns(ratings.weights, slice(None), ratings.rate)]
    for variable in named:
        for level, rows, weights in _within_levels(panel, crowd.groups[variable], notes):
            parts.append(columns(weights, rows).add_suffix(f"[{variable}={level}]"))
    return with_diagnostics(pd.concat(parts, axis=1), asdict(notes))


def _as_estimated(crowd: Crowd) -> Crowd:
    """Drop the labels that --labels-per-item leaves out, and make each item's weight 1 or 0.

    Other weights would let one item move the others' estimates. An item of weight 0 is estimated
    too, but stays out of the population's rate.
    """
    is_counted, items = crowd.pool.counts_for > 0, crowd.rows["item"].cat.codes
    keep = is_counted | (np.bincount(items, is_counted) == 0)[items]
    pool = replace(crowd.pool, item_weights=is_counted.astype(float), by_labels=False)
    return replace(crowd, pool=pool).where(keep).without_empty_levels()


def _within_levels(
    panel: Panel, levels: pd.Series, notes: Notes
) -> Iterator[tuple[str, Mask, Vector]]:
    """Each level's rows, and the weights for that part of the population on all the items."""
    votes, pool = panel.base_votes(panel.as_pool()), panel.pool
    strata = pd.concat([pool.strata, levels], axis=1, ignore_index=True)
    comparison = Comparison(panel.items, strata, votes)
    if comparison.assumes_random_items:
        notes.warnings.append(ASSUMES_RANDOM_ITEMS)
    people = votes
    if pool.targets:
        people = votes * weights_of(replace(pool, base=None), Weighting())
    for level, rows in _levels(levels).items():
        members = next((w for w in (people * rows, votes * rows) if w.any()), None)
        if members is not None:
            yield level, rows, comparison.weights(members @ comparison.marks / members.sum())


def _fitted(crowd: Crowd, places: Codes, pairs: Codes, notes: Notes) -> ItemModel:
    """Fit the model to the votes. `pairs` numbers them: repeats of an item count as one vote."""
    labels = crowd.rows["label"]
    if labels.nunique() < 2:
        raise InputError("Every label is the same. Check --label and --positive.")
    variables = crowd.variables
    first = np.unique(pairs, return_index=True)[1]
    levels = {name: column.cat.codes.to_numpy()[first] for name, column in variables.items()}
    y = totals_of_codes(pairs, labels.cat.codes, None, (len(first), len(crowd.classes.names)))
    y /= y.sum(axis=1, keepdims=True)
    model = ItemModel(places[first], crowd.pool.annotators[first], levels, y)
    if unknown := [name for name in model.unknown if variables[name].nunique() > 1]:
        notes.warnings.append(
            f"The data cannot show how the levels of {some(unknown)} differ on single items, as "
            "when no item has two annotators of one level. The estimates assume that they do not."
        )
    items = places.max() + 1
    gaps = [
        f"{name} {level} ({counted(unrated, 'item')})"
        for name, column in crowd.groups.items()
        for level, rows in _levels(column).items()
        if (unrated := items - len(pd.unique(places[rows])))
    ]
    if gaps:
        notes.remarks.append(
            f"Some of the {items:,} items have no annotator of {listed(gaps, 4)}. Their estimates "
            "rest on the other annotators, and are less sure."
        )
    return model


def _levels(column: pd.Series) -> dict[str, Mask]:
    """The rows of each level that anyone gave."""
    present = column.cat.remove_unused_categories().cat.categories
    return {level: (column == level).to_numpy() for level in present if level != MISSING}
