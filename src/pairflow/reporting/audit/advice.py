"""An audit's answer: what to do, the reason for it, and the reasons to doubt it."""

from collections.abc import Iterator

import pandas as pd

from pairflow.auditing.characteristics import that_matter
from pairflow.auditing.shift import surest
from pairflow.auditing.tables import Audit
from pairflow.base.prose import counted, listed
from pairflow.reporting.answers import RANDOM_ITEMS, Answer, Caution, named
from pairflow.reporting.audit.margin import plan_in_short
from pairflow.reporting.audit.rates import rate_in_words, size
from pairflow.weighting.comparison import ENOUGH_ITEMS

TOO_FEW_TO_TEST = 12  # with fewer annotators, a permutation test has too few permutations
NOTABLE_SHIFT, NOTABLE_ITEM_BIAS = 0.005, 0.01
# Bounds on the best strength of the weights, where 0 is unweighted and 1 is fully weighted.
SOFTEN_FROM, FULL_FROM = 0.25, 0.75
LONGEST_OBSTACLE = 35  # in words; a longer one follows the picture
RECALIBRATE = "`pairflow recalibrate` shifts a trained model's predictions to the population's rate"

Advice = tuple[str, str]  # what to do, and why or how


def answer(audit: Audit) -> Answer:
    """It names a characteristic only if that one's groups differ beyond chance."""
    cautions = list(_cautions(audit))
    if audit.obstacle:
        headline, how = "These annotators cannot be weighted to the population yet.", audit.obstacle
        if len(how.split()) > LONGEST_OBSTACLE:
            cautions.insert(0, Caution("Some levels do not fit the population.", how))
            how = "Recruit more annotators, or merge levels."
    elif "shift" not in audit.tables:
        headline, how = _without_population(audit)
    elif too_soon := _too_soon(audit):
        headline, how = too_soon
    elif adjusting := _how_to_adjust(audit):
        headline, how = adjusting
        cautions[:0] = _rests_on_few(audit)
    elif len(audit.workloads) < TOO_FEW_TO_TEST:
        headline = "Recruit more annotators before you adjust."
        how = f"If you trust these few to stand for their groups, {RECALIBRATE}."
    else:
        headline = "Use the labels as they are."
        how = "A correction towards the population would be too small or too uncertain to help."
    evidence = f"{rate_in_words(audit)} {_do_groups_differ(audit)}"
    return Answer(headline, evidence, f"{how} {plan_in_short(audit)}".strip(), cautions)


def _do_groups_differ(audit: Audit) -> str:
    table = audit.tables["characteristics"]
    if len(found := that_matter(table)):
        return f"The labels clearly differ by {named(found['variable'])}."
    if table.empty:
        return "No column was recognised as describing the annotators."
    if not audit.has_ids:
        return "Without their ids, groups cannot be compared."
    if not table["p_average"].count():
        return "No two groups have several people who rated the same items."
    if (people := len(audit.workloads)) < TOO_FEW_TO_TEST:
        return f"With {counted(people, 'annotator')}, differences between groups are hard to find."
    which = " that could be tested" * bool(table["p_average"].isna().any())
    return f"No groups of annotators{which} clearly label differently."


def _without_population(audit: Audit) -> Advice:
    table = audit.tables["characteristics"]
    again = "With a population's shares, the audit can also say whether to adjust."
    if audit.weighting.on:  # in a study whose population is its own pool
        return (
            "These annotators are the study's population, so they need no adjusting.",
            "A dataset that keeps only some of them may still need it.",
        )
    if len(that_matter(table)):
        return (
            "Compare these annotators with your population before you train.",
            "Run the audit again with a population's shares, and it will say whether to adjust.",
        )
    if table.empty:
        how = "If the data have them already, name those columns with --by."
        return "Add the annotators' characteristics, such as age, and audit again.", how
    if not audit.has_ids:
        return "Add the annotators' ids, and audit again.", again
    if not table["p_average"].count():
        return "Have several people of each group rate the same items.", again
    if len(audit.workloads) < TOO_FEW_TO_TEST:
        return "Recruit more annotators before you compare groups.", again
    return "Use the labels as they are: the audit found no reason to adjust.", again


