"""The plans for recruiting more annotators, in words."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from pairflow.auditing.margin import AS_ASKED, FLOOR, MORE_ANNOTATORS, MORE_ITEMS, NOW
from pairflow.auditing.outcomes import POSITIVE_RATE
from pairflow.auditing.tables import Audit
from pairflow.base.prose import counted, listed
from pairflow.reporting.answers import brief
from pairflow.reporting.audit.rates import main_rates
from pairflow.settings.options import MAX_RECRUITS

CELLS_NAMED = 5


def plan_in_short(audit: Audit) -> str:
    """One sentence for the first screen, if a plan was asked for."""
    if plans := _plans(audit):
        goal = _goal(plans)
        if FLOOR not in plans:
            return f"It is too early to plan for {goal}."
        if _is_met(plans) and _is_disputed(audit, plans):
            return f"The goal of {goal} may not be met yet. Plan again with a smaller margin."
        if _is_met(plans):
            return f"A margin of {goal} needs no more annotators."
        if plan := plans.get(MORE_ANNOTATORS):
            first, *others = _cells(audit, plan)["level"]
            whom = (
                "from the groups in margin_recruit.csv"
                if others
                else f"from the group “{brief(first)}”"
            )
            return f"To narrow the margin to {goal}, recruit {_how_many(audit, plan)}, {whom}."
        if plan := plans.get(MORE_ITEMS):
            more = counted(plan.recruit, "more annotator")
            return f"To reach {goal}, you need about {counted(plan.items, 'item')} and {more}."
        return f"No plan was found that reaches {goal}."
    if (cells := audit.tables.get("recruit")) is None:
        return ""
    if pd.isna(cells["effective_annotators_then"].iloc[0]):
        return f"{counted(cells['recruit'].sum(), 'recruit')} would not be enough."
    most = cells.loc[cells["recruit"].idxmax()]
    total = counted(cells["recruit"].sum(), "recruit")
    return f"Of {total}, take {most['recruit']:,} from the group “{brief(most['level'])}”."


def whom_to_recruit(audit: Audit) -> Iterator[str]:
    if (plan := audit.tables.get("recruit")) is None:
        return
    now, then = plan[["effective_annotators_now", "effective_annotators_then"]].iloc[0]
    whom = listed(f"{row.recruit:,} from {row.level}" for row in plan.itertuples())
    if pd.isna(then):
        more = counted(plan["recruit"].sum(), "more annotator")
        yield f"Even with {more}, no weights can make the annotators fit the population."
    elif pd.isna(now):
        yield f"Recruit {whom}. The annotators can then be weighted to the population."
    else:
        change = f"changes the number of effective annotators by {then / now - 1:+.0%}"
        yield f"Recruit {whom}. That {change}."


def how_many_annotators(audit: Audit) -> Iterator[str]:
    if not (plans := _plans(audit)):
        return
    now, goal = plans[NOW], _goal(plans)
    if FLOOR not in plans:
        yield f"What it takes to reach {goal} cannot be estimated yet. {now.reason}"
        return
    what = "positive rate" if plans[FLOOR].outcome == POSITIVE_RATE else "share of every class"
    items, floor = counted(now.items, "item"), _points(plans[FLOOR])
    if now.reason:
        yield (
            f"The population's {what} has no margin of error until the annotators can be weighted. "
            "The plan assumes that recruits to an empty level vary as other annotators do, so plan "
            "again once some of them have labelled."
        )
    elif now.outcome != POSITIVE_RATE:
        yield f"Each class has its own margin of error, and the widest is the {now.outcome}."
    if _is_met(plans):
        yield f"By the plan, the {what} already meets {goal}, so you need no more annotators."
    elif MORE_ANNOTATORS in plans:
        yield (
            f"To bring the {what} to {goal}, recruit {_whom(audit, plans[MORE_ANNOTATORS])}. "
            f"On these {items}, no number of annotators gets below {floor}."
        )
    elif not plans[FLOOR].meets:
        yield (
            f"No number of annotators brings the {what} to {goal}. Having only {items} leaves "
            f"{floor}, so you need more items."
        )
    else:
        unweighable = ", or fits the population's shares" * pd.isna(now.margin_points)
        yield (
            f"No plan of up to {MAX_RECRUITS:,} recruits reaches {goal} on these {items}"
            f"{unweighable}. Unlimited annotators would leave {floor}."
        )
    if MORE_ITEMS in plans:
        yield (
            f"With about {counted(plans[MORE_ITEMS].items, 'item')} in all, {goal} takes "
            f"{_whom(audit, plans[MORE_ITEMS])}."
        )
    elif not plans[FLOOR].meets:
        least = now.items * (plans[FLOOR].margin_points / now.target_points) ** 2
        yield (
            f"It would take over {float(f'{least:.2g}'):,.0f} items. Even with twice as many, "
            f"no plan of up to {MAX_RECRUITS:,} recruits was found."
        )
    yield from _limits(audit, plans)


def forecasts(audit: Audit) -> list[dict[str, Any]]:
    """The plans as rows of a table, without the present margin, which the first screen states."""
    return [
        plan._asdict() | {"margin_points": _rounded_up(plan)}
        for name, plan in _plans(audit).items()
        if name != NOW and pd.notna(plan.margin_points)
    ]


def _is_disputed(audit: Audit, plans: dict[str, Any]) -> bool:
    """Whether the plan's model and the measured margin disagree on whether the goal is met."""
    rate = main_rates(audit).iloc[-1]
    measured = 50 * (rate["high"] - rate["low"])
    is_comparable = plans[NOW].outcome == rate["outcome"] and pd.notna(measured)
    return bool(is_comparable and (measured <= plans[NOW].target_points) != _is_met(plans))


