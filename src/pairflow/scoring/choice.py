"""Which way to adjust does best on the dev items, so that nobody chooses on the test items."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pairflow.data.examples import distributions
from pairflow.scoring.metrics import brier_by_item

COLUMNS = ["dataset", "best", "brier", "gap", "low", "high"]


def dev_losses(predicted: Sequence[pd.DataFrame], reference: pd.DataFrame) -> pd.DataFrame:
    """By item: its `weight`, and its Brier score as a mean over the seeds' predictions."""
    t = distributions(reference)
    by_seed = [brier_by_item(q.loc[reference.index].to_numpy(), t) for q in predicted]
    return reference[["weight"]].assign(brier=np.mean(by_seed, axis=0))


def choice_table(losses: pd.DataFrame, rivals: Sequence[Sequence[str]]) -> pd.DataFrame:
    """Within each group of `rivals`, each dataset's Brier score less the best one's.

    `losses` has `dataset, replicate, item, weight, brier`.
    """
    rows = []
    for group in rivals:
        wide = losses[losses["dataset"].isin(group)]
        wide = wide.pivot(index=["replicate", "item", "weight"], columns="dataset", values="brier")
        wide = wide[[name for name in group if name in wide]].dropna()
        if wide.shape[1] < 2 or wide.empty:
            continue
        weights = wide.index.get_level_values("weight").to_numpy()
        weights = weights / weights.sum()
        means = pd.Series(weights @ wide.to_numpy(), wide.columns)
        best = means.idxmin()
        for name, mean in means.items():
            gap = mean - means[best]
            reach = 1.96 * _standard_error(weights * (wide[name] - wide[best] - gap))
            rows.append((name, best, mean, gap, gap - reach, gap + reach))
    return pd.DataFrame(rows, columns=COLUMNS)


def _standard_error(residuals: pd.Series) -> float:
    """Of their sum, clustered both by item and by replicate (Cameron, Gelbach and Miller)."""

    def variance(totals: pd.Series) -> float:
        return float(len(totals) * totals.var()) if len(totals) > 1 else 0.0

    by_item, by_replicate = (
        variance(residuals.groupby(key).sum()) for key in ("item", "replicate")
    )
    if residuals.index.get_level_values("item").nunique() < 2:
        return np.inf
    return float(np.sqrt(max(by_item + by_replicate - variance(residuals), by_item, by_replicate)))
