"""Which annotator characteristics matter beyond chance, and what weighting on each would cost."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from pairflow.auditing.chance import on_average, on_single_items, p_value, undoing_shifts
from pairflow.auditing.outcomes import outcomes, values_of
from pairflow.auditing.shift import shift_table, surest
from pairflow.base.errors import InputError
from pairflow.data.arrays import Vector
from pairflow.data.crowd import MISSING, Crowd
from pairflow.data.pool import most_frequent, shares_by
from pairflow.data.votes import LEAST_SHOWN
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
from pairflow.weighting.rates import Panel
from pairflow.weighting.weights import effective_clusters, effective_size, weights_of

ALPHA = 0.05  # the family-wise error rate: the chance of naming any characteristic if none matters
COLUMNS = [
    *("variable", "differs_on_average", "differs_on_items", "mean_gap", "item_gap"),
    *("p_average", "p_items", "outcome", "shift", "low", "high"),
    *("effective_annotators", "effective_sample", "item_bias", "best_part"),
]


def characteristics_table(
    crowd: Crowd, voted: Crowd, weighting: Weighting, groups: pd.DataFrame
) -> pd.DataFrame:
    """A row per characteristic, with tests of whether its groups differ.

    `voted` is `crowd` without repeated annotations. The columns from `outcome` on describe
    weighting on that variable alone. The tests need annotator ids, and at least two levels of
    several people each who rated the same items.
    """
    tests = 2 * crowd.groups.shape[1]
    y, rows = _outcomes(voted), []
    usable = groups["on_same_items"] & (groups["annotators"] >= LEAST_SHOWN)
    compared = usable.groupby(groups["variable"]).sum()
    for variable in crowd.groups:
        row: dict[str, Any] = {}
        variances: dict[Term, float] = {}
        if compared.get(variable, 0) > 1 and crowd.pool.has_ids:
            row, variances = _gaps(voted, variable, y, most_draws=max(1000, 100 * tests))
            if slopes := _trend_tests(voted, variable, y):  # many small levels can hide a trend
                row["p_average"] = min(2 * min(row["p_average"], len(slopes) * min(slopes)), 1)
        rows.append({"variable": variable} | row | _weighed(crowd, variable, weighting, variances))
    table = pd.DataFrame(rows, columns=COLUMNS)
    table = table.astype(dict.fromkeys(set(COLUMNS[3:]) - {"outcome"}, float))
    bar = ALPHA / max(tests, 1)  # Bonferroni
    passes = table[["p_average", "p_items"]].astype("Float64") <= bar
    return table.assign(differs_on_average=passes["p_average"], differs_on_items=passes["p_items"])


def that_matter(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of `characteristics_table` whose groups differ beyond chance."""
    table = table.fillna({"differs_on_average": False, "differs_on_items": False})
    return table[table["differs_on_average"] | table["differs_on_items"]]


def _trend_tests(crowd: Crowd, variable: str, y: Vector) -> list[float]:
    """A p-value per outcome, for a linear trend of the annotators' leans with a numeric variable.

    An annotator's lean is their mean deviation from the mean label of the items that they rated.
    """
    if variable not in crowd.numbers:
        return []
    items, people = crowd.rows["item"].cat.codes.to_numpy(), crowd.pool.annotators
    leans = pd.DataFrame(y) - pd.DataFrame(y).groupby(items).transform("mean")
    used = crowd.numbers[variable].notna().to_numpy() & (np.bincount(items)[items] > 1)
    usual = most_frequent(crowd.numbers[variable][used].astype("category"), people[used])
    x = usual.astype(float).groupby(people[used]).first()
    by_annotator = leans[used].groupby(people[used]).mean().round(12)
    if len(x) < 3 or x.nunique() < 2:
        return []
    return [
        stats.pearsonr(x, lean).pvalue for _, lean in by_annotator.items() if lean.nunique() > 1
    ]


def variance_table(crowd: Crowd, characteristics: pd.DataFrame) -> pd.DataFrame:
    """The variance components of one model that has every characteristic that matters."""
    levels = {
        name: crowd.groups[name].cat.codes.to_numpy()
        for name in that_matter(characteristics)["variable"]
    }
    design = design_of(crowd.rows["item"].cat.codes.to_numpy(), crowd.pool.annotators, levels)
    found = variances_of(design, _outcomes(crowd))
    table = pd.DataFrame(list(found)).assign(variance=found.values())
    return table.assign(share=table["variance"] / (table["variance"].sum() or np.nan))


def _outcomes(crowd: Crowd) -> Vector:
    """The outcome values, with a row per annotation.

    With unordered classes the variance is halved, so that two indicators count as one outcome.
    """
    y = values_of(outcomes(crowd.classes), crowd.rows["label"].cat.codes.to_numpy())
    return np.asarray(y / np.sqrt(min(y.shape[1], 2)))


def _gaps(
    crowd: Crowd, variable: str, y: Vector, most_draws: int
) -> tuple[dict[str, Any], dict[Term, float]]:
    """The sizes and p-values of the gaps between a variable's levels, and the variance components.

    A gap is the root mean square difference between two levels, corrected for sampling noise.
    """
    known = (crowd.groups[variable] != MISSING).to_numpy()
    annotators = crowd.pool.annotators[known]
    usual = most_frequent(crowd.groups[variable][known], annotators)
    if usual.nunique() < 2:
        return {"p_average": np.nan}, {}
    sources = crowd.rows["item"].cat.codes[known], annotators, usual.cat.codes
    items, people, levels = (pd.factorize(codes, sort=True)[0] for codes in sources)
    y, by_annotator = y[known], levels[np.unique(people, return_index=True)[1]]
    unbiased = variances_of(design_of(items, people, {variable: levels}), y, may_be_negative=True)
    variances = {term: float(np.maximum(variance, 0)) for term, variance in unbiased.items()}
    # Fit this without the groups, so that every permutation is judged by the same statistic.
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
    if variable not in crowd.targets:
        return {}
    strata, target = crowd.groups[[variable]], crowd.targets[variable]
    target = target | {MISSING: 0.0} if weighting.missing == "zero" else target
    pool = replace(crowd.pool, strata=strata, targets={variable: target})
    panel = Panel.of(crowd.rows, pool)
    try:
        population = panel.as_population()
        known = pool.where(pool.stands_for_someone)
        weights = weights_of(known, weighting)
    except InputError:  # some level has no annotator, which the audit reports elsewhere
        return {}
    shift = surest(shift_table(panel, panel.as_pool(), population, outcomes(crowd.classes)))
    sample = effective_size(weights) / len(strata)
    found = dict(shift[["outcome", "shift", "low", "high"]]) | {
        "effective_annotators": effective_clusters(pool.annotators, population.weights),
        "effective_sample": sample,
    }
    if not variances:
        return found
    levels = known.strata[variable]
    # On a single item, the pool's skew adds squared bias, while full weights add variance.
    # `best_part` is the strength that balances the two: 0 is unweighted, and 1 is fully weighted.
    skew = shares_by(levels, weights) - shares_by(levels, np.ones(len(weights)))
    bias = variances[Term(GROUPS_ON_ITEMS, variable)] * (skew @ skew)
    noise = np.nansum([variances[NOISE], variances[ANNOTATOR]])
    cost = (1 / sample - 1) * noise * crowd.rows["item"].nunique() / len(strata)
    return found | {
        "item_bias": np.sqrt(bias),
        "best_part": bias / (bias + cost) if bias > 1e-12 else 0 * bias,
    }
