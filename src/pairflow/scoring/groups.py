"""Anyone's models against each group of annotators, and the groups that they serve badly."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
from scipy.special import stdtrit

from pairflow.data.crowd import MISSING
from pairflow.data.labels import Classes
from pairflow.data.votes import FEW_ANNOTATORS
from pairflow.scoring.influence import Ratings
from pairflow.scoring.intervals import NO_WIDTH, Annotators, Block, intervals, standard_errors
from pairflow.scoring.judging import Model


def group_scores(
    models: dict[str, Model], pool: Ratings, groups: pd.DataFrame, classes: Classes
) -> Iterator[Block]:
    """Against each of a group's annotations, on the items that it rated."""
    for variable, levels in groups.items():
        for code, rows in sorted(levels.groupby(levels.cat.codes.to_numpy()).indices.items()):
            if (level := levels.cat.categories[code]) == MISSING:
                continue
            items, ratings = pool.where(rows)
            annotators = Annotators(ratings)
            labels: Block = {"reference": "annotation", "group": f"{variable}={level}"}
            labels |= {"annotators": len(pd.unique(ratings.annotators))}
            for name, model in models.items():
                influence = Model(model.q[items], model.called[items]).influence(ratings, classes)
                yield {"model": name} | labels | intervals(influence, annotators)


def ranked_groups(scores: pd.DataFrame, model: str) -> pd.DataFrame:
    """Its Brier scores by group, the worst first, where there are enough annotators to judge."""
    rows = scores[(scores["model"] == model) & (scores["metric"] == "brier")]
    rows = rows[rows["annotators"] >= FEW_ANNOTATORS].set_index("group")
    return rows.sort_values("value", ascending=False, kind="stable")


def clearly_worse(
    models: dict[str, Model],
    scores: pd.DataFrame,
    pool: Ratings,
    groups: pd.DataFrame,
    classes: Classes,
) -> dict[str, list[str]]:
    """Of each model's worst group and its most surely bad one, those worse than the whole pool.

    Some group is always the worst, so the bar rises with their number (Bonferroni).
    """
    levels = {
        f"{variable}={level}": (column, level)
        for variable, column in groups.items()
        for level in column.cat.categories
    }
    found: dict[str, list[str]] = {name: [] for name in models}
    for name, model in models.items():
        if len(ranked := ranked_groups(scores, name)) < 2:
            continue
        whole = model.influence(pool, classes).only(["brier"])
        surest = ((ranked["value"] - whole.values.item()) / ranked["se"]).fillna(0).idxmax()
        for group in dict.fromkeys([ranked.index[0], surest]):
            column, level = levels[group]
            part = replace(pool, weights=(column == level).to_numpy(float))
            gap = model.influence(part, classes).only(["brier"]) - whole
            se, freedom = standard_errors(gap, Annotators(part))
            if gap.values.item() > stdtrit(freedom, 1 - 0.025 / len(ranked)) * se > NO_WIDTH:
                found[name].append(group)
    return found
