"""Diagnostics of weights: how close they come to the targets, and what precision they cost."""

from typing import Any

import numpy as np
import pandas as pd

from pairflow.base.notes import Notes
from pairflow.data.arrays import Codes, Vector
from pairflow.data.pool import Pool, shares_by
from pairflow.settings.options import Weighting
from pairflow.weighting.weights import effective_size, full_target

NOTABLE_MISS = 0.001
NOTABLE_DESIGN_EFFECT = 2
TOP_ANNOTATORS = 5


def diagnose(
    pool: Pool,
    weighting: Weighting,
    weights: Vector,
    mass: Vector,
    items: Codes,
    notes: Notes,
    is_softened: bool,
) -> dict[str, Any]:
    """Summarise the weights, and add any warnings about them to `notes`.

    `mass` is each annotation's total weight in the adjusted data: its copies × its loss weight.
    """
    fitted = pool.units("annotations")
    weights, mass = weights[fitted > 0], mass * fitted
    by_annotator = np.bincount(pool.annotators, mass).astype(float)
    shares = _shares(pool, weighting.basis, mass, items)
    size = effective_size(mass)
    figures = {
        "annotations": len(weights),
        "annotators": int(np.count_nonzero(np.bincount(pool.annotators, fitted))),
        "effective_annotations": size,
        "effective_annotators": effective_size(by_annotator),
        "design_effect": len(weights) / size,
        "smallest_weight": float(weights.min()),
        "largest_weight": float(weights.max()),
        "top_annotators_share": float(np.sort(by_annotator)[-TOP_ANNOTATORS:].sum() / mass.sum()),
    }
    if is_softened:
        notes.remarks.append(
            "With a strength below 1, the weights go only part of the way to the target shares."
        )
    else:
        _warn_of_miss(shares, f"of {weighting.basis}", notes)
    if weighting.basis == "annotators" and not is_softened:
        _warn_of_miss(_shares(pool, "annotations", mass, items), "of annotations", notes)
    if figures["design_effect"] > NOTABLE_DESIGN_EFFECT:
        notes.warnings.append(
            "The weights are so uneven that the effective sample size is "
            f"{size / len(weights):.0%} of the annotations. To keep more, merge rare levels "
            "or trim the weights."
        )
    return figures | {"shares": shares.to_dict("records")}


def _shares(pool: Pool, basis: str, mass: Vector, items: Codes) -> pd.DataFrame:
    units, fitted = pool.units(basis), pool.units("annotations") > 0
    before = units if pool.base is None else units * pool.base
    all_items = len(pd.unique(items[fitted]))
    tables = []
    for name, levels in pool.on_basis(basis).strata.items():
        count = len(levels.cat.categories)
        pairs = pd.unique(items[fitted].astype(np.int64) * count + levels.array.codes[fitted])
        seen = np.bincount(pairs % count, minlength=count)
        table = pd.DataFrame(
            {
                "variable": name,
                "pool_share": shares_by(levels, before),
                "target_share": full_target(levels, before, pool.targets[name]),
                "achieved_share": shares_by(levels, units * mass),
                "items_without": all_items - seen,
            }
        )
        table = table.reindex(list(dict.fromkeys([*pool.targets[name], *table.index])))
        tables.append(table[table["pool_share"] > 0].rename_axis("level").reset_index())
    table = pd.concat(tables, ignore_index=True)
    return table[["variable", *table.columns.drop("variable")]]


def _warn_of_miss(shares: pd.DataFrame, basis: str, notes: Notes) -> None:
    miss = (shares["achieved_share"] - shares["target_share"]).abs()
    if miss.max() > NOTABLE_MISS:
        worst = shares.loc[miss.idxmax()]
        notes.warnings.append(
            f"The adjusted data misses the target by up to {100 * miss.max():.1f} points: "
            f"{worst['variable']} {worst['level']!r} has {worst['achieved_share']:.1%} {basis}, "
            f"not {worst['target_share']:.1%}."
        )
