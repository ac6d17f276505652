"""One model's test predictions from all its runs, and their variance between runs."""

from typing import Any

import pandas as pd

from pairflow.data.examples import class_columns
from pairflow.scoring.datasets import Runs
from pairflow.scoring.summary import RUN_KEYS

Tests = dict[str, Runs]  # by dataset


def table_of(tests: Tests) -> pd.DataFrame:
    """One table of all predictions, with `item, p_<class>…, dataset, replicate, seed`."""
    return pd.concat(
        predicted.reset_index().assign(dataset=dataset, replicate=replicate, seed=seed)
        for dataset, runs in tests.items()
        for (replicate, seed), predicted in runs.items()
    ).astype({"item": "str", "seed": "Int64"})


def tests_of(table: pd.DataFrame, datasets: list[str]) -> Tests:
    """The reverse of `table_of`, in the order of `datasets`."""
    tests: Tests = {name: {} for name in datasets}
    runs: Any = table.groupby(["dataset", "replicate", "seed"], dropna=False)
    for (dataset, replicate, seed), rows in runs:
        predicted = rows.set_index("item")[class_columns(rows)]
        tests[dataset][replicate, None if pd.isna(seed) else seed] = predicted
    return {name: of_dataset for name, of_dataset in tests.items() if of_dataset}


def spread(records: list[dict[str, Any]], tests: Tests) -> pd.DataFrame:
    """For each dataset: the variance of its predictions between runs, and its training rows."""
    by_dataset = pd.DataFrame(records).astype({"beta": float}).groupby(RUN_KEYS, dropna=False)
    table = by_dataset["training_rows"].mean().reset_index()
    table.insert(len(RUN_KEYS), "variance", [_variance(tests[name]) for name in table["dataset"]])
    return table


def _variance(runs: Runs) -> float:
    """The variance of an item's predicted probability between runs, averaged over the items."""
    by_item = pd.concat(runs.values()).groupby("item").var().dropna()
    return float(by_item.sum(axis=1).mean() / 2)
