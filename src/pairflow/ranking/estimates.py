"""The systems' values together with what moves them, and from that their intervals.

The variance uses two-way clustering, by rater and by prompt, as `scoring/intervals.py` does. Here
the influences stay sparse, since a ballot involves one or two of perhaps hundreds of systems.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from pairflow.data.arrays import Mask, Vector
from pairflow.ranking.ballots import Ballots, weighted

MOST_LEVERAGE, MOST_FREEDOM = 0.9, 1e9
CLUSTERS_AT_ONCE = 20_000
DENSE_SPEED = 50  # about how many dense multiplications take as long as one sparse one


class Fit:
    """What moves one fit's values. A cluster's influence is its row of `sums` @ `effects`."""

    def __init__(
        self,
        ballots: Ballots,
        design: sparse.csr_array,
        residuals: Vector,
        effects: Vector,
        leverage: Vector | None = None,
    ) -> None:
        """`effects` has a row per column of `design`, and a column per system.

        `leverage` is that of a model with the raters' levels, so it holds within a rater only.
        """
        self.effects, self.sums = effects, []
        self._covariances: WeakKeyDictionary[Fit, Vector] = WeakKeyDictionary()
        within_rater = ballots.leverage if leverage is None else leverage
        leverages = [within_rater, ballots.leverage, within_rater]
        for members, span, pulls in zip(ballots.clusters, ballots.spans, leverages, strict=True):
            # A cluster pulls the fit towards itself, which shrinks its residuals. This undoes that.
            factors = (1 - (members @ pulls / span).clip(max=MOST_LEVERAGE)) ** -0.5
            sums = weighted(members, ballots.weights * residuals) @ design
            sums.data *= np.repeat(factors, np.diff(sums.indptr))
            self.sums.append(sums)

    def covariance(self, other: "Fit") -> Vector:
        """For each kind of cluster, the covariance of these values with the other fit's."""
        if other not in self._covariances:
            pairs = zip(self.sums, other.sums, strict=True)
            found = [_products(ours, self.effects, theirs, other.effects) for ours, theirs in pairs]
            self._covariances[other] = np.array(found)
        return self._covariances[other]


@dataclass(frozen=True)
class Estimate:
    """A value per system, which is a sum of fits' values, each times a matrix."""

    value: Vector
    parts: list[tuple[Fit, Vector]]
    unseen: Vector  # the covariance that residuals cannot show, as when a system always won

    @classmethod
    def of(cls, value: Vector, fit: Fit, unseen: Vector) -> Self:
        return cls(value, [(fit, np.eye(len(value)))], unseen)

    def __add__(self, other: "Estimate") -> "Estimate":
        parts = self.parts + other.parts
        return Estimate(self.value + other.value, parts, self.unseen + other.unseen)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + other @ -np.eye(len(self.value))

    def __matmul__(self, matrix: Vector) -> "Estimate":
        parts = [(fit, factor @ matrix) for fit, factor in self.parts]
        return Estimate(self.value @ matrix, parts, matrix.T @ self.unseen @ matrix)


class Errors(NamedTuple):
    se: Vector
    freedom: Vector


@dataclass(frozen=True)
class Uncertainty:
    """The parts of an estimate's covariance. Each is a matrix of systems × systems."""

    clustered: Vector  # by rater, by prompt, and by both
    unseen: Vector
    freedoms: Vector  # see `Ballots.freedoms`
    is_unknown: Mask  # the systems that rest on one rater or prompt, whose spread nothing shows

    @classmethod
    def of(cls, estimate: Estimate, ballots: Ballots) -> Self:
        """The weights of `ballots` say how far the estimate rests on a few raters or prompts."""
        clustered, freedoms = np.zeros((3, *estimate.unseen.shape)), ballots.freedoms.copy()
        for one, other in combinations_with_replacement(estimate.parts, 2):
            part = one[1].T @ one[0].covariance(other[0]) @ other[1]
            clustered += part if one is other else part + part.swapaxes(1, 2)
        is_unknown = np.zeros(len(estimate.value), bool)
        for kind, members in enumerate(ballots.clusters[:2]):
            if members.shape[0] == 1:  # the intervals are then about this one rater or prompt
                clustered[kind], freedoms[kind] = clustered[2], np.inf
            else:
                is_unknown |= ballots.counts[kind] < 2
        return cls(clustered, estimate.unseen, freedoms, is_unknown)

    def of_values(self, matrix: Vector | None = None) -> Errors:
        """The errors of the values, or of `value @ matrix`."""
        parts = [*self.clustered, self.unseen]
        if matrix is not None:
            parts = [matrix.T @ part @ matrix for part in parts]
        return _errors([np.diag(part) for part in parts], self.freedoms, self.is_unknown)

    def of_differences(self, down: Vector, up: Vector) -> Errors:
        """The errors of each system's value minus each other's, towards the interval's low end.

        The values' own intervals may be skewed: `down` and `up` are the factors on their two arms.
        """
        parts = [*self.clustered, self.unseen]
        variances = [
            np.add.outer(down**2 * np.diag(part), up**2 * np.diag(part))
            - 2 * np.outer(down, up) * part
            for part in parts
        ]
        own = np.diag(sum(parts)) + 1e-300  # the less certain system decides the freedom
        doubts = (own / self.freedoms)[..., None]
        with np.errstate(divide="ignore"):
            freedoms = np.add.outer(own, own) / (doubts + doubts.swapaxes(-1, -2))
        return _errors(variances, freedoms, self.is_unknown | self.is_unknown[:, None])


def _errors(variances: list[Vector], freedoms: Vector, is_unknown: Mask) -> Errors:
    """Both kinds of cluster include the noise of single ballots, so it is subtracted once."""
    *clustered, noise, unseen = (variance.clip(0) for variance in variances)
    of_excess, of_whole = [], []
    for part, (of_habits, of_noise) in zip(clustered, freedoms, strict=True):
        excess = (part - noise).clip(0)
        of_excess.append(excess / of_habits**0.5)
        of_whole.append(of_excess[-1] + (part - excess) / of_noise**0.5)
    variance = np.maximum(sum(clustered) - noise, np.minimum(*clustered)) + unseen
    # Satterthwaite's approximation, with the noise counted in the kind that knows it worse.
    doubt = np.maximum(
        *(whole**2 + other**2 for whole, other in zip(of_whole, of_excess[::-1], strict=True))
    )
    freedom = variance**2 / (doubt + variance**2 / MOST_FREEDOM + 1e-300)
    return Errors(np.where(is_unknown, np.nan, np.sqrt(variance)), np.maximum(freedom, 1))


def _products(
    first: sparse.csr_array, of_first: Vector, second: sparse.csr_array, of_second: Vector
) -> Vector:
    """(first @ of_first)′ (second @ of_second), by the faster of two ways."""
    work = np.diff(first.indptr) * np.diff(second.indptr).astype(float)
    rows = np.flatnonzero(work)
    if DENSE_SPEED * work.sum() < len(rows) * of_first.shape[1] ** 2:
        return np.asarray(of_first.T @ (first.T.tocsr() @ second @ of_second))
    found = np.zeros((of_first.shape[1],) * 2)
    for start in range(0, len(rows), CLUSTERS_AT_ONCE):
        some = rows[start : start + CLUSTERS_AT_ONCE]
        influences = first[some] @ of_first
        found += influences.T @ (influences if first is second else second[some] @ of_second)
    return found
