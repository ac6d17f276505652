"""What each dataset's test scores rest on: real annotations and their weights, or else items."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from pairflow.base.slugs import table_name
from pairflow.data.arrays import Vector
from pairflow.data.crowd import Crowd
from pairflow.data.examples import distributions
from pairflow.data.tables import load_table
from pairflow.sampling.replicates import ratings_on
from pairflow.weighting.rates import Panel, Ratings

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


def real_references(weighed: Path, pools: Iterable[tuple[str, int]], crowd: Crowd) -> References:
    """`pools` names datasets and replicates, of which `weighed` has the rows."""

    @cache
    def population(replicate: int) -> Ratings:
        rows = load_table(weighed / "population" / table_name("rows", replicate))
        return on_test_items(crowd, rows, as_population=True)

    found: References = {}
    for dataset, replicate in pools:
        by_name = {"population": population(replicate)} if crowd.pool.targets else {}
        rows = load_table(weighed / "pools" / table_name(dataset, replicate))
        by_name["pool"] = on_test_items(crowd, rows, as_population=False)
        for name, ratings in by_name.items():
            found.setdefault(name, {}).setdefault(dataset, {})[replicate] = ratings
    return found


def on_test_items(crowd: Crowd, rows: pd.DataFrame, as_population: bool) -> Ratings:
    """`rows` has some of the annotations, as their `row` in the crowd and their `split`."""
    split = rows.set_index("row")["split"].reindex(range(len(crowd.rows)))
    return ratings_on(Panel.of(crowd.rows, crowd.pool), split, ["test"], as_population)
