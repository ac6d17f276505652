"""From an estimate to its rows: values with intervals, ranks with their ranges, and differences."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit, stdtr

from pairflow.data.arrays import Mask, Vector
from pairflow.ranking.ballots import Ballots
from pairflow.ranking.estimates import Errors, Estimate, Uncertainty
from pairflow.ranking.pairs import elo_of
from pairflow.scoring.intervals import reach_of

LEVEL = 0.05
EDGE = 1e-6  # keeps a chance off 0 and 1
DECIMALS = 9  # values that agree this far share a rank


def tables_of(
    estimate: Estimate, ballots: Ballots, in_gaps: Ballots | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ranking and the differences, best first, of the systems that `ballots` involve.

    `in_gaps` has the ballots' weights in the differences, if those are others than in the values.
    """
    value, uncertainty = estimate.value, Uncertainty.of(estimate, ballots)
    reach, elo = reach_of(*uncertainty.of_values()), {}
    low, high = value - reach, value + reach
    if ballots.are_pairs:
        value = value.clip(EDGE, 1 - EDGE)
        low, high = (expit(logit(value) + s * reach / (value * (1 - value))) for s in (-1, 1))
        ratings, slopes = elo_of(value)
        reach = reach_of(*uncertainty.of_values(slopes))
        elo = {"elo": ratings, "elo_low": ratings - reach, "elo_high": ratings + reach}

    order = np.argsort(-value.round(DECIMALS), kind="stable")
    order = order[ballots.amounts[order] > 0]
    gaps = np.subtract.outer(value[order], value[order]).round(DECIMALS)
    of_gaps = Uncertainty.of(estimate, in_gaps or ballots).of_differences()
    errors = Errors(*(part[np.ix_(order, order)] for part in of_gaps))
    is_clear, names = _clear_gaps(gaps, errors), ballots.systems[order]
    ranking = pd.DataFrame(
        {"system": names, "value": value[order], "low": low[order], "high": high[order]}
        | {
            "rank": 1 + (gaps < 0).sum(axis=1),
            "rank_low": 1 + (is_clear & (gaps < 0)).sum(axis=1),
            "rank_high": len(order) - (is_clear & (gaps > 0)).sum(axis=1),
        }
        | {name: column[order] for name, column in elo.items()}
    )
    pairs = np.triu_indices(len(order), 1)
    gap, reach = gaps[pairs], reach_of(errors.se[pairs], errors.freedom[pairs])
    differences = {"system": names[pairs[0]], "baseline": names[pairs[1]], "value": gap}
    return ranking, pd.DataFrame(differences | {"low": gap - reach, "high": gap + reach})


def p_values(value: Vector, errors: Errors) -> Vector:
    p = 2 * stdtr(errors.freedom, -np.abs(value) / (errors.se + 1e-300))
    return np.where(np.isnan(p), 1, p)


def _clear_gaps(gaps: Vector, errors: Errors) -> Mask:
    """For each system, its gaps to the others that are beyond chance, by Holm's correction."""
    p = p_values(gaps, errors)
    ordered = np.sort(p, axis=1)[:, :-1]  # the largest is the system's gap to itself
    passes = np.logical_and.accumulate(ordered <= LEVEL / np.arange(len(p) - 1, 0, -1), axis=1)
    is_clear = p <= np.where(passes, ordered, -1).max(axis=1, initial=-1)[:, None]
    return np.asarray(is_clear & is_clear.T)  # so that two systems' ranges never contradict