def _too_soon(audit: Audit) -> Advice | None:
    """What to do first, if the data cannot support any adjustment."""
    if audit.thin:
        return (
            "Do not adjust yet: merge small groups, or recruit more annotators.",
            f"Too few annotators represent {named(audit.thin)}. The population's figure rests on "
            "their personal habits, and is unreliable.",
        )
    if not audit.has_ids:
        return (
            "Do not adjust yet: add the annotators' ids.",
            "The ids show how many people stand for each group.",
        )
    if audit.assumes_random_items:
        then = (
            RECALIBRATE if _is_clear(audit.tables["shift"]).any() else "use the labels as they are"
        )
        return (
            f"Have the groups rate {ENOUGH_ITEMS} or more of the same items before you adjust.",
            f"If you know that the items were assigned at random, {then}.",
        )
    return None


def _how_to_adjust(audit: Audit) -> Advice | None:
    table = that_matter(audit.tables["characteristics"])
    on_items = table[
        table["differs_on_items"]
        & (table["item_bias"] >= NOTABLE_ITEM_BIAS)
        & (table["best_part"] >= SOFTEN_FROM)
    ]
    moved = named(table["variable"][_is_clear(table) | table.index.isin(on_items.index)])
    if len(on_items):
        is_full = on_items["best_part"].min() >= FULL_FROM
        strength = "at full strength" if is_full else "at a strength of 0.5"
        return (
            f"Weight the labels by {moved}, {strength}, then recalibrate.",
            "Groups disagree on particular items, so train on weights from `pairflow adjust`. "
            f"Then {RECALIBRATE}.",
        )
    if moved or _is_clear(audit.tables["shift"]).any():
        return (
            "Train on the labels as they are, then recalibrate"
            f"{f' to correct for {moved}' * bool(moved)}.",
            f"{RECALIBRATE}. Weighting the training labels instead would mostly add noise.",
        )
    return None


def _cautions(audit: Audit) -> Iterator[Caution]:
    if "shift" not in audit.tables:
        return
    if audit.assumes_random_items:
        yield RANDOM_ITEMS
    if audit.weighting.unmatched == "drop":
        yield Caution(
            "Unmatched levels were dropped.",
            "The audit dropped the annotators of every level that the population lacks, so train "
            "without them too.",
        )
    found = that_matter(audit.tables["characteristics"])["variable"]
    if len(unknown := found[~found.isin(audit.targeted)]):
        yield Caution(
            f"The advice leaves out {named(unknown, 4)}.",
            f"Labels also differ by {listed(unknown, 20)}, but the audit used no population "
            "shares for that. Add them to the population, and audit again.",
        )


def _rests_on_few(audit: Audit) -> Iterator[Caution]:
    """Warn if leaving out a few people would halve the shift, or leave a level with nobody."""
    shift = surest(audit.tables["shift"])["shift"]
    suspects = [
        (audit.without_strays, "who may answer at random"),
        (audit.without_few, "with the most influence"),
    ]
    for rest, who in suspects if abs(shift) >= NOTABLE_SHIFT else []:
        if rest and not rest.shift / shift > 0.5:
            people = counted(rest.annotators, "annotator")
            then = "the others could not be weighted to the population"
            if pd.notna(rest.shift):
                then = (
                    f"weighting would move the {audit.outcome} by {size(rest.shift, audit, '+')}, "
                    f"and not by {size(shift, audit, '+')}"
                )
            yield Caution(
                f"The advice rests on {people}.",
                f"The advice rests on the {people} {who}. Without them, {then}. Find them in "
                "annotators.csv, and look at their work first.",
            )
            return


def _is_clear(shifts: pd.DataFrame) -> pd.Series:
    beyond_noise = (shifts["low"] > 0) | (shifts["high"] < 0)
    return beyond_noise & (shifts["shift"].abs() >= NOTABLE_SHIFT)
