"""Assign each item to train, dev or test. This comes before any row is copied."""

from pathlib import Path

import numpy as np
import pandas as pd

from pairflow.draws import uniform
from pairflow.errors import InputError
from pairflow.files import whole_folder
from pairflow.names import table_name
from pairflow.study import SPLITS, Split


def split(output: Path, ingested: Path, how: Split, replicates: list[int]) -> None:
    items = pd.read_parquet(ingested / "items.parquet")
    with whole_folder(output) as folder:
        for replicate in replicates:
            assign(items, how, replicate).to_frame().to_parquet(
                folder / table_name("split", replicate)
            )


def assign(items: pd.DataFrame, how: Split, replicate: int) -> pd.Series:
    """Each item's split, by item."""
    parts = [getattr(how, name) for name in SPLITS]
    if isinstance(how.train, tuple):
        ids = pd.to_numeric(items["item"], errors="coerce")
        names = np.select([ids.between(*part) for part in parts], SPLITS, "")
        if (outside := items["item"][names == ""]).size:
            raise InputError(
                f"split: {outside.size} items are in none of the ranges, such as "
                f"{outside.iloc[0]!r}. Widen the ranges, or give shares for a random split."
            )
    else:
        # Drawn by text, so that one text under two ids cannot leak from train to test.
        draws = uniform(items[["text"]], "split", replicate) * sum(parts)
        names = np.array(SPLITS)[np.searchsorted(np.cumsum(parts)[:-1], draws, side="right")]
    return pd.Series(names, index=items["item"], name="split")
