"""Refuse a sample whose items the judges score plainly unlike the rest of the corpus."""

from collections.abc import Iterator

import numpy as np
from scipy.special import betainc

from pairflow.base.errors import InputError
from pairflow.data.arrays import Mask, Vector
from pairflow.data.corpus import Corpus
from pairflow.data.labels import Classes

FALSE_REFUSALS = 0.001  # at most this share of random samples is refused
CUTS = np.array([1, 2, 5, *range(10, 100, 10), 95, 98, 99]) / 100


def require_like_corpus(corpus: Corpus, weights: Vector, classes: Classes) -> None:
    """`weights` has each labelled item's weight. They sum to 1.

    Each part of the corpus should have the same share of the sample. The tests are binomial, with
    Bonferroni's correction. They count the sample in units of its heaviest item, which is cautious.
    """
    parts = [
        (judge, what, weights @ part[corpus.sample], part.mean())
        for judge in corpus.answers
        for what, part in _parts(corpus, judge, classes)
        if 0 < part.mean() < 1
    ]
    if not parts:
        return
    size = 1 / weights.max()
    found, due = np.array([part[2:] for part in parts]).clip(0, 1).T
    tails = np.minimum(_at_least(found, due, size), _at_least(1 - found, 1 - due, size))
    if 2 * len(parts) * tails.min() < FALSE_REFUSALS:
        judge, what, of_sample, of_corpus = parts[tails.argmin()]
        raise InputError(
            f"The sample is unlike the corpus: {judge!r} gives {what} to {of_sample:.1%} of the "
            f"sample, counting any weights, but to {of_corpus:.1%} of the corpus. If items had "
            "unequal chances of being drawn, give 1 / chance as --item-weight. If some had no "
            "chance, as in a queue of the top scores, label a random sample of those too."
        )


def _parts(corpus: Corpus, judge: str, classes: Classes) -> Iterator[tuple[str, Mask]]:
    """The items with no answer, and those above each of many cuts, so that shapes are compared."""
    blank = corpus.is_blank(judge)
    yield "no answer", blank
    for place in range(classes.binary, len(classes.names)):
        q = corpus.answers[judge][:, place]
        name = "the positive class" if classes.binary else f"the class {classes.names[place]!r}"
        if np.isin(q[~blank], (0, 1)).all():
            yield name, q == 1
            continue
        for cut in np.unique(np.quantile(q[~blank], CUTS, method="lower")):
            yield f"a probability above {cut:.3g} of {name}", q > cut


def _at_least(found: Vector, due: Vector, size: float) -> Vector:
    """The binomial chance of a share of `found` or more. The counts need not be whole."""
    return np.where(found > 0, betainc(found * size, (1 - found) * size + 1, due), 1)
