"""The pool's rate, the population's rate, and the shift between them with its uncertainty."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pairflow.auditing.outcomes import Outcome, rates_of, standard_error, values_of, with_ends
from pairflow.scoring.means import Means
from pairflow.weighting.rates import Panel, Ratings
from pairflow.weighting.weights import effective_clusters, effective_size


def overall_table(
    panel: Panel, references: dict[str, Ratings], outcomes: list[Outcome]
) -> pd.DataFrame:
    """Each reference's rate with its interval.

    Each column `se_…` allows for one source of error only, and treats the weights as fixed.
    """
    people, y, rows = panel.pool.annotators, values_of(outcomes, panel.labels), []
    clusters = {"se_rows": np.arange(len(y)), "se_item": panel.items, "se_annotator": people}
    means = {
        name: replace(Means(ratings, y).under(ratings.weights), value=rates_of(outcomes, ratings))
        for name, ratings in references.items()
    }
    for place, outcome in enumerate(outcomes):
        for name, ratings in references.items():
            w = ratings.weights
            rows.append(
                {"outcome": outcome.name, "weighting": name}
                | with_ends(means[name], place, outcome)
                | {name: standard_error(y[:, place], w, codes) for name, codes in clusters.items()}
                | {"effective_annotations": effective_size(w)}
                | {"effective_annotators": effective_clusters(people, w)}
            )
    return pd.DataFrame(rows)


def shift_table(
    panel: Panel, pool: Ratings, population: Ratings, outcomes: list[Outcome]
) -> pd.DataFrame:
    """The population's rate minus the pool's. Without annotator ids, it has no interval."""
    means = Means(population, values_of(outcomes, panel.labels))
    shift = means.under(population.weights, pool.weights)
    shift = replace(shift, value=rates_of(outcomes, population) - rates_of(outcomes, pool))
    table = pd.DataFrame({"outcome": [outcome.name for outcome in outcomes], "shift": shift.value})
    se, reach = np.where(panel.pool.has_ids, [shift.se, shift.reach], np.nan)
    return table.assign(se=se, low=shift.value - reach, high=shift.value + reach)


def surest(shifts: pd.DataFrame) -> pd.Series:
    """The row of the outcome whose shift is the most standard errors away from 0."""
    return shifts.loc[(shifts["shift"].abs() / shifts["se"]).fillna(0).idxmax()]
