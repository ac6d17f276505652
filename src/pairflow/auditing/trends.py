"""Pearson's r of a numeric characteristic with the labels, over levels and over annotators."""

import numpy as np
import pandas as pd
from scipy import stats

from pairflow.auditing.outcomes import outcomes
from pairflow.data.crowd import Crowd
from pairflow.data.pool import most_frequent

STRENGTHS = {0.1: "negligible", 0.4: "weak", 0.7: "moderate", 0.9: "strong", np.inf: "very strong"}
COLUMNS = ["variable", "unit", "n", "r", "p", "outcome", "strength", "reason"]

# Tables with the columns `x, y, annotations, annotators`, keyed by variable, outcome and unit.
Points = dict[tuple[str, str, str], pd.DataFrame]


def trend_points(crowd: Crowd, min_annotations: int) -> Points:
    points = {}
    for variable, numbers in crowd.numbers.items():
        known = numbers.notna().to_numpy()
        x, people = numbers[known], crowd.pool.annotators[known]
        usual = most_frequent(x.astype("category"), people).astype(float)
        for outcome in outcomes(crowd.classes):
            y = outcome.by_class[crowd.rows["label"].cat.codes[known]]
            for unit, values, keys in [("level", x, x.to_numpy()), ("annotator", usual, people)]:
                table = pd.DataFrame({"x": values, "y": y, "who": people}).groupby(keys)
                table = table.agg(
                    x=("x", "first"),
                    y=("y", "mean"),
                    annotations=("y", "size"),
                    annotators=("who", "nunique"),
                )
                least = min_annotations if unit == "level" else 1
                points[variable, outcome.name, unit] = table[table["annotations"] >= least]
    return points


def trends_table(points: Points) -> pd.DataFrame:
    rows = []
    for (variable, outcome, unit), table in points.items():
        r, p, strength, reason = np.nan, np.nan, "", ""
        if len(table) < 3:
            reason = "fewer than three points"
        elif table[["x", "y"]].round(12).nunique().min() < 2:
            reason = "the points do not vary"
        else:
            r, p = stats.pearsonr(table["x"], table["y"])
            strength = next(name for bound, name in STRENGTHS.items() if abs(r) < bound)
        rows.append((variable, unit, len(table), r, p, outcome, strength, reason))
    return pd.DataFrame(rows, columns=COLUMNS)
