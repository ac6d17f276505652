"""The variance components of a weighted rate: items, annotators and noise.

Unlike `estimating/variances.py`, this describes the population and not the pool. A level with a
rate near 0 varies far less than one near ½, so each level must count by its weight.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pairflow.auditing.cells import Cells
from pairflow.data.arrays import Codes, Vector
from pairflow.estimating.variances import non_negative, sum_of_squares, totals


@dataclass(frozen=True)
class Components:
    variances: Vector  # rows: items, annotators within levels, noise; a column per outcome
    annotator_freedom: float  # the degrees of freedom of the annotators' variance
    # For each cell and outcome: p (1 − p), divided by its mean in the population.
    spreads: Vector


def components_of(
    y: Vector, sources: list[Codes], cells: Cells, weights: Vector, work: Vector
) -> Components:
    """Henderson's method: match weighted sums of squares to their expectations.

    `sources` has three arrays: each annotation's item, annotator and row number. `weights` has a
    weight per cell, and `work` a weight per annotation. The levels' means are subtracted first,
    because weighting fixes the levels' shares.
    """
    w = weights[cells.of_rows] * work
    to_means = _level_fit(cells, weights * cells.annotations)
    sums = np.zeros((len(weights), y.shape[1]))
    sums[: cells.of_rows.max() + 1] = totals(cells.of_rows, w[:, None] * y)
    residuals = w[:, None] * (y - (to_means @ sums)[cells.of_rows])
    observed = np.array(
        [[sum_of_squares(codes, column[:, None], w) for column in residuals.T] for codes in sources]
    )
    expected = np.array(
        [[_expectation(a, b, cells.of_rows, w, to_means) for b in sources] for a in sources]
    )
    variances = np.column_stack([non_negative(_solve, expected, column) for column in observed.T])

    # Satterthwaite's degrees of freedom. A level's only annotator has leverage 1, and adds none.
    mass = np.bincount(sources[1], w)
    free = (1 - np.bincount(sources[1], w * to_means.diagonal()[cells.of_rows])).round(9)
    freedom = (mass @ free) ** 2 / (mass**2 @ free) if free.any() else 0.0
    return Components(variances, freedom, _spreads(to_means @ sums, cells, weights))


def _spreads(rates: Vector, cells: Cells, weights: Vector) -> Vector:
    """Each cell's relative p (1 − p). A level with no annotators gets the largest of any cell."""
    mass = weights * cells.annotations
    overall = mass @ rates / mass.sum()
    rates = rates.clip(overall / 2, (1 + overall) / 2)  # a rate from few annotators is noisy
    spreads = (rates * (1 - rates)).clip(1e-9)
    for levels, _ in cells.margins:
        spreads[np.bincount(levels, cells.people)[levels] == 0] = spreads[mass > 0].max(axis=0)
    return np.asarray(spreads / np.average(spreads, axis=0, weights=mass))


def _level_fit(cells: Cells, mass: Vector) -> Vector:
    """The matrix that maps the cells' weighted sums to their fitted means, in an additive model.

    A level with no target gets no effect of its own, since weighting does not fix its share.
    """
    columns = [np.ones((len(mass), 1))]
    for levels, target in cells.margins:
        targeted = np.isfinite(target)
        within = np.eye(len(target))[levels][:, targeted]
        columns.append(within - np.outer(targeted[levels], target[targeted]))
    design = np.hstack(columns)
    inverse = np.linalg.pinv(design.T @ (mass[:, None] * design), 1e-10, hermitian=True)
    return np.asarray(design @ inverse @ design.T)


def _expectation(between: Codes, source: Codes, cell: Codes, w: Vector, to_means: Vector) -> float:
    """The expected sum of squares of residuals, grouped by `between`, if `source` has variance 1.

    That is ‖direct − by_cell · to_means · source_by_cellᵀ‖², expanded so that it stays sparse.
    """

    def summed(values: Vector, rows: Codes, columns: Codes, width: int) -> sparse.csr_array:
        return sparse.csr_array((values, (rows, columns)), (rows.max() + 1, width))

    scaled = w / np.sqrt(np.bincount(between, w))[between]
    direct = summed(scaled, between, source, source.max() + 1)
    by_cell = summed(scaled, between, cell, len(to_means))
    source_by_cell = summed(w, source, cell, len(to_means))
    crossed = ((by_cell.T @ direct) @ source_by_cell).toarray()
    of_means = to_means @ (source_by_cell.T @ source_by_cell).toarray() @ to_means
    fitted = (by_cell.T @ by_cell).toarray() * of_means
    return float((direct.data**2).sum() - 2 * (crossed * to_means).sum() + fitted.sum())


def _solve(expected: Vector, observed: Vector) -> Vector:
    """Solve by least squares, since the equations may be singular.

    If each annotator labelled one item, only the sum of the annotators' variance and the noise is
    identified. Only that sum matters then.
    """
    return np.asarray(np.linalg.lstsq(expected, observed, 1e-10)[0])
