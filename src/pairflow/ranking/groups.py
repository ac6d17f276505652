"""Each group's own ranking, and whether it disagrees with the other raters."""

import numpy as np
import pandas as pd

from pairflow.data.arrays import Mask
from pairflow.data.crowd import MISSING
from pairflow.data.votes import FEW_ANNOTATORS, LEAST_SHOWN
from pairflow.ranking.ballots import Ballots
from pairflow.ranking.estimates import Estimate, Uncertainty
from pairflow.ranking.pairs import Strengths
from pairflow.ranking.queues import sharing_of
from pairflow.ranking.ratings import mean_ratings
from pairflow.ranking.tables import LEVEL, p_values, tables_of

COLUMNS = ["variable", "group", "raters", "on_own_prompts", "system", "lean", "p"]


def groups_of(
    ballots: Ballots, groups: pd.DataFrame, as_pool: Estimate | Strengths
) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """The rankings by group, and a row about each group, with the clearest disagreement first.

    A group that was tested has the `system` on which it differs most clearly, and its `lean` on it.
    """
    rankings, rows = {}, []
    near = as_pool if isinstance(as_pool, Strengths) else None
    of_all = as_pool.chances if isinstance(as_pool, Strengths) else as_pool
    for variable, levels in groups.items():
        for level in levels.cat.remove_unused_categories().cat.categories:
            name, is_own = f"{variable}={level}", (levels == level).to_numpy()
            values = _values(own := ballots.where(is_own), near)
            rankings[name] = tables_of(values, own)[0]
            row = {"variable": variable, "group": name, "raters": len(pd.unique(own.raters))}
            if row["raters"] >= FEW_ANNOTATORS and level != MISSING and not is_own.all():
                row["on_own_prompts"], balanced = sharing_of(ballots, 1 * is_own)
                leans = _less_the_rest(balanced, is_own, near) if balanced else values - of_all
                row |= _clearest(leans, own)
            rows.append(row)
    table = pd.DataFrame(rows, columns=COLUMNS).sort_values("p", kind="stable")
    is_clear = table["p"] * table["p"].count() < LEVEL
    return rankings, table.assign(
        is_clear=is_clear, on_own_prompts=table["on_own_prompts"].eq(True)
    )


def _values(ballots: Ballots, near: Strengths | None) -> Estimate:
    return Strengths.of(ballots, near).chances if near else mean_ratings(ballots)


def _less_the_rest(ballots: Ballots, is_own: Mask, near: Strengths | None) -> Estimate:
    own, rest = ballots.where(is_own), ballots.where(~is_own)
    return (_values(own, near) - _values(rest, near)) @ np.diag(1.0 * (rest.amounts > 0))


def _clearest(leans: Estimate, own: Ballots) -> dict[str, object]:
    """A group that rates everything lower does not disagree, so the common lean is left out.

    The p-value has a Bonferroni correction for the number of systems.
    """
    if not own.are_pairs:
        leans = leans @ (np.eye(len(own.systems)) - own.amounts[:, None] / own.amounts.sum())
    is_tested = own.counts[0] >= LEAST_SHOWN
    if not is_tested.any():
        return {}
    p = np.where(is_tested, p_values(leans.value, Uncertainty.of(leans, own).of_values()), 1)
    place = p.argmin()
    return {
        "system": own.systems[place],
        "lean": leans.value[place],
        "p": p[place] * is_tested.sum(),
    }
