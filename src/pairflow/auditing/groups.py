"""Who annotated: each group's size and label rates, and how the work is spread."""

import numpy as np
import pandas as pd

from pairflow.auditing.outcomes import class_shares, interval, outcomes
from pairflow.base.notes import Notes
from pairflow.base.prose import listed
from pairflow.data.arrays import Codes, Vector
from pairflow.data.crowd import MISSING, Crowd
from pairflow.data.pool import Pool, most_frequent
from pairflow.data.votes import FEW_ANNOTATORS, Votes

Groups = dict[str, dict[str, Votes]]  # by variable and level


def groups_table(crowd: Crowd, votes: Groups, rates: pd.DataFrame) -> pd.DataFrame:
    """`share` is of the annotations whose level is known, as the population's shares are."""
    rows, items = [], crowd.rows["item"].nunique()
    for variable, levels in crowd.groups.items():
        annotators = annotators_per_level(levels, crowd.pool.annotators)
        counts, target = levels.value_counts(sort=False), crowd.targets.get(variable, {})
        shares = counts.drop(MISSING, errors="ignore")
        for level, count in counts.items():
            level_votes = votes[variable].get(level)
            rows.append(
                {"variable": variable, "level": level, "annotators": annotators[level]}
                | {"annotations": count, "share": (shares / shares.sum()).get(level, np.nan)}
                | {"target_share": target.get(level, np.nan)}
                | {"items_covered": len(level_votes.items) / items if level_votes else 0.0}
                | {
                    "top_annotator_share": np.bincount(level_votes.annotators).max() / count
                    if level_votes
                    else np.nan
                }
                | {"few_annotators": annotators[level] < FEW_ANNOTATORS}
            )
    first = ["variable", "level", "annotators", "annotations", "share", "target_share"]
    last = ["items_covered", "top_annotator_share", "few_annotators"]
    positive = rates[: len(rates) * crowd.classes.binary].rename(columns={"value": "positive_rate"})
    table = pd.DataFrame(rows, columns=first + last).merge(positive, "left", ["variable", "level"])
    return table[[*first, "positive_rate", "low", "high", *last]]


def annotators_per_level(levels: pd.Series, annotators: Codes) -> pd.Series:
    """Each annotator counts once: in the level that they gave most often, if they gave any."""
    gave_one = np.bincount(annotators, levels != MISSING) > 0
    counted = ((levels != MISSING) | ~gave_one[annotators]).to_numpy()
    usual = most_frequent(levels[counted], annotators[counted])
    return usual.iloc[np.unique(annotators[counted], return_index=True)[1]].value_counts()


def thin_levels(pool: Pool) -> list[str]:
    return [
        f"{name} {level}"
        for name, levels in pool.strata.items()
        for level, count in annotators_per_level(levels, pool.annotators).items()
        if level in pool.targets[name] and count < FEW_ANNOTATORS
    ]


def warn_of_thin_levels(pool: Pool, notes: Notes) -> None:
    if thin := thin_levels(pool):
        notes.warnings.append(
            f"Fewer than {FEW_ANNOTATORS} annotators stand for {listed(thin)}, so the population's "
            "rate rests on their habits. Merge levels with --recode, or recruit more."
        )


def rates_table(crowd: Crowd, votes: Groups) -> pd.DataFrame:
    classes, rows = crowd.classes, []
    shown = outcomes(classes) + class_shares(classes) * (classes.ordered and not classes.binary)
    for variable, levels in votes.items():
        for level, level_votes in levels.items():
            for outcome in shown:
                y = outcome.by_class[level_votes.labels]
                ends = interval(y, np.ones(len(y)), level_votes.annotators, outcome.is_share)
                rows.append((variable, level, outcome.name, y.mean(), *ends))
    table = pd.DataFrame(rows, columns=["variable", "level", "outcome", "value", "low", "high"])
    return table.astype(dict.fromkeys(["value", "low", "high"], float))


def workloads(crowd: Crowd) -> Vector:
    """Annotations per annotator, the busiest first."""
    counts = np.bincount(crowd.pool.annotators)
    return np.sort(counts[counts > 0])[::-1].astype(float)


def per_item(crowd: Crowd) -> pd.Series:
    """How many items have each number of annotations."""
    counts = crowd.rows["item"].value_counts()
    return counts[counts > 0].value_counts().sort_index()
