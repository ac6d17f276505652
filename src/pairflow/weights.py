"""Survey weights."""

from collections.abc import Mapping

import pandas as pd

from pairflow.errors import InputError


def post_stratify(cells: pd.Series, population: Mapping[str, float]) -> pd.Series:
    """w = P / S for each cell: its share of the population over its share of the annotations.

    `cells` names the cell of each annotation. Over them, the weights have mean 1.
    """
    target, pool = pd.Series(population), cells.value_counts(normalize=True)
    if unmatched := sorted(set(target.index) ^ set(pool.index)):
        raise InputError(
            f"No weights can match the pool to the population: only one of them has "
            f"{', '.join(unmatched)}. Merge it with another level, or leave it out of both."
        )
    return target / target.sum() / pool


def effective_size(weights: pd.Series) -> float:
    """Kish's (Σw)² / Σw²."""
    return float(weights.sum() ** 2 / (weights**2).sum())
