"""What an audit found beyond chance, and what to do about it."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from pairflow.auditing.characteristics import that_matter
from pairflow.auditing.outcomes import MEAN_LABEL
from pairflow.auditing.shift import surest
from pairflow.auditing.tables import Audit
from pairflow.base.prose import counted, listed, shown
from pairflow.data.crowd import MISSING
from pairflow.data.votes import FEW_ANNOTATORS, LEAST_SHOWN
from pairflow.estimating.variances import ANNOTATOR, GROUPS, GROUPS_ON_ITEMS, ITEM, NOISE
from pairflow.weighting.comparison import ENOUGH_ITEMS

SOURCES = {
    ITEM.source: "the items",
    GROUPS: "groups",
    GROUPS_ON_ITEMS: "groups on particular items",
    ANNOTATOR.source: "single annotators",
    NOISE.source: "noise",
}
TOO_FEW_TO_TEST = 12  # fewer annotators can be dealt into groups in too few ways
NOTABLE_SHIFT, NOTABLE_ITEM_BIAS = 0.005, 0.01
SOFTEN_FROM, FULL_FROM = 0.25, 0.75  # the best part of the way from no weights to full ones


def where_variance_lies(audit: Audit) -> Iterator[str]:
    table = audit.tables["variance"].dropna()
    shares = table.groupby("source")["share"].sum()
    if ITEM.source in shares:
        parts = [f"{shares[key]:.0%} in {name}" for key, name in SOURCES.items() if key in shares]
        yield f"Of the variance in the labels, there is {listed(parts)}."


def beyond_chance(audit: Audit) -> Iterator[str]:
    table = audit.tables["characteristics"]
    if table.empty:
        yield "No characteristic of the annotators is known, so no groups are compared."
        return
    if not audit.has_ids:
        yield (
            "Without the annotators' ids, a difference between groups cannot be told from one "
            "between a few busy people. Name their column with --annotator."
        )
        return
    yield from _on_other_items(audit)
    table = table[table["p_average"].notna()]
    if table.empty:
        yield "No characteristic has two groups of several people on the same items to compare."
        return
    found = that_matter(table)
    for row in found.itertuples():
        gaps = [
            f"{where} by about {_size(gap, audit)}" if gap > 0 else where
            for where, gap, differs in [
                ("on average", row.mean_gap, row.differs_on_average),
                ("item by item", row.item_gap, row.differs_on_items),
            ]
            if differs
        ]
        sentence = f"By {row.variable}, groups differ beyond chance: {', and '.join(gaps)}."
        if pd.notna(row.shift):
            sentence += (
                f" Weighing on it moves the {row.outcome} by {_size(row.shift, audit, '+')}, and "
                f"leaves {row.effective_sample:.0%} of the effective annotations."
            )
        yield sentence
    if len(audit.workloads) < TOO_FEW_TO_TEST and found.empty:
        yield (
            f"With {counted(len(audit.workloads), 'annotator')}, a difference between groups "
            "cannot be told from one between people."
        )
    elif found.empty:
        which = "" if len(table) == len(audit.tables["characteristics"]) else " that can be tested"
        yield f"No characteristic{which} shows a difference in the labels beyond chance."
    elif len(found) < len(table):
        yield f"No other characteristic, of {len(table)} in all, shows a difference beyond chance."


def _on_other_items(audit: Audit) -> Iterator[str]:
    rates = audit.tables["rates"]
    rates = rates[rates["level"] != MISSING]
    for variable, rows in rates.groupby("variable", sort=False):
        rows = rows[rows["outcome"] == rows["outcome"].iloc[0]]
        apart = rows[~rows["on_same_items"]]
        if rows["on_same_items"].sum() > 1:  # the rest were tested
            apart = apart[apart["annotators"] >= FEW_ANNOTATORS]
        if apart.empty:
            continue
        each = listed(
            f"{shown(row.own_items, level_form(audit))} for {row.level}"
            for row in apart.itertuples()
            if row.annotators >= LEAST_SHOWN
        )
        yield (
            f"By {variable}, {'the' if len(apart) == len(rows) else 'some'} groups rated different "
            "items, so a difference between their people cannot be told from one between their "
            "items." + f" On their own items, the {rows['outcome'].iloc[0]} is {each}." * bool(each)
        )


def what_to_do(audit: Audit) -> Iterator[str]:
    table = that_matter(audit.tables["characteristics"])
    if audit.obstacle:
        yield f"The pool cannot be weighed as it is. {audit.obstacle}"
        return
    if (shifts := audit.tables.get("shift")) is None:
        if len(table):
            yield f"To know whether to adjust, give a population's shares of {_names(table)}."
        return
    on_items = table[
        table["differs_on_items"]
        & (table["item_bias"] >= NOTABLE_ITEM_BIAS)
        & (table["best_part"] >= SOFTEN_FROM)
    ]
    moved = table[_is_clear(table) | table.index.isin(on_items.index)]
    if audit.thin:
        yield (
            f"Advice: adjust nothing yet. Fewer than {FEW_ANNOTATORS} annotators stand for "
            f"{listed(audit.thin)}, so any adjustment would follow their habits. Merge levels, or "
            "recruit more."
        )
    elif not audit.has_ids:
        yield "Advice: adjust nothing until the annotators' ids show how many stand for each group."
    elif audit.assumes_random_items:
        yield (
            f"Advice: have the groups rate {ENOUGH_ITEMS} or more of the same items before you "
            "adjust. If you know that the items were dealt out at random, "
            + ("recalibrate." if _is_clear(shifts).any() else "leave the data alone.")
        )
    elif len(on_items):
        full = on_items["best_part"].min() >= FULL_FROM
        yield (
            f"Advice: weigh on {_names(moved)}, {'in full' if full else 'with a strength of 0.5'}, "
            "and then recalibrate. Groups disagree on single items, which a shift cannot mend."
        )
        yield from _rests_on_few(audit, shifts)
    elif len(moved) or _is_clear(shifts).any():
        yield (
            f"Advice: train on the pool as it is, and recalibrate on "
            f"{_names(moved) or 'all the variables of the population'}. That mends the rate, and "
            "weights would cost more on single items than they gain."
        )
        yield from _rests_on_few(audit, shifts)
    elif len(audit.workloads) < TOO_FEW_TO_TEST:
        yield "Advice: recruit more annotators. If these few stand for their groups, recalibrate."
    else:
        yield "Advice: leave the data alone. Adjusting to this population would mostly add noise."
    if audit.weighting.unmatched == "drop":
        yield "That is after dropping all levels that the population lacks, so train without them."
    if len(unknown := table[~table["variable"].isin(audit.targeted)]):
        yield f"That leaves out {_names(unknown)}, for which no population's shares were used."


def _rests_on_few(audit: Audit, shifts: pd.DataFrame) -> Iterator[str]:
    """If leaving them out would halve the shift, or leave a level with nobody."""
    shift = surest(shifts)["shift"]
    suspects = [
        (audit.without_strays, "who may answer at random"),
        (audit.without_few, "with the most influence"),
    ]
    for rest, who in suspects if abs(shift) >= NOTABLE_SHIFT else []:
        if rest and not rest.shift / shift > 0.5:
            then = f"the shift would be {_size(rest.shift, audit, '+')}"
            yield (
                f"That advice rests on the {counted(rest.annotators, 'annotator')} {who}: without "
                f"them {'the pool could not be weighed' if pd.isna(rest.shift) else then}. Look at "
                "their work first."
            )
            return


def level_form(audit: Audit) -> str:
    """The format of a rate, or of a mean label."""
    return ".2f" if (audit.tables["overall"]["outcome"] == MEAN_LABEL).any() else ".1%"


def _is_clear(shifts: pd.DataFrame) -> pd.Series:
    beyond_noise = (shifts["low"] > 0) | (shifts["high"] < 0)
    return beyond_noise & (shifts["shift"].abs() >= NOTABLE_SHIFT)


def _names(table: pd.DataFrame) -> str:
    return listed(table["variable"], most=20)


def _size(value: Any, audit: Audit, sign: str = "") -> str:
    if (audit.tables["overall"]["outcome"] == MEAN_LABEL).any():
        return shown(value, f"{sign}.2f")
    return f"{shown(100 * value, f'{sign}.1f')} points"
