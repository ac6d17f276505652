"""Who annotated: each group's size and label rates, and how the work is spread."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pairflow.auditing.outcomes import class_shares, outcomes, values_of, with_ends
from pairflow.data.arrays import Vector
from pairflow.data.crowd import MISSING, Crowd
from pairflow.data.votes import FEW_ANNOTATORS, Votes
from pairflow.scoring.means import Levels
from pairflow.weighting.few_people import annotators_per_level
from pairflow.weighting.rates import Panel

Groups = dict[str, dict[str, Votes]]  # by variable and level
KEYS = ["variable", "level"]
RATE_COLUMNS = ["outcome", "value", "low", "high", "on_same_items", "own_items", "annotators"]


def groups_table(crowd: Crowd, votes: Groups, rates: pd.DataFrame) -> pd.DataFrame:
    """A row per level. Like the population's shares, `share` leaves out missing levels."""
    rows, items = [], crowd.rows["item"].nunique()
    for variable, levels in crowd.groups.items():
        annotators = annotators_per_level(levels, crowd.pool.annotators)
        counts, target = levels.value_counts(sort=False), crowd.targets.get(variable, {})
        known = counts.drop(MISSING, errors="ignore")
        for level, count in counts.items():
            row = {"variable": variable, "level": level, "annotators": annotators[level]}
            row |= {"annotations": count, "share": (known / known.sum()).get(level, np.nan)}
            row |= {"target_share": target.get(level, np.nan), "items_covered": 0.0}
            if own := votes[variable].get(level):
                row["items_covered"] = len(own.items) / items
                row["top_annotator_share"] = np.bincount(own.annotators).max() / len(own.annotators)
            rows.append(row | {"few_annotators": annotators[level] < FEW_ANNOTATORS})
    first = [*KEYS, "annotators", "annotations", "share", "target_share"]
    last = ["items_covered", "top_annotator_share", "few_annotators"]
    positive = rates[: len(rates) * crowd.classes.binary].rename(columns={"value": "positive_rate"})
    positive = positive.drop(columns="annotators")
    table = pd.DataFrame(rows, columns=first + last).merge(positive, "left", KEYS)
    compared = rates[rates["on_same_items"]].set_index(KEYS).index
    table["on_same_items"] = table.set_index(KEYS).index.isin(compared)
    return table[[*first, "positive_rate", "low", "high", *last, "on_same_items", "own_items"]]


def rates_table(crowd: Crowd, panel: Panel) -> pd.DataFrame:
    """Each level's rates.

    `value` is the estimate for all the items, and holds if `on_same_items` is true. `own_items` is
    the plain rate on the items that the level rated.
    """
    classes, rows = crowd.classes, []
    shown = outcomes(classes) + class_shares(classes) * (classes.ordered and not classes.binary)
    y, counted = values_of(shown, panel.labels), panel.pool.counts_for > 0
    for variable, levels in crowd.groups.items():
        people = pd.Series(panel.pool.annotators[counted]).groupby(levels.array[counted]).nunique()
        is_missing = (levels == MISSING).to_numpy()
        for used in (part for part in (counted & ~is_missing, counted & is_missing) if part.any()):
            compared = Levels(panel.as_pool(used), levels, y)
            for level in compared.present:
                mean, own = compared.mean(level), compared.on_own_items(level)
                mean = mean if people[level] > 1 else replace(mean, se=np.nan * mean.se)
                is_compared = level != MISSING and level in compared.on_same_items
                rows += [
                    {"variable": variable, "level": level, "outcome": outcome.name}
                    | with_ends(mean, place, outcome)
                    | {"on_same_items": is_compared, "own_items": own[place]}
                    | {"annotators": people[level]}
                    for place, outcome in enumerate(shown)
                ]
    numbers = dict.fromkeys(["value", "low", "high", "own_items"], float)
    return pd.DataFrame(rows, columns=KEYS + RATE_COLUMNS).astype(numbers | {"on_same_items": bool})


def workloads(crowd: Crowd) -> Vector:
    """Annotations per annotator, the busiest first."""
    counts = np.bincount(crowd.pool.annotators)
    return np.sort(counts[counts > 0])[::-1].astype(float)


def per_item(crowd: Crowd) -> pd.Series:
    """How many items have each number of annotations."""
    counts = crowd.rows["item"].value_counts()
    return counts[counts > 0].value_counts().sort_index()
