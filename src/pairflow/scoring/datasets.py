"""A study's intervals for mean scores over runs, and for gaps between datasets or models."""

from collections.abc import Collection, Iterator, Mapping
from itertools import chain, combinations, product

import numpy as np
import pandas as pd

from pairflow.data.arrays import Vector
from pairflow.data.labels import Classes, calls
from pairflow.scoring.folds import Twice, pool_mcb, widened
from pairflow.scoring.influence import Influence, influence_of_items, influence_of_ratings
from pairflow.scoring.intervals import Annotators, Block, as_table, intervals
from pairflow.scoring.perspectives import on_own_labels
from pairflow.settings.study import Design
from pairflow.weighting.rates import Ratings

Names = Collection[tuple[int, int | None]]  # of runs: the replicate and the seed
Runs = dict[tuple[int, int | None], pd.DataFrame]  # test predictions, by those names
# What runs are scored against, by replicate: real annotations or, in a simulation, each item's
# weight of each class.
Reference = Mapping[int, Ratings | Vector]


def study_intervals(
    runs: Mapping[str, Runs],
    references: Mapping[str, Mapping[str, Reference]],
    items: pd.Index,
    classes: Classes,
    design: Design,
    dev: Mapping[str, Runs] | None = None,
    losses: Mapping[str, Runs] | None = None,
) -> pd.DataFrame:
    """One model's scores, and their differences. `runs` and each reference are keyed by dataset.

    With folds, `dev` has the same runs' predictions for their dev items. For a model that sees
    annotators, `losses` has the runs' `own_losses`.
    """
    losses = losses or {}
    blocks, twice = [], {name: Twice.of(runs[name], dev[name]) for name in runs} if dev else {}
    for reference, truths in references.items():
        found = {
            name: _mean_influence(own, truths[name], items, classes, design, own, losses.get(name))
            for name, own in runs.items()
        }
        annotators = {name: _annotators(truths[name]) for name in runs}
        for name in runs:
            labels = {"dataset": name, "baseline": "", "reference": reference}
            blocks.append(labels | intervals(found[name], annotators[name]))
        for baseline, name in combinations(runs, 2):
            # While some runs are missing, two datasets cannot be paired.
            if list(runs[name]) == list(runs[baseline]):
                labels = {"dataset": name, "baseline": baseline, "reference": reference}
                gap = intervals(found[name], annotators[name], found[baseline])
                blocks.append(labels | (widened(gap, twice[name], twice[baseline]) if dev else gap))
    return as_table(blocks)


def model_differences(
    runs: Mapping[str, Runs],
    references: Mapping[str, Reference],
    items: pd.Index,
    classes: Classes,
    design: Design,
    dev: Mapping[str, Runs] | None = None,
    losses: Mapping[str, Runs] | None = None,
) -> Iterator[Block]:
    """Each model minus each earlier one, on one dataset. `runs`, `dev` and `losses` are by model.

    If the draws are seeds, a model that has none is one draw, which is paired with them all.
    """
    names, losses = set(chain(*runs.values())), losses or {}
    replicates, seeds = (set(part) for part in zip(*names, strict=True))
    # While some of a model's runs are missing, it cannot be paired.
    whole = [set(product(replicates, own)) for own in (seeds - {None}, [None])]
    runs = {model: own for model, own in runs.items() if set(own) in whole}
    twice = {model: Twice.of(runs[model], dev[model]) for model in runs} if dev else {}
    for reference, truth in references.items():
        found = {
            model: _mean_influence(own, truth, items, classes, design, names, losses.get(model))
            for model, own in runs.items()
        }
        annotators = _annotators(truth)
        for baseline, model in combinations(runs, 2):
            labels = {"model": model, "baseline": baseline, "reference": reference}
            gap = intervals(found[model], annotators, found[baseline])
            yield labels | (widened(gap, twice[model], twice[baseline]) if dev else gap)


def seeds_are_the_draws(names: Names, design: Design) -> bool:
    """Whether the independent draws among these runs are the seeds, and not the replicates.

    Folds are never draws: they share their training items, and together make one test set.
    """
    replicates, seeds = (set(part) - {None} for part in zip(*names, strict=True))
    return design == "folds" or (len(seeds) > 1 and (design == "copies" or len(replicates) == 1))


def _annotators(reference: Reference) -> Annotators | None:
    draws = [ratings for ratings in reference.values() if isinstance(ratings, Ratings)]
    return Annotators(*draws) if draws else None


def _mean_influence(
    runs: Runs,
    reference: Reference,
    items: pd.Index,
    classes: Classes,
    design: Design,
    compared: Names,
    losses: Runs | None,
) -> Influence:
    """The influences on the runs' mean score, in the draws that suit all the runs `compared`."""
    by_seed = seeds_are_the_draws(compared, design)
    names = [(seed or 0) if by_seed else replicate for replicate, seed in runs]
    draws = np.unique(names, return_inverse=True)[1]
    count, mean = draws.max() + 1, None
    for draw, ((replicate, seed), predicted) in zip(draws, runs.items(), strict=True):
        q = np.zeros((len(items), len(classes.names)))
        q[items.get_indexer(predicted.index)] = predicted.to_numpy()
        run = _influence(q, truth := reference[replicate], classes)
        if losses and isinstance(truth, Ratings):
            run = run.updated(on_own_labels(losses[replicate, seed], truth))
        if mean is None:
            shape = count, *run.by_item.shape[1:]
            empty = np.zeros((count, len(run.metrics))), np.zeros(shape), 0 * run.by_annotation
            mean = Influence(run.metrics, *empty)
        share = 1 / np.count_nonzero(draws == draw)
        mean.values[draw] += share * run.values[0]
        mean.by_item[draw] += share * run.by_item[0]
        mean.by_annotation[:] += share / count * run.by_annotation
    assert mean
    if design == "folds":
        pool_mcb(mean)
    return mean


def _influence(q: Vector, truth: Ratings | Vector, classes: Classes) -> Influence:
    if isinstance(truth, Ratings):
        return influence_of_ratings(q, calls(q), truth, classes)
    return influence_of_items(q, calls(q), truth, classes)
