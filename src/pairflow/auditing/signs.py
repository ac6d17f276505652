"""The three signs of bias in van Raalte's thesis: imbalance, low agreement, and a trend."""

import pandas as pd

from pairflow.data.crowd import MISSING

LOW_KAPPA = 0.4
LEAST_SHARED_ITEMS = 30
IMBALANCE = 0.5  # a level with less than this part of its expected share is too scarce
SIGNS = ["imbalance", "low_agreement", "trend"]
COLUMNS = ["variable", *SIGNS, "scarcest_level", "share_of_due", "lowest_kappa", "groups_differ"]


def signs_table(
    groups: pd.DataFrame, agreement: pd.DataFrame, trends: pd.DataFrame, differences: pd.DataFrame
) -> pd.DataFrame:
    """A row per variable. A sign is missing where it cannot be judged.

    Levels with few annotators are left out of the κ and of the test of differences.
    """
    rows = []
    for variable, levels in groups[groups["level"] != MISSING].groupby("variable", sort=False):
        due = 1 / len(levels)
        if (known := levels["target_share"].notna()).any():  # other levels keep their pool share
            due = levels["target_share"] * levels["share"][known].sum()
        of_due = (levels["share"] / due).set_axis(levels["level"]).dropna()
        solid = levels["level"][~levels["few_annotators"]]
        kappas = _between(agreement, variable, solid)["value"].dropna()
        gaps = _between(differences, variable, solid).dropna(subset="p")
        slopes = trends[(trends["variable"] == variable) & (trends["unit"] == "level")]
        slopes = slopes.dropna(subset="r")
        trend = ((slopes["r"].abs() >= 0.1) & (slopes["p"] < 0.05 / max(len(slopes), 1))).any()
        rows.append(
            {
                "variable": variable,
                "imbalance": of_due.min() < IMBALANCE if len(of_due) else None,
                "low_agreement": kappas.min() < LOW_KAPPA if len(kappas) else None,
                "trend": trend if len(slopes) else None,
                "scarcest_level": of_due.idxmin() if len(of_due) else "",
                "share_of_due": of_due.min(),
                "lowest_kappa": kappas.min(),
                # Bonferroni: among many pairs, some would pass at 5% by chance.
                "groups_differ": gaps["p"].min() < 0.05 / len(gaps) if len(gaps) else None,
            }
        )
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.astype(dict.fromkeys([*SIGNS, "groups_differ"], "boolean"))


def _between(pairs: pd.DataFrame, variable: str, levels: pd.Series) -> pd.DataFrame:
    eligible = (pairs["variable"] == variable) & (pairs["items"] >= LEAST_SHARED_ITEMS)
    return pairs[eligible & pairs["group_a"].isin(levels) & pairs["group_b"].isin(levels)]
