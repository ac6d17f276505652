"""Rank the systems for the pool, the population and each group."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from pairflow.data.pool import Pool, cells_of
from pairflow.ranking.ballots import Ballots
from pairflow.ranking.groups import groups_of
from pairflow.ranking.pairs import Strengths, one_sided
from pairflow.ranking.population import for_population
from pairflow.ranking.queues import sharing_of
from pairflow.ranking.ratings import mean_ratings
from pairflow.ranking.tables import tables_of

GROUP = "annotation"  # the reference of a group, as in `score`: its own ballots, unweighted


@dataclass(frozen=True)
class Leaderboard:
    ballots: Ballots
    ranking: pd.DataFrame
    differences: pd.DataFrame
    groups: pd.DataFrame  # see `groups_of`
    side: float | None  # see `Strengths`
    one_sided: dict[str, list[str]]
    # These are about the population's levels:
    share_few_prompts: bool
    never_saw: list[tuple[str, str]]  # a level, and a system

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
    values = strengths.chances if strengths else mean_ratings(ballots)
    tables, share_few_prompts = {}, False
    if pool.targets:
        share_few_prompts, balanced = sharing_of(ballots, cells_of(pool.strata)[0])
        found = for_population(ballots, pool, strengths or values, balanced)
        tables["population", "all"] = tables_of(*found)
        del found  # its fits are large
    tables["pool", "all"] = tables_of(values, ballots)
    of_groups, about_groups = groups_of(ballots, groups, strengths or values)
    rankings = {key: pair[0] for key, pair in tables.items()}
    return Leaderboard(
        ballots,
        _stacked(rankings | {(GROUP, name): table for name, table in of_groups.items()}),
        _stacked({key: pair[1] for key, pair in tables.items()}).drop(columns="group"),
        about_groups,
        strengths.side if strengths else None,
        one_sided(ballots) if strengths else {},
        share_few_prompts,
        list(_never_saw(ballots, pool)),
    )


def _never_saw(ballots: Ballots, pool: Pool) -> Iterator[tuple[str, str]]:
    for variable, levels in pool.strata.items():
        for level in filter(pool.targets[variable].get, levels.cat.categories):
            counts = (levels == level).to_numpy() @ ballots.involved
            yield from ((f"{variable}={level}", name) for name in ballots.systems[counts == 0])


def _stacked(tables: dict[tuple[str, str], pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(tables, names=["reference", "group"])
    return table.reset_index(["reference", "group"]).reset_index(drop=True)
