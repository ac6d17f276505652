"""Turn a pool into adjusted annotations. `pairflow.adjust` and studies share this code."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.data.arrays import Codes, Vector
from pairflow.data.pool import Pool
from pairflow.settings.options import Adjustment, Weighting
from pairflow.weighting.diagnostics import diagnose
from pairflow.weighting.methods import METHODS, Weighted
from pairflow.weighting.weights import weights_of


@dataclass(frozen=True)
class Adjusted:
    """How often each annotation appears, and what its loss is multiplied by."""

    copies: Codes
    loss_weights: Vector
    diagnostics: dict[str, Any]  # empty where nothing was adjusted

    @property
    def mass(self) -> Vector:
        """Each annotation's total weight in training: its copies × its loss weight."""
        return self.copies * self.loss_weights


def adjust_pool(
    rows: pd.DataFrame,
    pool: Pool,
    draws: Vector,
    weighting: Weighting,
    how: Adjustment,
    notes: Notes,
) -> Adjusted:
    """Weight `pool` to match its target shares, and apply the method that `how` names.

    `rows` has each annotation's `item`, and `draws` has a uniform random number for each. If `rows`
    has a `split` column, each split is rounded or resampled separately.
    """
    copies, loss_weights = np.ones(len(rows), np.int64), np.ones(len(rows))
    if how.adjust is None:
        return Adjusted(copies, loss_weights, {})
    if not (keep := pool.stands_for_someone).all() and keep.any():
        rest = adjust_pool(rows[keep], pool.where(keep), draws[keep], weighting, how, notes)
        copies[keep], loss_weights[keep] = rest.copies, rest.loss_weights
        # The method `weight` keeps these rows, at weight 0: callers may rely on the row count.
        copies[~keep], loss_weights[~keep] = how.adjust == "weight", 0
        return Adjusted(copies, loss_weights, rest.diagnostics)
    weights = weights_of(pool, weighting, how.strength)
    fitted = weights if pool.counted is None else weights[pool.counted]
    splits = rows.groupby("split").indices if "split" in rows else {None: slice(None)}
    for split, places in splits.items():
        part = Weighted(
            weights[places], pool.strata.iloc[places], draws[places], fitted.min(), fitted.max()
        )
        copies[places], loss_weights[places] = METHODS[how.adjust](part, how)
        if not copies[places].any():
            raise InputError(
                f"After adjusting, no annotation is left{f' for {split}' if split else ''}. "
                + ("Raise --scale." if how.scale else "Use --method weight.")
            )
    items = rows["item"].cat.codes.to_numpy()
    mass, is_softened = copies * loss_weights, how.strength < 1
    diagnostics = diagnose(pool, weighting, weights, mass, items, notes, is_softened)
    return Adjusted(copies, loss_weights, diagnostics)
