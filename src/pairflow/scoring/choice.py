"""Choose the best way to adjust on the dev items, so that nobody chooses on the test items."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pairflow.data.examples import distributions
from pairflow.scoring.metrics import brier_by_item
from pairflow.scoring.summary import RUN_KEYS

COLUMNS = ["dataset", "best", "brier", "gap", "low", "high"]


def dev_losses(predicted: Sequence[pd.DataFrame], reference: pd.DataFrame) -> pd.DataFrame:
    """Each item's `weight`, and its Brier score averaged over the seeds."""
    t = distributions(reference)
    by_seed = [brier_by_item(q.loc[reference.index].to_numpy(), t) for q in predicted]
    return reference[["weight"]].assign(brier=np.mean(by_seed, axis=0))


def choice_table(losses: pd.DataFrame, rivals: Sequence[Sequence[str]]) -> pd.DataFrame:
    """Each dataset's Brier score, and its gap to the best one in its group of `rivals`.

    `losses` has the columns `dataset, replicate, item, weight, brier`.
    """
    rows = []
    for wide in _side_by_side(losses, rivals):
        weights = wide.index.get_level_values("weight").to_numpy()
        weights = weights / weights.sum()
        means = pd.Series(weights @ wide.to_numpy(), wide.columns)
        best = means.idxmin()
        for name, mean in means.items():
            gap = mean - means[best]
            reach = 1.96 * _standard_error(weights * (wide[name] - wide[best] - gap))
            rows.append((name, best, mean, gap, gap - reach, gap + reach))
    return pd.DataFrame(rows, columns=COLUMNS)


def picks_table(
    losses: pd.DataFrame, rivals: Sequence[Sequence[str]], metrics: pd.DataFrame
) -> pd.DataFrame:
    """For each replicate and dataset: the best rival (`pick`), and that rival's `test_brier`.

    A replicate picks on its own dev items only, because another replicate's dev items may be among
    its test items.
    """
    scores = metrics.query("metric == 'brier' and reference == 'population' and group == 'all'")
    tested = scores.groupby(["replicate", "dataset"])["value"].mean().to_dict()
    rows = []
    for wide in _side_by_side(losses, rivals):
        weights = wide.index.get_level_values("weight").to_numpy()
        picks = wide.mul(weights, axis=0).groupby("replicate").sum().idxmin(axis=1)
        rows += [
            (replicate, dataset, pick, tested[replicate, pick])
            for replicate, pick in picks.items()
            for dataset in wide
        ]
    return pd.DataFrame(rows, columns=["replicate", "dataset", "pick", "test_brier"])


def with_picks(choices: pd.DataFrame, picks: list[pd.DataFrame]) -> pd.DataFrame:
    """Add the replicates that picked each dataset (`chosen_in`), and the picks' `test_brier`."""
    if not picks:
        return choices
    table = pd.concat(picks).sort_values("replicate")
    own = table["replicate"].astype("str").where(table["pick"] == table["dataset"])
    by_dataset = table.assign(chosen_in=own).groupby(RUN_KEYS, dropna=False)
    found = by_dataset.agg({"chosen_in": lambda own: " ".join(own.dropna()), "test_brier": "mean"})
    return choices.merge(found.reset_index(), "left", RUN_KEYS).fillna({"chosen_in": ""})


def _side_by_side(losses: pd.DataFrame, rivals: Sequence[Sequence[str]]) -> Iterator[pd.DataFrame]:
    """For each group of rivals, a column of losses per dataset, on the rows that they all have."""
    for group in rivals:
        wide = losses[losses["dataset"].isin(group)]
        wide = wide.pivot(index=["replicate", "item", "weight"], columns="dataset", values="brier")
        wide = wide[[name for name in group if name in wide]].dropna()
        if wide.shape[1] > 1 and len(wide):
            yield wide


def _standard_error(residuals: pd.Series) -> float:
    """The SE of the residuals' sum, clustered by item and replicate (Cameron, Gelbach, Miller)."""

    def variance(totals: pd.Series) -> float:
        return float(len(totals) * totals.var()) if len(totals) > 1 else 0.0

    items, replicates = residuals.groupby("item").sum(), residuals.groupby("replicate").sum()
    if len(items) < 2:
        return np.inf
    by_item, by_replicate = variance(items), variance(replicates)
    return float(np.sqrt(max(by_item + by_replicate - variance(residuals), by_item, by_replicate)))
