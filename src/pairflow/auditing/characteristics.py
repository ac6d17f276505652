"""Which characteristics matter beyond chance, and what weighing on each would cost."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pairflow.auditing.chance import on_average, on_single_items, p_value, undoing_shifts
from pairflow.auditing.outcomes import outcomes
from pairflow.auditing.shift import overall_table, shift_table
from pairflow.base.errors import InputError
from pairflow.data.arrays import Vector
from pairflow.data.crowd import MISSING, Crowd
from pairflow.data.pool import most_frequent, shares_by
from pairflow.estimating.variances import (
    ANNOTATOR,
    GROUPS,
    GROUPS_ON_ITEMS,
    NOISE,
    Term,
    design_of,
    variances_of,
)
from pairflow.settings.options import Weighting
from pairflow.weighting.weights import effective_size, weights_of

ALPHA = 0.05  # the chance that any characteristic is named where none matters
COLUMNS = [
    *("variable", "differs_on_average", "differs_on_items", "mean_gap", "item_gap"),
    *("p_average", "p_items", "outcome", "shift", "low", "high"),
    *("effective_annotators", "effective_sample", "item_bias", "best_part"),
]


def characteristics_table(crowd: Crowd, weighting: Weighting, trends: pd.DataFrame) -> pd.DataFrame:
    """The columns from `outcome` on are those of weighing on that variable alone."""
    tests = 2 * crowd.groups.shape[1]
    y, rows = _outcomes(crowd), []
    for variable in crowd.groups:
        row, variances = _gaps(crowd, variable, y, most_draws=max(1000, 100 * tests))
        slopes = trends[(trends["variable"] == variable) & (trends["unit"] == "annotator")]
        if len(slopes := slopes["p"].dropna()):  # a trend can hide among many small levels
            row["p_average"] = min(2 * min(row["p_average"], len(slopes) * slopes.min()), 1)
        rows.append({"variable": variable} | row | _weighed(crowd, variable, weighting, variances))
    table = pd.DataFrame(rows, columns=COLUMNS)
    table = table.astype(dict.fromkeys(set(COLUMNS[3:]) - {"outcome"}, float))
    bound = ALPHA / max(tests, 1)  # Bonferroni's
    return table.assign(
        differs_on_average=table["p_average"] <= bound, differs_on_items=table["p_items"] <= bound
    )


def that_matter(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of `characteristics_table` whose groups differ beyond chance."""
    return table[table["differs_on_average"] | table["differs_on_items"]]


def variance_table(crowd: Crowd, characteristics: pd.DataFrame) -> pd.DataFrame:
    """From one model, which has the characteristics that matter beyond chance."""
    levels = {
        name: crowd.groups[name].cat.codes.to_numpy()
        for name in that_matter(characteristics)["variable"]
    }
    design = design_of(crowd.rows["item"].cat.codes.to_numpy(), crowd.pool.annotators, levels)
    found = variances_of(design, _outcomes(crowd))
    table = pd.DataFrame(list(found), columns=["source", "variable"]).assign(
        variance=found.values()
    )
    return table.assign(share=table["variance"] / (table["variance"].sum() or np.nan))


def _outcomes(crowd: Crowd) -> Vector:
    """A row per annotation. Unordered classes are halved, as two would have the variance of one."""
    by_class = np.column_stack([outcome.by_class for outcome in outcomes(crowd.classes)])
    return np.asarray(by_class[crowd.rows["label"].cat.codes] / np.sqrt(min(by_class.shape[1], 2)))


def _gaps(
    crowd: Crowd, variable: str, y: Vector, most_draws: int
) -> tuple[dict[str, Any], dict[Term, float]]:
    """A gap is the root mean square difference of two levels, less sampling noise."""
    known = (crowd.groups[variable] != MISSING).to_numpy()
    if not known.any():
        return {"p_average": np.nan}, {}
    usual = most_frequent(crowd.groups[variable][known], crowd.pool.annotators[known])
    items, people, levels = (
        pd.factorize(codes, sort=True)[0]
        for codes in (
            crowd.rows["item"].cat.codes[known],
            crowd.pool.annotators[known],
            usual.cat.codes,
        )
    )
    if not levels.any():
        return {"p_average": np.nan}, {}
    y, by_annotator = y[known], levels[np.unique(people, return_index=True)[1]]
    unbiased = variances_of(design_of(items, people, {variable: levels}), y, may_be_negative=True)
    variances = {term: float(np.maximum(variance, 0)) for term, variance in unbiased.items()}
    # From a model without the groups, so that the statistic is the same however they are dealt.
    plain = variances_of(design_of(items, people, {}), y)
    likeness = np.nan_to_num(plain[ANNOTATOR]) / plain[NOISE] if plain[NOISE] > 0 else 1
    weights = undoing_shifts(items, levels, crowd.rows["label"].cat.codes.to_numpy()[known])
    return {
        "mean_gap": np.sqrt(2 * variances[Term(GROUPS, variable)]),
        "item_gap": np.sqrt(2 * variances[Term(GROUPS_ON_ITEMS, variable)]),
        "p_average": p_value(on_average(items, people, y, likeness), by_annotator, most_draws),
        "p_items": p_value(on_single_items(items, people, y, weights), by_annotator, most_draws),
    }, variances


def _weighed(
    crowd: Crowd, variable: str, weighting: Weighting, variances: dict[Term, float]
) -> dict[str, Any]:
    if variable not in crowd.targets or not variances:
        return {}
    strata = crowd.groups[[variable]]
    pool = replace(crowd.pool, strata=strata, targets={variable: crowd.targets[variable]})
    try:
        weights = weights_of(pool, weighting)
    except InputError:  # nobody stands for some level, which the findings say
        return {}
    alone = replace(crowd, pool=pool)
    shifts = shift_table(alone, weighting, overall := overall_table(alone, weights))
    largest = shifts.loc[(shifts["shift"].abs() / shifts["se"]).fillna(0).idxmax()]
    sample = effective_size(weights) / len(weights)
    # On one item, the pool's skew costs a squared bias, and full weights cost added variance.
    skew = shares_by(strata[variable], weights) - shares_by(strata[variable], np.ones(len(weights)))
    bias = variances[Term(GROUPS_ON_ITEMS, variable)] * (skew @ skew)
    noise = np.nansum([variances[NOISE], variances[ANNOTATOR]])
    cost = (1 / sample - 1) * noise * crowd.rows["item"].nunique() / len(weights)
    return dict(largest[["outcome", "shift", "low", "high"]]) | {
        "effective_annotators": overall["effective_annotators"].iloc[-1],
        "effective_sample": sample,
        "item_bias": np.sqrt(bias),
        "best_part": bias / (bias + cost) if bias > 1e-12 else 0 * bias,
    }