def _limits(audit: Audit, plans: dict[str, Any]) -> Iterator[str]:
    if _is_disputed(audit, plans):
        yield (
            "The plan and the margin at the top of the page disagree on whether the goal is met. "
            "The plan comes from a model of the annotators, and that margin directly from their "
            "labels. To be safe, take the goal as not yet met."
        )
    if audit.is_raked and len(audit.tables["margin_recruit"]):
        yield (
            "The plan expects the characteristics' effects to add up, as the weights do. You rely "
            "less on that if you spread each level's recruits over more combinations of levels."
        )
    if AS_ASKED in plans and not plans[AS_ASKED].reason:
        recruits = counted(plans[AS_ASKED].recruit, "recruit")
        yield f"The plan for {recruits} would leave {_points(plans[AS_ASKED])}."
    if audit.weighting.base_weight:
        yield "The plans leave out your base weights, which can widen a margin."


def _plans(audit: Audit) -> dict[str, Any]:
    table = audit.tables.get("margin")
    return {} if table is None else {row.plan: row for row in table.itertuples()}


def _goal(plans: dict[str, Any]) -> str:
    target = plans[NOW].target_points
    return f"± {target:g} point{'s' * (target != 1)}"


def _is_met(plans: dict[str, Any]) -> bool:
    return bool(plans[NOW].margin_points <= plans[NOW].target_points)


def _cells(audit: Audit, plan: Any) -> pd.DataFrame:
    cells = audit.tables["margin_recruit"]
    return cells[cells["plan"] == plan.plan]


def _how_many(audit: Audit, plan: Any) -> str:
    fewest, most = _cells(audit, plan)["items_each"].agg(["min", "max"])
    work = f"{fewest:,} to " * int(fewest < most) + counted(most, "item")
    return f"{counted(plan.recruit, 'more annotator')}, each labelling {work}"


def _whom(audit: Audit, plan: Any) -> str:
    cells = _cells(audit, plan)
    named = [f"{row.recruit:,} from {row.level}" for row in cells[:CELLS_NAMED].itertuples()]
    if len(rest := cells[CELLS_NAMED:]):
        others = counted(len(rest), "other group")
        named.append(f"{rest['recruit'].sum():,} from {others} (see margin_recruit.csv)")
    return f"{_how_many(audit, plan)}. Take {listed(named, CELLS_NAMED + 1)}"


def _points(plan: Any) -> str:
    return f"± {_rounded_up(plan):.2f} points"


def _rounded_up(plan: Any) -> float:
    """Round up, so that a margin that misses the target never reads as meeting it."""
    return float(math.ceil(100 * plan.margin_points) / 100)
