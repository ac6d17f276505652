"""What a study found, in a few sentences."""

from collections.abc import Iterator
from itertools import chain

import pandas as pd

from pairflow.base.prose import listed, shown
from pairflow.data.votes import FEW_ANNOTATORS
from pairflow.settings.study import Dataset, Study

MOST_SENTENCES, MOST_NAMED = 8, 3


def at_largest_beta(table: pd.DataFrame) -> pd.DataFrame:
    return table[~(table["beta"] < table["beta"].max())]  # all, where there is no β


def answer(tables: dict[str, pd.DataFrame], study: Study) -> list[str]:
    """The main findings at the largest β, those on all the items first."""
    scores = at_largest_beta(tables["comparison"])
    is_part = {name: not subset.is_whole for name, subset in study.subsets.items()}
    scores = scores.sort_values("subset", key=lambda names: names.map(is_part), kind="stable")
    sentences = []
    for _, rows in scores.groupby(["subset", "task", "model"], sort=False):
        first = rows.iloc[0]
        model_tables = {
            name: _alike(table, first)
            for name, table in tables.items()
            if "model" in table and "beta" in table
        }
        beta = "" if pd.isna(first["beta"]) else f" at β = {first['beta']:g}"
        parts = [
            *_calibration(rows.set_index("dataset"), model_tables, study),
            *_choice(model_tables),
            *_groups(model_tables, study),
        ]
        subset = first["subset"]
        items = "all items" if subset == "all" and not is_part[subset] else f"the subset {subset}"
        sentences.append(f"{first['task']}, {first['model']}{beta}, on {items}: {' '.join(parts)}")
    if len(sentences) > MOST_SENTENCES:
        sentences[MOST_SENTENCES:] = ["The others are in the table below."]
    return sentences


def _alike(table: pd.DataFrame, row: pd.Series) -> pd.DataFrame:
    keys = ["task", "subset", "model"]
    return table[(table[keys] == row[keys]).all(axis=1) & ~(table["beta"] < row["beta"])]


def _pool_of(dataset: Dataset) -> object:
    """What two datasets must share for their difference to be that of adjusting."""
    ties = dataset.labels == "hard" and dataset.ties
    return dataset.pool, dataset.keep_annotators, ties, dataset.item_weights


def _calibration(
    rows: pd.DataFrame, tables: dict[str, pd.DataFrame], study: Study
) -> Iterator[str]:
    metric = "bias" if "bias" in set(tables["summary"]["metric"]) else "mcb"
    reference = rows["reference"].iloc[0]
    what = "bias against" if metric == "bias" else "distance from the mean labels of"
    form = "+.1f" if metric == "bias" else ".1f"
    points = {name: shown(100 * bias, form) for name, bias in rows["bias"].items()}
    datasets = {name: dataset for name, dataset in study.datasets.items() if name in points}
    pairs = {
        plain: [
            name
            for name, other in datasets.items()
            if other.is_aligned and _pool_of(other) == _pool_of(dataset)
        ]
        for plain, dataset in datasets.items()
        if not dataset.is_aligned
    }
    pairs = {plain: adjusted for plain, adjusted in pairs.items() if adjusted}
    opening = f"adjusting takes the {what} the {reference}"
    changes = tables["intervals"].query("metric == 'mcb' and reference == @reference")
    for plain, adjusted in pairs.items():
        if len(adjusted) > MOST_NAMED:
            low, high = (points[name] for name in rows["bias"][adjusted].agg(["idxmin", "idxmax"]))
            ends = f"between {low} and {high}"
        else:
            ends = ", and to ".join(
                f"{points[name]} ({name}{_paired(changes, name, plain)})" for name in adjusted
            )
        yield f"{opening} from {points[plain]} points ({plain}) to {ends}."
        opening = "It takes it"
    paired = {*pairs, *chain(*pairs.values())}
    if each := listed(f"{points[name]} on {name}" for name in datasets if name not in paired):
        yield f"It is {each}." if pairs else f"the {what} the {reference}, in points, is {each}."


def _paired(table: pd.DataFrame, dataset: str, baseline: str) -> str:
    """Judged by the bias's size: its mere change is known even where the true rate is not."""
    pair = table["dataset"].isin([dataset, baseline]) & table["baseline"].isin([dataset, baseline])
    if not len(rows := table[pair & table["low"].notna()]):
        return ""
    row = rows.iloc[0]
    sign = 100 if row["dataset"] == dataset else -100
    low, high = sorted([sign * row["low"], sign * row["high"]])
    change, *ends = (shown(points, "+.1f") for points in (sign * row["value"], low, high))
    verdict = "within chance" if low <= 0 <= high else "beyond chance"
    return (
        f": a run's bias changes in size by {change}, {verdict}, 95% interval {' to '.join(ends)}"
    )


def _choice(tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    if (table := tables.get("choice")) is None:
        return
    for best, rows in table.groupby("best", sort=False):
        others = rows[rows["dataset"] != best]
        beaten, close = others["dataset"][others["low"] > 0], others["dataset"][others["low"] <= 0]
        if beaten.empty:
            yield f"On the dev items, {listed(rows['dataset'])} cannot be told apart."
        elif close.empty:
            yield f"On the dev items, {best} does best, ahead of {listed(beaten)}."
        else:
            yield (
                f"On the dev items, {best} does best: it is ahead of {listed(beaten)}, but cannot "
                f"be told apart from {listed(close)}."
            )
        if pd.notna(score := rows.iloc[0].get("test_brier")):
            yield (
                "If each replicate takes the one that does best on its own dev items, the Brier "
                f"score on the test items is {score:.4f}."
            )


def _groups(tables: dict[str, pd.DataFrame], study: Study) -> Iterator[str]:
    if (table := tables.get("fairness")) is None:
        return
    table = table[(table["variable"] != "") & (table["annotators"] >= FEW_ANNOTATORS)]
    means = table.groupby(["metric", "dataset", "variable", "level"])["value"].mean().dropna()
    means = means.groupby(["metric", "dataset"]).median()
    metrics = ["adjusted_disparate_impact", "matched_adjusted_disparate_impact"]
    names = [name for name in study.datasets if all((m, name) in means.index for m in metrics)]
    if names:
        plain = listed(f"{means[metrics[0], name]:.2f} on {name}" for name in names)
        matched = listed(f"{means[metrics[1], name]:.2f}" for name in names)
        yield (
            f"The median group's adjusted disparate impact is {plain}; "
            f"at a matched positive rate, {matched}."
        )
