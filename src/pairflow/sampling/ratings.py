"""What each dataset's test scores rest on: real annotations and their weights, or else items."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from pairflow.base.slugs import table_name
from pairflow.data.arrays import Vector
from pairflow.data.crowd import Crowd
from pairflow.data.examples import distributions
from pairflow.data.tables import load_table
from pairflow.scoring.influence import Ratings
from pairflow.scoring.reweighing import Reweighing

# By reference, dataset and replicate.
References = dict[str, dict[str, dict[int, Ratings | Vector]]]


def simulated_references(
    tables: dict[tuple[str, int], pd.DataFrame], items: pd.Index
) -> References:
    """Each item's weight of each class, from the stacked references by dataset and replicate."""
    found: References = {}
    for (dataset, replicate), table in tables.items():
        places = items.get_indexer(table["item"])
        totals = distributions(table) * table["weight"].to_numpy()[:, None]
        for name, rows in table.groupby("reference", sort=False).indices.items():
            by_item = np.zeros((len(items), totals.shape[1]))
            by_item[places[rows]] = totals[rows]
            found.setdefault(name, {}).setdefault(dataset, {})[replicate] = by_item
    return found


def real_references(
    weighed: Path, pools: Iterable[tuple[str, int]], crowd: Crowd, basis: str
) -> References:
    """`pools` names datasets and replicates, of which `weighed` has the rows."""

    @cache
    def population(replicate: int) -> Ratings:
        rows = load_table(weighed / "population" / table_name("rows", replicate))
        return population_ratings(crowd, rows, basis)

    found: References = {}
    for dataset, replicate in pools:
        by_name = {"population": population(replicate)} if crowd.pool.targets else {}
        rows = load_table(weighed / "pools" / table_name(dataset, replicate))
        for name, ratings in (by_name | {"pool": pool_ratings(crowd, rows)}).items():
            found.setdefault(name, {}).setdefault(dataset, {})[replicate] = ratings
    return found


def pool_ratings(crowd: Crowd, rows: pd.DataFrame) -> Ratings:
    """`rows` has a dataset's annotations, as their `row` in the crowd and their `split`."""
    weights = np.zeros(len(crowd.rows))
    weights[rows["row"]] = rows["split"] == "test"
    items, labels = (crowd.rows[name].cat.codes.to_numpy() for name in ("item", "label"))
    return Ratings(items, crowd.pool.annotators, labels, weights)


def population_ratings(crowd: Crowd, rows: pd.DataFrame, basis: str) -> Ratings:
    """`rows` also has each one's `weight`, which was fitted to the training annotations."""
    weights, counted = np.zeros(len(crowd.rows)), np.zeros(len(crowd.rows), bool)
    weights[rows["row"]], counted[rows["row"]] = rows["weight"], rows["split"] == "train"
    tested = pool_ratings(crowd, rows)
    reweighing = Reweighing(replace(crowd.pool, counted=counted), basis, weights)
    return replace(tested, weights=tested.weights * weights, reweighing=reweighing)
