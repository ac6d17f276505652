"""From a model's outputs to its prediction: shift its logits, and mix its heads."""

from collections.abc import Mapping, Sequence

import numpy as np

from pairflow.data.arrays import Vector


def shifted(q: Vector, shift: Vector | Sequence[float]) -> Vector:
    """softmax(log q + shift), over the last axis."""
    odds = q * np.exp(np.subtract(shift, np.max(shift)))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def head_weights(shares: Mapping[str, float]) -> Vector:
    """Each head's weight, in the order of the strata's names. Empty `shares` mean a single head."""
    return np.array([shares[stratum] for stratum in sorted(shares)] or [1.0])


def mix_heads(
    predicted: Vector, shares: Mapping[str, float], shift: Vector | Sequence[float] = ()
) -> Vector:
    """The heads' mean, weighted by the population's `shares` of their strata.

    `predicted` has a row per item: the classes of the first head, then those of the next. Any
    `shift` is added to each head's logits.
    """
    weights = head_weights(shares)
    by_head = predicted.reshape(len(predicted), len(weights), -1)
    return np.asarray(weights @ (shifted(by_head, shift) if len(shift) else by_head))
