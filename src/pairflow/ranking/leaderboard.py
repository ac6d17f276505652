"""Rank the systems for the pool, the population and each group, and find which groups disagree."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pairflow.data.crowd import MISSING
from pairflow.data.pool import Pool
from pairflow.data.votes import FEW_ANNOTATORS
from pairflow.ranking.ballots import Ballots
from pairflow.ranking.estimates import Estimate, Uncertainty
from pairflow.ranking.pairs import Strengths, one_sided
from pairflow.ranking.population import for_population
from pairflow.ranking.ratings import mean_ratings
from pairflow.ranking.tables import LEVEL, p_values, tables_of

GROUP = "annotation"  # the reference of a group, as in `score`: its own ballots, unweighted
GAP_COLUMNS = ["group", "system", "value", "p"]


@dataclass(frozen=True)
class Leaderboard:
    ballots: Ballots
    ranking: pd.DataFrame
    differences: pd.DataFrame
    gaps: (
        pd.DataFrame
    )  # for each group that was tested, the system on which it differs most clearly
    raters: dict[str, int]  # of each group
    side: float | None
    one_sided: dict[str, list[str]]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"ranking": self.ranking, "differences": self.differences}

    @property
    def reference(self) -> str:
        return str(self.ranking["reference"].iloc[0])

    def of(self, whom: str) -> pd.DataFrame:
        """The ranking of a reference or a group, by system and best first."""
        rows = self.ranking
        return rows[(rows["reference"] == whom) | (rows["group"] == whom)].set_index("system")


def leaderboard_of(ballots: Ballots, groups: pd.DataFrame, pool: Pool) -> Leaderboard:
    """`groups` and `pool` have a row per ballot. Pairs must pass `require_connected`."""
    strengths = Strengths.of(ballots) if ballots.are_pairs else None
    as_pool, tables = strengths.chances if strengths else _values(ballots, None), {}
    if pool.targets:
        tables["population", "all"] = tables_of(
            *for_population(ballots, pool, strengths or as_pool)
        )
    tables["pool", "all"] = tables_of(as_pool, ballots)
    differences = _stacked({key: pair[1] for key, pair in tables.items()}).drop(columns="group")

    rankings, raters, gaps = {key: pair[0] for key, pair in tables.items()}, {}, []
    for variable, levels in groups.items():
        for level in levels.cat.remove_unused_categories().cat.categories:
            name, own = f"{variable}={level}", ballots.where((levels == level).to_numpy())
            raters[name], values = len(pd.unique(own.raters)), _values(own, strengths)
            rankings[GROUP, name] = tables_of(values, own)[0]
            is_everyone = len(own.y) == len(ballots.y)
            if raters[name] >= FEW_ANNOTATORS and level != MISSING and not is_everyone:
                gaps.append((name, *_clearest_gap(values - as_pool, own)))
    found = pd.DataFrame(gaps, columns=GAP_COLUMNS)
    found["is_clear"] = found["p"] * len(found) < LEVEL
    return Leaderboard(
        ballots,
        _stacked(rankings),
        differences,
        found.sort_values("p", kind="stable"),
        raters,
        strengths.side if strengths else None,
        one_sided(ballots) if strengths else {},
    )


def _values(ballots: Ballots, near: Strengths | None) -> Estimate:
    if near:
        return Strengths.of(ballots, near).chances
    return mean_ratings(ballots, [ballots.raters, ballots.prompts])


def _clearest_gap(gap: Estimate, own: Ballots) -> tuple[str, float, float]:
    """The system on which a group differs most clearly from the pool, by how much, and a p-value.

    A group that rates everything lower does not disagree, so the common gap is left out. The
    p-value has a Bonferroni correction for the number of systems.
    """
    shares = own.amounts / own.amounts.sum()
    if not own.are_pairs:
        gap = gap @ (np.eye(len(shares)) - shares[:, None])
    p = p_values(gap.value, Uncertainty.of(gap, own).of_values())
    place = p.argmin()
    return own.systems[place], gap.value[place], p[place] * np.count_nonzero(shares)


def _stacked(tables: dict[tuple[str, str], pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(tables, names=["reference", "group"])
    return table.reset_index(["reference", "group"]).reset_index(drop=True)
