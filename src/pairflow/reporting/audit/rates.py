"""The rate that an audit leads with, and how its page writes rates and differences."""

from typing import Any

import numpy as np
import pandas as pd

from pairflow.auditing.outcomes import MEAN_LABEL
from pairflow.auditing.shift import surest
from pairflow.auditing.tables import Audit
from pairflow.base.prose import shown
from pairflow.reporting.answers import brief, points


def overall(audit: Audit) -> pd.DataFrame:
    """The pool's and the population's rates, with no interval where too few people support it."""
    table = audit.tables["overall"].copy()
    is_thin = (table["weighting"] == "population") & bool(audit.thin)
    table.loc[is_thin | (not audit.has_ids), ["low", "high"]] = np.nan
    return table


def main_rates(audit: Audit) -> pd.DataFrame:
    """The rows of one outcome, by weighting. Of several, take the one that weights move most."""
    table = overall(audit)
    if (shifts := audit.tables.get("shift")) is None:
        outcome = table["outcome"][table["value"].idxmax()]
    else:
        outcome = surest(shifts)["outcome"]
    return table[table["outcome"] == outcome].set_index("weighting")


def outcome_in_words(outcome: str) -> str:
    label = outcome.removeprefix("share of ")
    return outcome if label == outcome else f"share of the label “{brief(label, 4)}”"


def rate_in_words(audit: Audit) -> str:
    rates, form = main_rates(audit), level_form(audit)
    pool, outcome = rates.loc["pool"], outcome_in_words(rates["outcome"].iloc[0])
    if "population" not in rates.index:
        return f"These annotators' {outcome} is {_with_margin(pool, audit)}."
    return (
        f"The population's {outcome} is about {_with_margin(rates.loc['population'], audit)}, "
        f"against {shown(pool['value'], form)} among these annotators."
    )


def _with_margin(rate: Any, audit: Audit) -> str:
    value, low, high = (shown(rate[name], level_form(audit)) for name in ("value", "low", "high"))
    margin = (rate["high"] - rate["low"]) / 2
    if not margin > 0:
        return value
    if abs(rate["high"] - rate["value"] - margin) > margin / 5:  # lopsided, as near 0% or 100%
        return f"{value} (between {low} and {high})"
    return f"{value} (± {size(margin, audit)})"


def is_on_a_scale(audit: Audit) -> bool:
    """Whether the outcome is a mean label, and not a share."""
    return bool((audit.tables["overall"]["outcome"] == MEAN_LABEL).any())


def level_form(audit: Audit) -> str:
    """The format of a rate, or of a mean label."""
    return ".2f" if is_on_a_scale(audit) else ".1%"


def size(difference: Any, audit: Audit, sign: str = "") -> str:
    return shown(difference, f"{sign}.2f") if is_on_a_scale(audit) else points(difference, sign)
