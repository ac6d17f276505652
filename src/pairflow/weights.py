"""Survey weights: post-stratification, raking and trimming."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pairflow.errors import InputError
from pairflow.options import Weighting
from pairflow.spelling import some

Vector = NDArray[np.float64]
Codes = NDArray[np.integer[Any]]
Target = Vector  # a share per level, NaN for a level that holds its share of the pool

MAX_ROUNDS, QUICK_ROUNDS = 5_000, 200
CONVERGED, CLOSE_ENOUGH, NEARLY_MET = 1e-13, 1e-7, 1e-4


@dataclass(frozen=True)
class Pool:
    """Annotations, as weighting sees them."""

    strata: pd.DataFrame  # a categorical column per margin
    targets: dict[str, dict[str, float]]  # a level with no target holds its share of the pool
    annotators: Codes
    base: Vector | None = None
    counted: NDArray[np.bool_] | None = None  # the others take the weights that these give

    def where(self, keep: NDArray[np.bool_]) -> Self:
        base = None if self.base is None else self.base[keep]
        strata = self.strata[keep].reset_index(drop=True)
        counted = None if self.counted is None else self.counted[keep]
        return type(self)(strata, self.targets, self.annotators[keep], base, counted)

    def units(self, basis: str) -> Vector:
        """What each row counts for: 1, or its part of its annotator."""
        units = np.ones(len(self.strata)) if self.counted is None else self.counted.astype(float)
        if basis == "annotators":
            units /= np.bincount(self.annotators, units).clip(1)[self.annotators]
        return units

    def on_basis(self, basis: str) -> Self:
        """On the basis of annotators, each has the levels that they gave most often."""
        if basis == "annotations":
            return self
        strata = self.strata.apply(lambda levels: most_frequent(levels, self.annotators))
        return replace(self, strata=strata)


def weights_of(pool: Pool, weighting: Weighting) -> Vector:
    """A weight per annotation, with mean 1 over the basis."""
    pool, units = pool.on_basis(weighting.basis), pool.units(weighting.basis)
    base = 1.0 if pool.base is None else pool.base / np.average(pool.base, weights=units)
    cells, first = cells_of(pool.strata)
    shares = np.bincount(cells, units * base) / units.sum()
    margins = {}
    for name, levels in pool.strata.iloc[first].items():
        codes = levels.cat.codes.to_numpy()
        margins[name] = codes, full_target(levels, shares, pool.targets[name]).to_numpy()
    factors, gap = rake(list(margins.values()), shares)
    if gap > CLOSE_ENOUGH:
        raise _contradiction(margins, shares, pool)
    weights = factors[cells] * base
    return trim(weights, units, *weighting.trim) if weighting.trim else weights


def post_stratify(target: Vector, pool: Vector) -> Vector:
    """w = P / S: each level's share of the population over its share of the pool."""
    return np.divide(target, pool, out=np.ones_like(target), where=pool > 0)


def rake(margins: list[tuple[Codes, Vector]], shares: Vector) -> tuple[Vector, float]:
    """Post-stratify cells on each margin in turn. Their weights, and the largest gap left."""
    weights = np.ones(len(shares))
    for _ in range(MAX_ROUNDS):
        gap = 0.0
        for levels, target in margins:
            achieved = np.bincount(levels, weights * shares, len(target)).astype(float)
            gap = max(gap, np.abs(achieved - target).max())
            weights *= post_stratify(target, achieved)[levels]
        if gap < CONVERGED:
            break
    return weights, gap


def margins_of(
    cells: pd.DataFrame, targets: dict[str, dict[str, float]]
) -> list[tuple[Codes, Target]]:
    """For `rake_many`: each cell's level of each margin, and the margin's target."""
    margins = []
    for name, levels in cells.items():
        names = levels.cat.categories.union(list(targets[name]), sort=False)
        target = pd.Series(targets[name]).reindex(names).to_numpy()
        margins.append((levels.cat.codes.to_numpy(), target / np.nansum(target)))
    return margins


