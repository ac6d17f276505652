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
    uncertainty, elo = Uncertainty.of(estimate, ballots), {}
    reach = reach_of(*uncertainty.of_values())
    if ballots.are_pairs:
        value = estimate.value.clip(EDGE, 1 - EDGE)
        low, high = (expit(logit(value) + s * reach / (value * (1 - value))) for s in (-1, 1))
        ratings, slopes = elo_of(value)
        of_elo = reach_of(*uncertainty.of_values(slopes))
        elo = {"elo": ratings, "elo_low": ratings - of_elo, "elo_high": ratings + of_elo}
    else:
        value = estimate.value.clip(*ballots.scale[[0, -1]])
        low, high = value - reach, value + reach
    arms = np.nan_to_num(np.array([value - low, high - value]) / reach.clip(1e-300), nan=1)
    if list(ballots.scale) == [0, 1]:  # of any other scale, nobody may have used the ends
        low, high = low.clip(0), high.clip(max=1)

    order = np.argsort(-value.round(DECIMALS), kind="stable")
    order = order[ballots.amounts[order] > 0]
    gaps = np.subtract.outer(value[order], value[order]).round(DECIMALS)
    errors = (Uncertainty.of(estimate, in_gaps) if in_gaps else uncertainty).of_differences(*arms)
    falls = Errors(*(part[np.ix_(order, order)] for part in errors))
    is_clear = _clear_gaps(gaps, Errors(*(np.where(gaps > 0, part, part.T) for part in falls)))
    names = ballots.systems[order]
    ranking = pd.DataFrame(
        {"system": names, "value": value[order], "low": low[order], "high": high[order]}
        | {
            "rank": 1 + (gaps < 0).sum(axis=1),
            "rank_low": 1 + (is_clear & (gaps < 0)).sum(axis=1),
            "rank_high": len(order) - (is_clear & (gaps > 0)).sum(axis=1),
        }
        | {name: column[order] for name, column in (elo | {"raters": ballots.counts[0]}).items()}
    )
    pairs, lows = np.triu_indices(len(order), 1), gaps - reach_of(*falls)
    differences = {"system": names[pairs[0]], "baseline": names[pairs[1]], "value": gaps[pairs]}
    return ranking, pd.DataFrame(differences | {"low": lows[pairs], "high": -lows.T[pairs]})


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
