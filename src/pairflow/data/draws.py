"""Random draws seeded by names and values, so that the order of rows does not matter."""

import hashlib

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def seed_of(*names: object) -> int:
    return int.from_bytes(_hashed("\0".join(str(name) for name in names)))


def _hashed(value: object) -> bytes:
    return hashlib.blake2b(str(value).encode(), digest_size=8).digest()


def uniform(rows: pd.DataFrame, *names: object) -> NDArray[np.float64]:
    """One draw from [0, 1) per row, which depends only on `names` and that row's values."""
    state = np.full(len(rows), seed_of(*names), dtype=np.uint64)
    for _, column in rows.items():
        codes, values = pd.factorize(column, use_na_sentinel=False)
        seeds = np.frombuffer(b"".join(map(_hashed, values.tolist())), ">u8").astype(np.uint64)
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
    repeats, twins = np.zeros(len(keys), np.int64), keys.duplicated(keep=False).to_numpy()
    repeats[twins] = keys[twins].groupby(list(keys), sort=False).cumcount()
    return uniform(keys.assign(repeat=repeats), *names)
