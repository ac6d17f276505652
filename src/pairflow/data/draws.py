"""Random draws seeded by names and values, so that the order of rows does not matter."""

import hashlib

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def seed_of(*names: object) -> int:
    text = "\0".join(str(name) for name in names)
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def uniform(rows: pd.DataFrame, *names: object) -> NDArray[np.float64]:
    """One draw from [0, 1) per row, a function of `names` and of that row's values alone."""
    state = np.full(len(rows), seed_of(*names), dtype=np.uint64)
    for _, column in rows.items():
        codes, values = pd.factorize(column, use_na_sentinel=False)
        seeds = np.array([seed_of(value) for value in values.tolist()], dtype=np.uint64)
        state = _mix(state ^ seeds[codes])
    return (state >> 11) / 2.0**53


def _mix(state: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The output function of SplitMix64."""
    state = (state ^ (state >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> 27)) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


def per_annotation(rows: pd.DataFrame, *names: object) -> NDArray[np.float64]:
    """One draw per row of `item, annotator, label`. Identical rows get different draws."""
    keys = rows[["item", "annotator", "label"]]
    return uniform(keys.assign(repeat=keys.groupby(list(keys), sort=False).cumcount()), *names)
