"""Each system's mean rating, allowing for harsh raters and hard prompts."""

import numpy as np
import pandas as pd
from scipy import sparse

from pairflow.data.arrays import Codes, Vector
from pairflow.ranking.ballots import UNANIMOUS_DOUBT, Ballots
from pairflow.ranking.estimates import Estimate, Fit
from pairflow.weighting.comparison import indicators

SWEEPS = 5
MOST_CORRELATION = 0.9


def mean_ratings(ballots: Ballots, plain: bool = False) -> Estimate:
    """The means as if raters and prompts were spread evenly over the systems, unless `plain`.

    This is the generalised least squares of `rating ~ system + (1 | rater) + (1 | prompt)`, at the
    level of the plain mean of all ratings. It solves X̃′W(y − Xθ) = 0, where X̃ is the design X less
    the part that those two factors predict. If they are spread evenly, θ is the plain means.
    """
    x, y, weights = ballots.design, ballots.y, ballots.weights
    amounts = np.where(ballots.amounts > 0, ballots.amounts, 1)
    residuals = y - x @ ((weights * y) @ x / amounts)
    factors = (
        [] if plain else [pd.factorize(codes)[0] for codes in (ballots.raters, ballots.prompts)]
    )
    trusts = [_trust(codes, residuals) for codes in factors]
    marks = [indicators([codes]) for codes, t in zip(factors, trusts, strict=True) if t.any()]
    predicted = _predicted_designs(ballots, marks, [trust for trust in trusts if trust.any()])

    design = sparse.hstack([x, *marks], "csr")
    to_instruments = np.vstack([np.eye(len(amounts)), *(-part for part in predicted)])
    products = (sparse.diags_array(weights) @ x).T @ design @ to_instruments
    effects = to_instruments @ np.linalg.inv(products + np.diag(ballots.amounts == 0))
    value = (weights * y) @ design @ effects
    residuals = y - x @ value
    lowest = pd.Series(y).groupby(ballots.shown[:, 0]).transform("min")
    doubts = np.where((y > lowest).to_numpy() @ x > 0, 1, UNANIMOUS_DOUBT)
    spread = max(np.average(residuals**2, weights=weights), np.diff(ballots.scale).min() ** 2)
    unseen = np.diag(doubts * spread / amounts**2)
    return Estimate.of(value, Fit(ballots, design, residuals, effects), unseen)


def _trust(codes: Codes, residuals: Vector) -> Vector:
    """How much of each level's mean residual is its own: nρ / (nρ + 1 − ρ), for n ratings."""
    sizes, sums, squares = (np.bincount(codes, residuals**power) for power in (0, 1, 2))
    several = sizes > 1
    if not (several.any() and residuals.any()):
        return np.zeros(len(sizes))
    products = (sums**2 - squares)[several] / (sizes[several] - 1)
    rho = np.clip(products.sum() / sizes[several].sum() / residuals.var(), 0, MOST_CORRELATION)
    return np.asarray(sizes * rho / (sizes * rho + 1 - rho))


def _predicted_designs(
    ballots: Ballots, marks: list[sparse.csr_array], trusts: list[Vector]
) -> list[Vector]:
    """For each factor, how far each level's ratings lean to each system, shrunk by its trust.

    The sweeps need not converge: whatever they give, the means are unbiased and their intervals
    right, as long as the factors' effects are random.
    """
    weighted = [z.T @ sparse.diags_array(ballots.weights) for z in marks]
    shares = ballots.amounts / ballots.amounts.sum()
    own = [z @ ballots.design for z in weighted]
    crossed = [[z @ other for other in marks] for z in weighted]
    found = [np.zeros(totals.shape) for totals in own]
    for place in list(range(len(marks))) * (SWEEPS if marks[1:] else 1):
        left = own[place].toarray()
        for other in set(range(len(marks))) - {place}:
            left -= crossed[place][other] @ found[other]
        left /= weighted[place].sum(axis=1)[:, None]
        found[place] = trusts[place][:, None] * (left - shares)
    return found
