"""Split the labels' variance among items, annotators, levels, item × level terms and noise."""

from collections.abc import Callable, Mapping
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import pandas as pd

from pairflow.data.arrays import Codes, Vector


class Term(NamedTuple):
    source: str
    variable: str = ""


NOISE, ITEM, ANNOTATOR = Term("noise"), Term("items"), Term("annotators")
GROUPS, GROUPS_ON_ITEMS = "groups", "groups on items"

# For each term, the effect that each annotation belongs to. Effects are numbered from 0 with no
# gap.
Design = dict[Term, Codes]


def design_of(items: Codes, annotators: Codes, levels: Mapping[str, Codes]) -> Design:
    design = {ITEM: _numbered(items), ANNOTATOR: _numbered(annotators)}
    for variable, codes in levels.items():
        design[Term(GROUPS, variable)] = _numbered(codes)
        design[Term(GROUPS_ON_ITEMS, variable)] = _numbered(_crossed(design[ITEM], codes))
    return design


def variances_of(
    design: Design, y: Vector, precision: Vector | None = None, may_be_negative: bool = False
) -> dict[Term, float]:
    """Henderson's method I: equate each term's sum of squares with its expectation, and solve.

    `y` has a column per outcome, and the variances are summed over the outcomes. In a balanced
    design they equal the REML estimates. A term's variance is NaN if the design confounds it with
    earlier terms. Setting a negative variance to 0 moves the others, so the estimates are unbiased
    only with `may_be_negative`. An annotation's noise variance is that of `NOISE` divided by its
    `precision`.

    Each label's product with itself is left out of every sum except that of the noise. Otherwise a
    small group whose labels merely vary more would seem to differ item by item.
    """
    design = {NOISE: np.arange(len(y))} | design
    precision = np.ones(len(y)) if precision is None else precision
    expected = _expectations(list(design.values()), precision)
    weighted = precision[:, None] * (y - np.average(y, axis=0, weights=precision))
    observed = np.array([sum_of_squares(codes, weighted, precision) for codes in design.values()])
    own_observed, own_expected = _own_products(list(design.values())[1:], weighted, precision)
    observed[1:] -= own_observed
    expected[1:] -= own_expected
    distinct: list[int] = []
    for place in range(len(design)):
        block = expected[np.ix_([*distinct, place], [*distinct, place])]
        if np.linalg.matrix_rank(block, tol=1e-10 * len(y)) > len(distinct):
            distinct.append(place)
    found, solve = np.full(len(design), np.nan), np.linalg.solve
    equations = expected[np.ix_(distinct, distinct)], observed[distinct]
    found[distinct] = solve(*equations) if may_be_negative else non_negative(solve, *equations)
    return dict(zip(design, found.tolist(), strict=True))


def non_negative(solve: Callable[..., Vector], expected: Vector, observed: Vector) -> Vector:
    """Solve for the variances. Set the most negative to 0, and solve for the others again."""
    found, kept = np.zeros(len(observed)), list(range(len(observed)))
    while kept:
        found[kept] = solve(expected[np.ix_(kept, kept)], observed[kept])
        if found.min() >= 0:
            break
        found[kept.pop(int(found[kept].argmin()))] = 0
    return found


def totals(codes: Codes, y: Vector) -> Vector:
    """The sum of each column of `y`, with a row per code."""
    return np.column_stack([np.bincount(codes, column) for column in y.T])


def sum_of_squares(codes: Codes, weighted: Vector, precision: Vector) -> float:
    """The sum of squares between groups of `codes`. `weighted` is centred y times `precision`."""
    return float(((totals(codes, weighted) ** 2).sum(axis=1) / np.bincount(codes, precision)).sum())


def _expectations(terms: list[Codes], precision: Vector) -> Vector:
    """The expected sum of squares of each row's term, if the column's term has variance 1.

    The first term is the noise.
    """
    sizes = [np.bincount(codes, precision) for codes in terms]
    expected = np.empty((len(terms), len(terms)))
    for a, b in combinations_with_replacement(range(len(terms)), 2):
        both = pd.factorize(_crossed(terms[a], terms[b]))[0]
        shared = precision * np.bincount(both, precision)[both]
        expected[a, b], expected[b, a] = ((shared / sizes[t][terms[t]]).sum() for t in (a, b))
    expected -= [size @ size / precision.sum() for size in sizes]
    expected[:, 0] = [len(size) - 1 for size in sizes]
    return expected


def _own_products(terms: list[Codes], weighted: Vector, precision: Vector) -> tuple[Vector, Vector]:
    """The part of each term's sum of squares that comes from labels' products with themselves.

    Returns that part and its expectations, which have a column for the noise and then one for each
    term.
    """
    sizes = np.array([np.bincount(codes, precision)[codes] for codes in terms])
    total, parts = precision.sum(), precision**2 / sizes
    # The variance of an effect around the overall mean, which itself includes that effect.
    of_terms = np.outer(parts.sum(axis=1), 1 + sizes @ precision / total**2)
    of_terms -= 2 / total * parts @ sizes.T
    of_noise = parts @ (1 / precision - 1 / total)
    return (
        parts @ ((weighted**2).sum(axis=1) / precision**2),
        np.column_stack([of_noise, of_terms]),
    )


def _crossed(first: Codes, second: Codes) -> Codes:
    return np.asarray(first.astype(np.int64) * (int(second.max()) + 1) + second)


def _numbered(codes: Codes) -> Codes:
    return np.asarray(pd.factorize(codes, sort=True)[0], np.int32)