def rake_many(
    margins: list[tuple[Codes, Target]], pools: Vector
) -> tuple[Vector, NDArray[np.bool_]]:
    """`rake` for a row of cell sizes per pool: their weights, and which pools met the margins."""
    shares = pools / pools.sum(axis=1, keepdims=True)
    steps, possible = [], np.ones(len(pools), bool)
    for levels, target in margins:
        members = np.eye(len(target))[levels]
        own, wanted = shares @ members, np.isfinite(target)
        possible &= (own[:, wanted] > 0).all(axis=1)
        full = np.where(wanted, target * own[:, wanted].sum(axis=1, keepdims=True), own)
        steps.append((levels, members, full))
    weights, waiting = np.ones_like(shares), np.flatnonzero(possible)
    for _ in range(QUICK_ROUNDS):
        gaps = np.zeros(len(waiting))
        for levels, members, full in steps:
            achieved = (weights[waiting] * shares[waiting]) @ members
            gaps = np.maximum(gaps, np.abs(achieved - full[waiting]).max(axis=1))
            weights[waiting] *= post_stratify(full[waiting], achieved)[:, levels]
        if not (waiting := waiting[gaps > CLOSE_ENOUGH]).size:
            break
    # Margins that nearly coincide, as two variables' missing answers do, settle only slowly.
    possible[waiting] = gaps[gaps > CLOSE_ENOUGH] < NEARLY_MET
    return weights, possible


def trim(weights: Vector, units: Vector, low: float, high: float) -> Vector:
    """As `trimWeights` of R's survey: clip, and add what was cut to the rest, until all fit."""
    places, values = pd.factorize(weights)
    mass = np.bincount(places, units)
    for _ in range(MAX_ROUNDS):
        clipped = values.clip(low, high)
        if np.abs(values - clipped).max() < CONVERGED:
            break
        takers = values == clipped
        takers |= not mass[takers].any()
        values = clipped + takers * (mass @ (values - clipped)) / mass[takers].sum()
    return np.asarray(values.clip(low, high)[places])


def effective_size(weights: Vector) -> float:
    """Kish's (Σw)² / Σw²."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def cells_of(strata: pd.DataFrame) -> tuple[Codes, Codes]:
    """Each row's cell, numbered in the order of the levels, and one row of each cell."""
    cells = np.zeros(len(strata), np.int64)
    for _, levels in strata.items():
        cells = cells * len(levels.cat.categories) + levels.cat.codes.to_numpy()
        if cells.max() > 2**31:
            cells = pd.factorize(cells, sort=True)[0]
    cells, distinct = pd.factorize(cells, sort=True)
    rows = np.empty(len(distinct), np.int64)
    rows[cells] = np.arange(len(cells))
    return cells, rows


def shares_by(levels: pd.Series, mass: Vector) -> pd.Series:
    totals = np.bincount(levels.cat.codes, mass, len(levels.cat.categories))
    return pd.Series(totals / totals.sum(), levels.cat.categories)


def full_target(levels: pd.Series, mass: Vector, target: dict[str, float]) -> pd.Series:
    """A share for every level: those with no target keep theirs, and the others fit the rest."""
    pool = shares_by(levels, mass)
    if nobody := [level for level in target if not pool.get(level)]:
        present = [level for level in target if level not in nobody]
        place = list(target).index(nobody[0])
        beside = min(present, key=lambda level: abs(list(target).index(level) - place), default="")
        raise InputError(
            f"Nobody in the pool stands for {some(nobody, 10)} of the population's {levels.name}, "
            f"so no weights can reach it. With --recode, merge {nobody[0]!r} into another level"
            f"{beside and f', such as {beside!r}'}; or drop it from the population."
        )
    wanted = pd.Series(target) / sum(target.values())
    return (wanted * pool[wanted.index].sum()).reindex(pool.index).fillna(pool)


def most_frequent(levels: pd.Series, annotators: Codes) -> pd.Series:
    counts = levels.cat.codes.groupby(annotators).value_counts().sort_index()
    best = counts.sort_values(ascending=False, kind="stable").index.to_frame(False, ["who", "code"])
    codes = best.drop_duplicates("who").set_index("who")["code"].reindex(annotators)
    return pd.Series(pd.Categorical.from_codes(codes, dtype=levels.dtype), levels.index)


def _contradiction(
    margins: dict[str, tuple[Codes, Vector]], shares: Vector, pool: Pool
) -> InputError:
    for names in [*combinations(margins, 2), tuple(margins)]:
        weights, gap = rake([margins[name] for name in names], shares)
        if gap > CLOSE_ENOUGH:
            break
    gaps = {
        (name, level): abs(achieved - wanted)
        for name in names
        for level, achieved, wanted in zip(
            pool.strata[name].cat.categories,
            np.bincount(margins[name][0], weights * shares, len(margins[name][1])),
            margins[name][1],
            strict=True,
        )
    }
    name, level = max(gaps, key=gaps.__getitem__)
    return InputError(
        f"In this pool the margins of {' and '.join(names)} contradict each other: with the rest "
        f"met, {name} {level!r} stays {100 * gaps[name, level]:.3g} points off. Merge {level!r} "
        "into another level with --recode, or leave one of these variables out of --on."
    )
