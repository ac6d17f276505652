"""The ratings or votes as arrays, and how much each one counts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from pairflow.data.arrays import Codes, Mask, Vector
from pairflow.data.crowd import Crowd

MOST_SHARES = 3  # no rater or prompt counts for more than this many equal shares
HARMLESS_SHARE = 0.01  # but any rater may hold this much of the weight
# Ballots that all agree have no spread, yet the next ones may differ. So the intervals allow for
# one more ballot, or for this many if all agree, as in Agresti and Coull's interval of a share.
UNANIMOUS_DOUBT = 4


class Clusters(NamedTuple):
    """For each way in which ballots depend on each other, a matrix with a row per cluster."""

    raters: sparse.csr_array
    prompts: sparse.csr_array
    both: sparse.csr_array  # one rater on one prompt


@dataclass(frozen=True)
class Ballots:
    """A ballot is one rating, or one vote on a pair. The arrays have a row per ballot."""

    systems: pd.Index
    shown: Codes  # the system that was rated, or the first and the second of a pair
    y: Vector  # the rating, or the first system's share of the win: 1, ½ or 0
    scale: Vector  # the distinct values that occur among all the ballots, in order
    weights: Vector
    raters: Codes
    prompts: Codes
    has_prompts: bool  # if not, each ballot has a prompt of its own
    clusters: Clusters
    capped: dict[str, int]  # how many raters, and how many prompts, count less than their ballots

    @classmethod
    def of(cls, crowd: Crowd) -> Self:
        """A rater's repeats of an item share one vote, as in every rate of pairflow's."""
        rows = crowd.rows
        raters, prompts, items = (
            pd.factorize(rows[name].cat.codes, sort=True)[0]
            for name in ("annotator", "prompt", "item")
        )
        repeats = crossed(raters, items)
        weights, capped = 1 / np.bincount(repeats)[repeats], {}
        for noun, codes, harmless in [
            ("prompt", prompts, 1.0 * crowd.pool.by_labels),
            ("rater", raters, HARMLESS_SHARE),
        ]:
            factors = _capping(np.bincount(codes, weights).astype(float), harmless)
            weights, capped[noun] = weights * factors[codes], int((factors < 1 - 1e-9).sum())
        weights *= crowd.pool.counts_for
        shown = np.column_stack([rows[name].cat.codes for name in rows.filter(like="system")])
        places, present = pd.factorize(shown.ravel(), sort=True)
        return cls(
            systems=rows["system"].cat.categories[present],
            shown=places.reshape(shown.shape).astype(np.int32),
            y=(y := crowd.classes.values[rows["label"].cat.codes]),
            scale=np.unique(y),
            weights=weights / weights.mean(),
            raters=raters,
            prompts=prompts,
            has_prompts=bool(crowd.columns["item"]),
            clusters=Clusters(*map(_members, [raters, prompts, crossed(raters, prompts)])),
            capped=capped,
        )

    @property
    def are_pairs(self) -> bool:
        return bool(self.shown.shape[1] == 2)

    def where(self, keep: Mask) -> Self:
        """Some of the ballots. Systems and clusters keep their numbers."""
        by_row = {name: getattr(self, name)[keep] for name in ("shown", "y", "weights")}
        clusters = Clusters(*(members[:, keep] for members in self.clusters))
        raters, prompts = self.raters[keep], self.prompts[keep]
        return replace(self, **by_row, raters=raters, prompts=prompts, clusters=clusters)

    @cached_property
    def design(self) -> sparse.csr_array:
        """A column per system, with +1 for the one rated or shown first, and −1 for the second."""
        count, sides = self.shown.shape
        signs = np.tile([1.0, -1.0][:sides], count)
        starts = np.arange(0, count * sides + 1, sides, dtype=np.int32)
        return sparse.csr_array((signs, self.shown.flatten(), starts), (count, len(self.systems)))

    @cached_property
    def involved(self) -> sparse.csr_array:
        return abs(self.design)

    @cached_property
    def amounts(self) -> Vector:
        """The total weight of each system's ballots."""
        return np.asarray(self.weights @ self.involved)

    @property
    def counts(self) -> list[Codes]:
        """Each system's number of raters, and its number of prompts."""
        return [np.bincount(of.indices, minlength=len(self.systems)) for of in self._workloads]

    @cached_property
    def leverage(self) -> Vector:
        """About how far each ballot pulls its own fitted value: its share of its systems."""
        shares = self.weights * (1 / self.amounts[self.shown]).sum(axis=1)
        return np.asarray(shares * (1 - self.are_pairs / len(self.systems)))

    @cached_property
    def _workloads(self) -> list[sparse.csr_array]:
        """Each rater's and each prompt's weight on each system."""
        return [weighted(members, self.weights) @ self.involved for members in self.clusters[:2]]

    @cached_property
    def spans(self) -> list[Vector]:
        """For each kind of cluster, how many systems' values each cluster can pull on its own."""
        counts = [np.diff(of.indptr) - 1.0 * self.are_pairs for of in self._workloads]
        return [np.maximum(count, 1) for count in [*counts, np.diff(self.clusters.both.indptr)]]

    @cached_property
    def freedoms(self) -> Vector:
        """Each system's effective number of raters, and of prompts, less one.

        Each is given for two parts of the variance. A cluster's habits add to it with the square of
        its weight, and its noise with the sum of its ballots' squared weights.
        """
        sizes = [
            [
                _effective(of.power(2)),
                _effective(weighted(members, self.weights**2) @ self.involved),
            ]
            for of, members in zip(self._workloads, self.clusters[:2], strict=True)
        ]
        return np.asarray(np.maximum(np.array(sizes) - 1, 1))


def weighted(members: sparse.csr_array, weights: Vector) -> sparse.csr_array:
    """The matrix that sums each cluster's ballots with these weights."""
    return sparse.csr_array(
        (weights[members.indices], members.indices, members.indptr), members.shape
    )


def _members(codes: Codes) -> sparse.csr_array:
    places = codes.astype(np.int32), np.arange(len(codes), dtype=np.int32)
    return sparse.csr_array((np.ones(len(codes), np.int8), places))


def _effective(amounts: sparse.csr_array) -> Vector:
    """Kish's effective size of each column."""
    sums, squares = (
        np.bincount(amounts.indices, amounts.data**p, amounts.shape[1]) for p in (1, 2)
    )
    return np.asarray(sums**2 / (squares + 1e-300))


def crossed(first: Codes, second: Codes) -> Codes:
    return np.asarray(pd.factorize(first * (second.max() + 1) + second)[0])


def _capping(totals: Vector, harmless: float) -> Vector:
    """The factor that keeps each of the `totals` within the largest share that is allowed."""
    most, heaviest = max(MOST_SHARES / len(totals), harmless), np.sort(totals)[::-1]
    # If the k heaviest are cut to the limit, then limit = most × (k × limit + all the others).
    room = 1 - most * np.arange(len(totals))
    limits = most * np.cumsum(heaviest[::-1])[::-1][room > 0] / room[room > 0]
    limit = limits[np.argmax(heaviest[room > 0] <= limits * (1 + 1e-9))]
    return np.asarray(np.minimum(1, limit / totals))
