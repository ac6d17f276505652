"""The best linear predictions of the model's effects, and their errors, given its variances."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg, splu

from pairflow.data.arrays import Codes, Vector
from pairflow.estimating.variances import ANNOTATOR, ITEM, NOISE, Design, Term
from pairflow.weighting.comparison import indicators

EFFECTS_AT_ONCE = 100_000


def predict_effects(
    design: Design, y: Vector, variances: Mapping[Term, float], precision: Vector
) -> dict[Term, Vector]:
    """Solve Henderson's equations, (ZᵀPZ + noise / variance) b = ZᵀPy, with an unpenalised mean.

    Returns an array for each term, with a row per effect and a column per column of `y`.
    """
    z = indicators([np.zeros(len(y), np.int32), *design.values()])
    counts = [int(codes.max()) + 1 for codes in design.values()]
    ridge = np.repeat([0, *(variances[NOISE] / variances[term] for term in design)], [1, *counts])
    shape = len(ridge), len(ridge)
    equations = LinearOperator(
        shape, lambda b: z.T @ (precision * (z @ b)) + ridge * b, dtype=float
    )
    scaling = sparse.diags_array(1 / (z.T @ precision + ridge))
    solved = []
    for column in (y - y.mean(axis=0)).T:
        effects, unfinished = cg(equations, z.T @ (precision * column), rtol=1e-9, M=scaling)
        if unfinished:
            raise FloatingPointError("The multilevel model's equations did not converge.")
        solved.append(effects[1:])
    return dict(zip(design, np.split(np.column_stack(solved), np.cumsum(counts)[:-1]), strict=True))


class ItemUncertainty:
    """The posterior variance of a weighted sum of each item's own effects.

    Items are treated separately. The uncertainty in an annotator's effect counts as extra noise in
    their labels.
    """

    def __init__(
        self, design: Design, terms: list[Term], variances: Mapping[Term, float], precision: Vector
    ) -> None:
        noise = variances[NOISE] / precision
        if ANNOTATOR in design:
            workloads = np.bincount(design[ANNOTATOR], precision)[design[ANNOTATOR]]
            noise += 1 / (1 / variances[ANNOTATOR] + workloads / variances[NOISE])
        items = [first_of(design[term], design[ITEM]) for term in terms]
        prior = np.repeat([1 / variances[term] for term in terms], list(map(len, items)))
        # Sorted by item, the precision matrix has a small block per item on its diagonal.
        self.order = np.argsort(np.concatenate(items), kind="stable")
        self.items = np.concatenate(items)[self.order]
        self.z = indicators([design[term] for term in terms]).tocsc()[:, self.order]
        self.noise, self.prior = noise, prior[self.order]

    def variances(self, weights: Vector) -> Vector:
        """The variance for each item. `weights` has a weight per effect, in the order of terms."""
        found = np.zeros(self.items[-1] + 1)
        starts = np.unique(np.searchsorted(self.items, self.items[::EFFECTS_AT_ONCE]))
        for start, stop in zip(starts, [*starts[1:], len(self.items)], strict=True):
            z, part = self.z[:, start:stop], weights[self.order[start:stop]]
            precision = z.T @ z.multiply(1 / self.noise[:, None])
            precision = (precision + sparse.diags_array(self.prior[start:stop])).tocsc()
            np.add.at(found, self.items[start:stop], part * splu(precision, "NATURAL").solve(part))
        return found


def first_of(effects: Codes, values: Codes) -> Codes:
    """Look up each effect's value, such as its item. All of its annotations share that value."""
    found = np.empty(int(effects.max()) + 1, values.dtype)
    found[effects] = values
    return found
