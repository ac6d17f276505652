"""The screening rules of van Raalte's thesis, in words. They do not allow for chance."""

from collections.abc import Iterator

import pandas as pd

from pairflow.auditing.signs import LOW_KAPPA
from pairflow.auditing.tables import Audit
from pairflow.base.prose import listed, shown
from pairflow.data.crowd import MISSING
from pairflow.data.votes import FEW_ANNOTATORS


def signs_beside_the_test(audit: Audit) -> pd.DataFrame:
    """The signs, each with the verdict that the advice rests on, so that both are seen together."""
    tests = audit.tables["characteristics"].set_index("variable")
    differs = tests["differs_on_average"].astype("boolean") | tests["differs_on_items"].fillna(
        False
    )
    return audit.tables["signs"].join(differs.astype("boolean").rename("differs"), on="variable")


def signs_in_words(audit: Audit) -> list[str]:
    return [*_signs(audit), *_trends(audit)]


def _signs(audit: Audit) -> Iterator[str]:
    groups, signs = audit.tables["groups"], audit.tables["signs"]
    unjudged = signs.set_index("variable")[["imbalance", "low_agreement"]].isna()
    unjudged.columns = ["balance", "agreement"]
    for row in signs.fillna(dict.fromkeys(signs.select_dtypes("boolean"), False)).itertuples():
        levels = groups[groups["variable"] == row.variable].set_index("level")
        met = []
        if row.imbalance:
            share, target = levels.loc[row.scarcest_level, ["share", "target_share"]]
            against = "" if pd.isna(target) else f", against {target:.1%} of the population"
            met.append(
                f"imbalance ({row.scarcest_level} has {share:.1%} of the annotations{against})"
            )
        if row.low_agreement:
            met.append(f"a κ under {LOW_KAPPA} (the lowest is {shown(row.lowest_kappa, '.2f')})")
        if row.trend:
            met.append("a trend")
        sentence = f"For {row.variable}, the rules flag {listed(met) or 'nothing'}."
        if unknown := unjudged.columns[unjudged.loc[row.variable]].tolist():
            sentence += f" There is too little data to judge its groups' {listed(unknown)}."
        if few := levels.index[levels["few_annotators"]].difference([MISSING], sort=False).tolist():
            sentence += f" Fewer than {FEW_ANNOTATORS} annotators stand for {listed(few)}."
        yield sentence


def _trends(audit: Audit) -> Iterator[str]:
    trends = audit.tables["trends"].dropna(subset="r")
    for variable, rows in trends.groupby("variable", sort=False):
        outcome = rows["outcome"][rows["r"].abs().idxmax()]
        parts = [
            f"{row.strength} across {row.n:,} {row.unit}s (r = {shown(row.r)}, p = {row.p:.2g})"
            for row in rows[rows["outcome"] == outcome].itertuples()
        ]
        yield f"The correlation of {variable} with the {outcome} is {listed(parts)}."
