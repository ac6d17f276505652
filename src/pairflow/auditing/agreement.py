"""Krippendorff's α and Fleiss' κ among annotators, and Cohen's κ between groups' majorities."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from pairflow.auditing.groups import Groups
from pairflow.data.arrays import Codes, Vector
from pairflow.data.crowd import MISSING, Crowd
from pairflow.data.labels import Classes, majority
from pairflow.data.votes import shared_items, votes_by_level

COLUMNS = ["statistic", "variable", "group_a", "group_b", "items", "value", "reason", "ties"]
ALL_THE_SAME = "every label is the same"
NO_PAIRS = "no item has two annotations"

Value = tuple[float, str]  # the value and "", or NaN and the reason why it is undefined


def agreement_table(crowd: Crowd, votes: Groups, ties: str) -> pd.DataFrame:
    """α and Fleiss' κ use the original labels.

    `alpha_binary` uses the two classes of --positive.
    """
    given = Classes.of(crowd.rows["given"])
    rows: list[tuple[object, ...]] = []
    everyone = pd.Series("", crowd.rows.index, "category")
    for variable, levels in [("", everyone), *crowd.groups.items()]:
        as_classes = votes.get(variable) or votes_by_level(crowd.rows, levels)
        for level, level_votes in votes_by_level(crowd.rows, levels, "given").items():
            found = dict(_among(level_votes.counts, given))
            if given != crowd.classes:
                found["alpha_binary"] = alpha(as_classes[level].counts, 1 - np.eye(2))
            rows += [
                (name, variable, level, "", len(level_votes.items), *result, None)
                for name, result in found.items()
            ]
    for variable, by_level in votes.items():
        winners = {
            level: majority(level_votes.counts, ties) for level, level_votes in by_level.items()
        }
        for a, b in combinations((level for level in by_level if level != MISSING), 2):
            in_a, in_b = shared_items(by_level[a], by_level[b])
            first, second = winners[a][0][in_a], winners[b][0][in_b]
            both = (first >= 0) & (second >= 0)
            tied = np.count_nonzero(winners[a][1][in_a] | winners[b][1][in_b])
            value = cohen_kappa(first[both], second[both])
            rows.append(("cohen_kappa", variable, a, b, int(both.sum()), *value, tied))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"ties": "Int64"})


def _among(counts: Vector, classes: Classes) -> Iterator[tuple[str, Value]]:
    yield "alpha_nominal", alpha(counts, 1 - np.eye(counts.shape[1]))
    if classes.ordered or classes.binary:
        totals = counts[counts.sum(axis=1) > 1].sum(axis=0)
        for name, places in [
            ("ordinal", totals.cumsum() - totals / 2),
            ("interval", classes.values),
        ]:
            yield f"alpha_{name}", alpha(counts, np.subtract.outer(places, places) ** 2)
    yield "fleiss_kappa", fleiss_kappa(counts)


def alpha(counts: Vector, distances: Vector) -> Value:
    """Krippendorff's α = 1 − observed / expected disagreement, from each item's class counts."""
    counts = counts[counts.sum(axis=1) > 1]
    if not len(counts):
        return np.nan, NO_PAIRS
    totals = counts.sum(axis=0)
    if np.count_nonzero(totals) < 2:
        return np.nan, ALL_THE_SAME
    observed = (((counts @ distances) * counts).sum(axis=1) / (counts.sum(axis=1) - 1)).sum()
    return float(1 - observed * (totals.sum() - 1) / (totals @ distances @ totals)), ""


def fleiss_kappa(counts: Vector) -> Value:
    sizes, shares = counts.sum(axis=1), counts.sum(axis=0) / counts.sum()
    if sizes.max() < 2:
        return np.nan, NO_PAIRS
    if sizes.min() < sizes.max():
        return np.nan, "the items have different numbers of annotations"
    agreeing = (counts * (counts - 1)).sum() / (sizes * (sizes - 1)).sum()
    return _beyond_chance(agreeing, float(shares @ shares))


def cohen_kappa(first: Codes, second: Codes) -> Value:
    if not len(first):
        return np.nan, "no item has a majority in both groups"
    classes = max(first.max(), second.max()) + 1
    chance = np.bincount(first, None, classes) @ np.bincount(second, None, classes)
    return _beyond_chance((first == second).mean(), float(chance / len(first) ** 2))


def _beyond_chance(agreeing: float, chance: float) -> Value:
    return (
        (np.nan, ALL_THE_SAME) if chance == 1 else (float((agreeing - chance) / (1 - chance)), "")
    )
