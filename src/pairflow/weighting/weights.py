"""Survey weights: compute a weight per annotation from a pool and its target shares."""

from itertools import combinations

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.prose import some
from pairflow.data.arrays import Codes, Vector
from pairflow.data.pool import Pool, cells_of, shares_by
from pairflow.settings.options import Weighting
from pairflow.weighting.raking import CONVERGED, MAX_ROUNDS, Margin, rake

CLOSE_ENOUGH = 1e-7  # if raking leaves a larger gap, the margins contradict each other


def weights_of(pool: Pool, weighting: Weighting, strength: float = 1) -> Vector:
    """A weight per annotation, with mean 1 over annotations or annotators, as the basis says.

    The weights are raised to the power `strength`: 0 is unweighted, and 1 is fully weighted.
    """
    pool, units = pool.on_basis(weighting.basis), pool.units(weighting.basis)
    if not units.any():
        raise InputError("No annotation has a level of every variable. Name fewer in --on.")
    base = 1.0 if pool.base is None else pool.base / np.average(pool.base, weights=units)
    cells, first = cells_of(pool.strata)
    shares = np.bincount(cells, units * base) / units.sum()
    margins = {}
    for name, levels in pool.strata.iloc[first].items():
        codes = levels.cat.codes.to_numpy()
        margins[name] = codes, full_target(levels, shares, pool.targets[name]).to_numpy()
    factors, gap = _rake_one(list(margins.values()), shares)
    if gap > CLOSE_ENOUGH:
        raise _contradiction(margins, shares, pool)
    weights = factors[cells] * base
    if strength != 1:
        weights = weights**strength / np.average(weights**strength, weights=units)
    return trim(weights, units, *weighting.trim) if weighting.trim else weights


def _rake_one(margins: list[Margin], shares: Vector) -> tuple[Vector, float]:
    (weights,), (gap,) = rake([(levels, target[None]) for levels, target in margins], shares[None])
    return weights, gap


def trim(weights: Vector, units: Vector, low: float, high: float) -> Vector:
    """Clip the weights, spread the excess over the others, and repeat until all are in bounds.

    This follows `trimWeights` of R's survey package.
    """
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
    """Kish's effective sample size, (Σw)² / Σw²."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def effective_clusters(codes: Codes, weights: Vector) -> float:
    """Kish's effective number of clusters, such as annotators or items, under these weights."""
    return effective_size(np.bincount(codes, weights).astype(float)) if weights.any() else 0


def full_target(levels: pd.Series, mass: Vector, target: dict[str, float]) -> pd.Series:
    """The target share of every level.

    A level with no target keeps its share of the pool, and the targets are scaled down to fit.
    """
    unwanted = np.array([target.get(level) == 0 for level in levels.cat.categories], bool)
    pool = shares_by(levels, mass * ~unwanted[levels.cat.codes]).fillna(0)
    target = {level: share for level, share in target.items() if share}
    if nobody := [level for level in target if not pool.get(level)]:
        raise InputError(
            f"Nobody in the pool stands for {some(nobody, 10)} of the population's {levels.name}, "
            "so no weights can reach it. With --recode, say which answers mean it, or merge it "
            "into another level; or drop it from the population with --where, as --where age=18+ "
            "drops children."
        )
    wanted = pd.Series(target, dtype=float) / sum(target.values())
    return (wanted * pool[wanted.index].sum()).reindex(pool.index).fillna(pool)


def _contradiction(margins: dict[str, Margin], shares: Vector, pool: Pool) -> InputError:
    for names in [*combinations(margins, 2), tuple(margins)]:
        weights, gap = _rake_one([margins[name] for name in names], shares)
        if gap > CLOSE_ENOUGH:
            break
    gaps = {}
    for name in names:
        codes, wanted = margins[name]
        achieved = np.bincount(codes, weights * shares, len(wanted))
        for code, level in enumerate(pool.strata[name].cat.categories):
            gaps[name, level] = abs(achieved[code] - wanted[code])
    name, level = max(gaps, key=gaps.__getitem__)
    return InputError(
        f"In this pool the margins of {' and '.join(names)} contradict each other: with the rest "
        f"met, {name} {level!r} stays {100 * gaps[name, level]:.3g} points off. Merge {level!r} "
        "into another level with --recode, or leave one of these variables out of --on."
    )
