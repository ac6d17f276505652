"""The systems' values together with what moves them, and from that their intervals.

The variance uses two-way clustering, by rater and by prompt, as `scoring/intervals.py` does. Here
the influences stay sparse, since a ballot involves one or two of perhaps hundreds of systems.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from pairflow.data.arrays import Vector
from pairflow.ranking.ballots import Ballots

MOST_LEVERAGE = 0.9
CLUSTERS_AT_ONCE = 20_000
DENSE_SPEED = 100  # about how many dense multiplications take as long as one sparse one


@dataclass(frozen=True)
class Estimate:
    """A value per system. A cluster's influence on the values is its row of `sums` @ `effects`."""

    value: Vector
    sums: list[sparse.csr_array]  # for each kind of cluster, its residuals summed by parameter
    effects: Vector  # a row per parameter, and a column per system
    unseen: Vector  # the covariance that residuals cannot show, as when a system always won

    @classmethod
    def of(
        cls,
        ballots: Ballots,
        value: Vector,
        design: sparse.csr_array,
        residuals: Vector,
        effects: Vector,
        unseen: Vector,
        leverage: Vector | None = None,
    ) -> Self:
        """`leverage` is that of a model with raters' levels, and so holds within a rater only."""
        scores = sparse.diags_array(ballots.weights * residuals) @ design
        within_rater = ballots.leverage if leverage is None else leverage
        leverages, sums = [within_rater, ballots.leverage, within_rater], []
        for members, span, pulls in zip(ballots.clusters, ballots.spans, leverages, strict=True):
            # A cluster pulls the fit towards itself, which shrinks its residuals. This undoes that.
            factors = (1 - (members @ pulls / span).clip(max=MOST_LEVERAGE)) ** -0.5
            sums.append((sparse.diags_array(factors) @ members).tocsr() @ scores)
        return cls(value, sums, effects, unseen)

    def __add__(self, other: "Estimate") -> "Estimate":
        sums = [sparse.hstack(pair, "csr") for pair in zip(self.sums, other.sums, strict=True)]
        effects = np.vstack([self.effects, other.effects])
        return Estimate(self.value + other.value, sums, effects, self.unseen + other.unseen)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + Estimate(-other.value, other.sums, -other.effects, other.unseen)

    def __matmul__(self, matrix: Vector) -> "Estimate":
        unseen = matrix.T @ self.unseen @ matrix
        return Estimate(self.value @ matrix, self.sums, self.effects @ matrix, unseen)


class Errors(NamedTuple):
    se: Vector
    freedom: Vector


@dataclass(frozen=True)
class Uncertainty:
    """The parts of an estimate's covariance. Each is a matrix of systems × systems."""

    clustered: list[Vector]  # by rater, by prompt, and by both
    unseen: Vector
    freedoms: Vector  # for raters and for prompts: the two rows of `_freedoms`

    @classmethod
    def of(cls, estimate: Estimate, ballots: Ballots) -> Self:
        """The weights of `ballots` say how far the estimate rests on a few raters or prompts."""
        clustered = [_covariance(sums, estimate.effects) for sums in estimate.sums]
        freedoms = np.array([_freedoms(members, ballots) for members in ballots.clusters[:2]])
        for kind, members in enumerate(ballots.clusters[:2]):
            if members.shape[0] == 1:  # the intervals are then about this one rater or prompt
                clustered[kind], freedoms[kind] = clustered[2], np.inf
        return cls(clustered, estimate.unseen, freedoms)

    def of_values(self, matrix: Vector | None = None) -> Errors:
        """The errors of the values, or of `value @ matrix`."""
        parts = [*self.clustered, self.unseen]
        if matrix is not None:
            parts = [matrix.T @ part @ matrix for part in parts]
        return _errors([np.diag(part) for part in parts], self.freedoms)

    def of_differences(self) -> Errors:
        """The errors of each system's value minus each other's."""
        parts = [*self.clustered, self.unseen]
        variances = [np.add.outer(np.diag(part), np.diag(part)) - 2 * part for part in parts]
        own = np.diag(sum(parts)) + 1e-300  # the less certain system decides the freedom
        doubts = (own / self.freedoms)[..., None]
        with np.errstate(divide="ignore"):
            freedoms = np.add.outer(own, own) / (doubts + doubts.swapaxes(-1, -2))
        return _errors(variances, freedoms)


def _errors(variances: list[Vector], freedoms: Vector) -> Errors:
    """Raters and prompts each add what they vary by beyond the noise of single ballots."""
    *clustered, noise, unseen = (variance.clip(0) for variance in variances)
    variance = np.maximum(sum(clustered) - noise, np.maximum(*clustered)) + unseen
    # Satterthwaite's approximation: each part's square over its degrees of freedom.
    doubt = sum(
        ((part - noise).clip(0) / of_habits**0.5 + noise / of_noise**0.5) ** 2
        for part, (of_habits, of_noise) in zip(clustered, freedoms, strict=True)
    )
    return Errors(np.sqrt(variance), np.maximum(variance**2 / (doubt + 1e-300), 1))


def _freedoms(members: sparse.csc_array, ballots: Ballots) -> Vector:
    """Each system's effective number of clusters, less one, for two parts of the variance.

    A cluster's habits add to the variance with the square of its weight, and its noise with the sum
    of its ballots' squared weights.
    """
    habits, noise = (
        members @ (sparse.diags_array(ballots.weights**power) @ ballots.involved)
        for power in (1, 2)
    )
    sizes = [
        part.sum(axis=0) ** 2 / (part.power(2).sum(axis=0) + 1e-300)
        for part in (habits.power(2), noise)
    ]
    return np.maximum(np.array(sizes) - 1, 1)


def _covariance(sums: sparse.csr_array, effects: Vector) -> Vector:
    """The sum over the clusters of each influence's outer product, by the faster of two ways."""
    entries = np.diff(sums.indptr).astype(float)
    sums = sums[entries > 0]
    if DENSE_SPEED * entries @ entries < sums.shape[0] * effects.shape[1] ** 2:
        return np.asarray(effects.T @ (sums.T @ sums @ effects))
    found = np.zeros((effects.shape[1],) * 2)
    for start in range(0, sums.shape[0], CLUSTERS_AT_ONCE):
        influences = sums[start : start + CLUSTERS_AT_ONCE] @ effects
        found += influences.T @ influences
    return found
