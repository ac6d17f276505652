"""How many more annotators meet a margin of error, in words."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from pairflow.auditing.margin import AS_ASKED, FLOOR, MORE_ANNOTATORS, MORE_ITEMS, NOW
from pairflow.auditing.outcomes import POSITIVE_RATE
from pairflow.auditing.tables import Audit
from pairflow.base.prose import counted, listed
from pairflow.settings.options import MAX_RECRUITS

CELLS_NAMED = 5


def how_many_annotators(audit: Audit) -> Iterator[str]:
    if (table := audit.tables.get("margin")) is None:
        return
    plans = {row.plan: row for row in table.itertuples()}
    now, target = plans[NOW], plans[NOW].target_points
    goal = f"± {target:g} point{'s' * (target != 1)}"
    if FLOOR not in plans:
        yield f"What it takes to reach {goal} cannot be estimated yet. {now.reason}"
        return
    what = "positive rate" if plans[FLOOR].outcome == POSITIVE_RATE else "share of every class"
    yield _now(now, what)
    items, floor = counted(now.items, "item"), _points(plans[FLOOR])
    if now.margin_points <= target:
        yield f"That already meets {goal}, so it needs no more annotators."
    elif MORE_ANNOTATORS in plans:
        yield (
            f"To bring the {what} to {goal}, recruit {_whom(audit, plans[MORE_ANNOTATORS])}. "
            f"On these {items}, no number of annotators gets below {floor}."
        )
    elif not plans[FLOOR].meets:
        yield (
            f"No number of annotators brings the {what} to {goal}: these {items} alone leave "
            f"{floor}, so more items are needed."
        )
    else:
        unweighable = ", or fits the population's margins" * pd.isna(now.margin_points)
        yield (
            f"No plan of up to {MAX_RECRUITS:,} recruits reaches {goal} on these {items}"
            f"{unweighable}. Endless annotators would leave {floor}."
        )
    if MORE_ITEMS in plans:
        yield (
            f"With about {counted(plans[MORE_ITEMS].items, 'item')} in all, {goal} takes "
            f"{_whom(audit, plans[MORE_ITEMS])}."
        )
    elif not plans[FLOOR].meets:
        least = now.items * (plans[FLOOR].margin_points / target) ** 2
        yield (
            f"It would take over {float(f'{least:.2g}'):,.0f} items, and even with twice as many "
            f"no plan of up to {MAX_RECRUITS:,} recruits was found."
        )
    if audit.is_raked and len(audit.tables["margin_recruit"]):
        yield (
            "Like raking, that takes the variables' effects to add up. Recruiting the same totals "
            "of each level from more cells relies less on it."
        )
    if AS_ASKED in plans and not plans[AS_ASKED].reason:
        recruits = counted(plans[AS_ASKED].recruit, "recruit")
        yield f"The plan for {recruits} would leave {_points(plans[AS_ASKED])}."
    if audit.weighting.base_weight:
        yield "These margins leave out your base weights, which can widen them."


def _now(now: Any, what: str) -> str:
    if now.reason:
        return (
            f"The population's {what} has no margin of error until the pool can be weighed. "
            "Recruits to an empty level are taken to vary as the others do, so plan again once "
            "some have labelled."
        )
    sentence = f"The population's {what} is now known to {_points(now)}, at 95%"
    if now.outcome != POSITIVE_RATE:
        sentence += f" for each class; the widest is the {now.outcome}"
    return f"{sentence}. That allows for the chance of both the annotators and the items."


def _whom(audit: Audit, plan: Any) -> str:
    cells = audit.tables["margin_recruit"]
    cells = cells[cells["plan"] == plan.plan]
    named = [f"{row.recruit:,} of {row.level}" for row in cells[:CELLS_NAMED].itertuples()]
    if len(rest := cells[CELLS_NAMED:]):
        others = counted(len(rest), "other cell")
        named.append(f"{rest['recruit'].sum():,} from {others} (see margin_recruit.csv)")
    fewest, most = cells["items_each"].min(), cells["items_each"].max()
    work = f"{fewest:,} to " * int(fewest < most) + counted(most, "item")
    return (
        f"{counted(plan.recruit, 'more annotator')}, each labelling {work}: "
        f"{listed(named, CELLS_NAMED + 1)}"
    )


def _points(plan: Any) -> str:
    """Rounded up, so that a margin that misses the target never reads as meeting it."""
    return f"± {math.ceil(100 * plan.margin_points) / 100:.2f} points"
