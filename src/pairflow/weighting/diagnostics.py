"""What a set of weights achieved, and what it cost."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted
from pairflow.data.arrays import Codes, Vector
from pairflow.data.pool import Pool, shares_by
from pairflow.settings.options import Weighting
from pairflow.weighting.rates import Panel
from pairflow.weighting.weights import effective_size, full_target, weights_of

NOTABLE_MISS = 0.001
NOTABLE_DESIGN_EFFECT = 2
TOP_ANNOTATORS = 5
# In a crowd, a level of one or two people may not gain this share of all weight by this factor.
LEAST_CROWD, MOST_GAIN, MOST_FACTOR = 12, 0.2, 4
LEAST_EFFECTIVE_PEOPLE = 2.5


def diagnose(
    pool: Pool,
    weighting: Weighting,
    weights: Vector,
    mass: Vector,
    items: Codes,
    notes: Notes,
    is_softened: bool,
) -> dict[str, Any]:
    """`mass` is what each annotation weighs in the adjusted data: its copies × its loss weight."""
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
        notes.remarks.append("Softened weights go only part of the way to the target shares.")
    else:
        _warn_of_miss(shares, f"of {weighting.basis}", notes)
    if weighting.basis == "annotators" and not is_softened:
        _warn_of_miss(_shares(pool, "annotations", mass, items), "of annotations", notes)
    if figures["design_effect"] > NOTABLE_DESIGN_EFFECT:
        notes.warnings.append(
            f"Adjusting leaves {size / len(weights):.0%} of the effective sample. "
            "Merging rare levels, or trimming the weights, keeps more."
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


def require_enough_people(pool: Pool, weights: Vector, work: Vector | None = None) -> None:
    """Refuse weights under which a few people's habits would pass for the population's view.

    `work` is what each annotation counted for before.
    """
    if len(pd.unique(pool.annotators)) < LEAST_CROWD:
        return
    for name, levels in pool.strata.items():
        before = shares_by(levels, np.ones(len(weights)) if work is None else work)
        share = shares_by(levels, weights)
        for level in share.index[(share - before >= MOST_GAIN) & (share > MOST_FACTOR * before)]:
            size = effective_people(pool, weights * (levels == level).to_numpy())
            if size < LEAST_EFFECTIVE_PEOPLE:
                raise InputError(
                    f"{name} {level!r} would get {share[level]:.0%} of the weight, on "
                    f"{before[level]:.1%} of the work and the word of "
                    f"{counted(round(size), 'annotator')}. Recruit more, merge {level!r} into "
                    "another level with --recode, drop it from the population with --where, or "
                    f"leave {name} out of --on."
                )


def require_people_for_rate(panel: Panel) -> None:
    """There, labels on screening items count for next to nothing."""
    votes = panel.base_votes(panel.as_pool())
    weights = weights_of(replace(panel.pool, base=votes), Weighting())
    require_enough_people(panel.pool, weights, votes)


def effective_people(pool: Pool, weights: Vector) -> float:
    return (
        effective_size(np.bincount(pool.annotators, weights).astype(float)) if weights.any() else 0
    )
