"""A study's intervals for each dataset's mean score over its runs, and for their differences."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from pairflow.data.arrays import Vector
from pairflow.data.labels import Classes, calls
from pairflow.scoring.influence import Influence, influence_of_items, influence_of_ratings
from pairflow.scoring.intervals import Annotators, as_table, intervals
from pairflow.weighting.rates import Ratings

Runs = dict[tuple[int, int | None], pd.DataFrame]  # test predictions, by replicate and seed
# What runs are scored against, by replicate: real annotations or, in a simulation, each item's
# weight of each class.
Reference = Mapping[int, Ratings | Vector]


def study_intervals(
    runs: Mapping[str, Runs],
    references: Mapping[str, Mapping[str, Reference]],
    items: pd.Index,
    classes: Classes,
    copies: bool,
) -> pd.DataFrame:
    """`runs` and each reference are keyed by dataset. `copies` is true if replicates share data."""
    blocks = []
    for reference, truths in references.items():
        found = {
            name: _mean_influence(runs[name], truths[name], items, classes, copies) for name in runs
        }
        annotators = {name: _annotators(truths[name]) for name in runs}
        for name in runs:
            labels = {"dataset": name, "baseline": "", "reference": reference}
            blocks.append(labels | intervals(found[name], annotators[name]))
        for baseline, name in combinations(runs, 2):
            # While some runs are missing, two datasets cannot be paired.
            if list(runs[name]) == list(runs[baseline]):
                labels = {"dataset": name, "baseline": baseline, "reference": reference}
                blocks.append(labels | intervals(found[name], annotators[name], found[baseline]))
    return as_table(blocks)


def _annotators(reference: Reference) -> Annotators | None:
    draws = [ratings for ratings in reference.values() if isinstance(ratings, Ratings)]
    return Annotators(*draws) if draws else None


def _mean_influence(
    runs: Runs, reference: Reference, items: pd.Index, classes: Classes, copies: bool
) -> Influence:
    """The influences on a dataset's mean score over its runs.

    Runs are grouped into independent draws: by replicate, or by seed if only the seeds differ.
    """
    replicates, seeds = (set(part) for part in zip(*runs, strict=True))
    by_seed = len(seeds) > 1 and (copies or len(replicates) == 1)
    draws = pd.factorize(np.array([seed if by_seed else replicate for replicate, seed in runs]))[0]
    count, mean = draws.max() + 1, None
    for draw, ((replicate, _), predicted) in zip(draws, runs.items(), strict=True):
        q = np.zeros((len(items), len(classes.names)))
        q[items.get_indexer(predicted.index)] = predicted.to_numpy()
        if isinstance(truth := reference[replicate], Ratings):
            run = influence_of_ratings(q, calls(q), truth, classes)
        else:
            run = influence_of_items(q, calls(q), truth, classes)
        if mean is None:
            shape = count, *run.by_item.shape[1:]
            empty = np.zeros((count, len(run.metrics))), np.zeros(shape), 0 * run.by_annotation
            mean = Influence(run.metrics, *empty)
        share = 1 / np.count_nonzero(draws == draw)
        mean.values[draw] += share * run.values[0]
        mean.by_item[draw] += share * run.by_item[0]
        mean.by_annotation[:] += share / count * run.by_annotation
    assert mean
    return mean
