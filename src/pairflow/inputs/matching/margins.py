"""Margins: a population's shares by one variable, or by several that are crossed."""

from collections.abc import Sequence
from typing import TypeAlias

import pandas as pd

from pairflow.base.notes import Notes

# Shares that sum to 1. Its MultiIndex has a level for each variable, several in a joint margin.
Margin: TypeAlias = pd.Series

# Two margins may give one level different shares. Up to AGREED, they count as equal. Up to
# ROUNDING, the gap is put down to rounding.
AGREED, ROUNDING = 1e-7, 0.010001
ROUNDS = 200


def summed(margin: Margin, variables: Sequence[str] = ()) -> Margin:
    cells = margin.index.to_frame(index=False)[list(variables or margin.index.names)]
    totals = (
        margin.reset_index(drop=True).groupby([cells[name] for name in cells], sort=False).sum()
    )
    totals = totals[totals > 0]
    return totals.set_axis(pd.MultiIndex.from_frame(totals.index.to_frame(index=False)))


def reconciled(margins: list[Margin], notes: Notes) -> list[Margin]:
    """If two margins disagree on a shared variable only by rounding, scale the later one to fit."""
    done: list[Margin] = []
    for margin in margins:
        shared = [
            [name for name in other.index.names if name in margin.index.names] for other in done
        ]
        targets = [summed(other, names) for other, names in zip(done, shared, strict=True) if names]
        gaps = [_gap(margin, target) for target in targets]
        if AGREED < max(gaps, default=0) <= ROUNDING:
            notes.warnings.append(
                f"The population's {':'.join(margin.index.names)} differs from its other margins "
                f"by up to {100 * max(gaps):.2g} points. This looks like rounding, so it was "
                "scaled to fit."
            )
            for target in targets * (ROUNDS if len(targets) > 1 else 1):
                margin = _scaled(margin, target)
        done.append(margin)
    return done


def _gap(margin: Margin, target: Margin) -> float:
    gaps = (summed(margin, target.index.names) - target).abs()
    return float(gaps.fillna(1).max())


def _scaled(margin: Margin, target: Margin) -> Margin:
    factors = target / summed(margin, target.index.names)
    cells = pd.MultiIndex.from_frame(margin.index.to_frame()[list(target.index.names)])
    return margin * factors.reindex(cells).to_numpy()
