"""What a ranking shows, in plain words."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

from pairflow.base.prose import counted, listed, shown
from pairflow.data.votes import FEW_ANNOTATORS
from pairflow.ranking.ballots import MOST_SHARES
from pairflow.ranking.leaderboard import Leaderboard
from pairflow.reporting.answers import Answer, Caution, brief, named, with_range

WHOM = {"population": "the population", "pool": "these raters"}
MOST_GROUPS = 8


def form_of(board: Leaderboard) -> str:
    """The format of a value. A rating gets three digits of its scale."""
    if board.ballots.are_pairs:
        return ".1%"
    return f",.{max(2 - math.floor(math.log10(np.ptp(board.ballots.y))), 1)}f"


def measure_of(board: Leaderboard) -> str:
    return "chance of winning" if board.ballots.are_pairs else "mean rating"


def contenders(board: Leaderboard) -> pd.Index:
    """The systems that no other clearly beats, best first."""
    return board.of(board.reference).query("rank_low == 1").index


def answer(board: Leaderboard) -> Answer:
    ranking, whom = board.of(board.reference), WHOM[board.reference]
    first, top = brief(ranking.index[0], 4), ranking.iloc[0]
    value = with_range(top["value"], top["low"], top["high"], form_of(board))
    evidence = f"Its {measure_of(board)} is {value}. "
    if not (rivals := contenders(board).drop(ranking.index[0], errors="ignore")).size:
        headline = f"{first} is first for {whom}."
        evidence += "It is clearly ahead of every other system."
    else:
        level = ranking.query("rank == 1").index
        headline = f"{first} leads for {whom}, but not clearly."
        if len(level) > 1:
            headline = f"{first} shares the first place for {whom}."
        evidence += f"{named(rivals, 6)} cannot be told from it."
    advice = " ".join(filter(None, [_change(board), _disagreement(board)]))
    return Answer(headline, evidence, advice, list(_cautions(board)))


def _change(board: Leaderboard) -> str:
    if board.reference == "pool":
        return "No population was given, so your users may rank them otherwise."
    pool, population = board.of("pool"), board.of("population")
    if population.loc[pool.index[0], "rank"] > 1:
        return f"Among these raters, {brief(pool.index[0], 4)} leads instead."
    moves = (pool["rank"] - population["rank"]).loc[population.index]
    if not moves.any():
        return "These raters give the same order."
    system = moves.abs().idxmax()
    return (
        f"From these raters to the population, {brief(system, 4)} moves most: from rank "
        f"{pool.loc[system, 'rank']} to {population.loc[system, 'rank']}."
    )


def _disagreement(board: Leaderboard) -> str:
    clear = board.gaps[board.gaps["is_clear"]]
    if clear.empty:
        return "No group clearly disagrees." * bool(len(board.gaps))
    group, system, gap = clear.iloc[0][["group", "system", "value"]]
    variables = named(dict.fromkeys(name.partition("=")[0] for name in clear["group"]), 5)
    return f"Groups disagree by {variables}. {_leaning(brief(group, 4), brief(system, 4), gap)}"


def _leaning(group: str, system: str, gap: float) -> str:
    return f"Raters with {group} like {system} {'more' if gap > 0 else 'less'} than the others do."


def _cautions(board: Leaderboard) -> Iterator[Caution]:
    raters = board.ballots.counts[0]
    if board.ballots.clusters.raters.shape[0] == 1:
        yield Caution(
            "There is only one rater.",
            "One rater gave every label. The intervals allow for the choice of prompts, but cannot "
            "show how anyone else would rank the systems.",
        )
    elif (few := board.ballots.systems[raters < FEW_ANNOTATORS]).size:
        yield Caution(
            "Some systems had few raters.",
            f"Fewer than {FEW_ANNOTATORS} raters judged {listed(few)}. Such a value reflects a few "
            "people's tastes, and its interval is rough. With one rater it has none.",
        )
    if board.ballots.clusters.prompts.shape[0] == 1:
        yield Caution(
            "There is only one prompt.",
            "Every label is about one prompt, so the intervals cannot show how the systems would "
            "do on others.",
        )
    if ends := board.one_sided:
        facts = (f"{listed(names)} {end} against the rest" for end, names in ends.items())
        yield Caution(
            f"Some systems {' or '.join(ends)}.",
            f"{'; '.join(facts)}. The votes set no limit to such a gap, so each system was given a "
            "prior worth one vote. Its Elo rating depends on that prior.",
        )


def details(board: Leaderboard) -> dict[str, list[str]]:
    """The sentences of each section of the page."""
    return {"ranking": list(_about_the_ballots(board)), "groups": list(_about_the_groups(board))}


def _about_the_ballots(board: Leaderboard) -> Iterator[str]:
    ballots = board.ballots
    for noun, count in ballots.capped.items():
        if count:
            yield (
                f"{counted(count, noun)} had far more labels than the others. Their labels count "
                f"less, so that none has over {MOST_SHARES} times an equal share of the weight"
                + ", or 1% if that is more" * (noun == "rater")
                + "."
            )
    if ballots.are_pairs and board.side is None:
        yield (
            "The order of the two columns hardly varies, or follows the winner. So it cannot show "
            "whether the side shown first has an advantage, and none was fitted."
        )
    elif board.side is not None:
        yield (
            f"Between equal systems, the one shown first wins {expit(board.side):.1%} of the time. "
            "The chances here are for even sides."
        )


def _about_the_groups(board: Leaderboard) -> Iterator[str]:
    clear, form, pool = board.gaps[board.gaps["is_clear"]], form_of(board), board.of("pool")
    for group, system, gap in clear[["group", "system", "value"]][:MOST_GROUPS].to_numpy():
        theirs, of_all = (
            f"{shown(rows.loc[system, 'value'], form)} and rank {rows.loc[system, 'rank']}"
            for rows in (board.of(group), pool)
        )
        yield (
            f"{_leaning(group, system, gap)} They give it a {measure_of(board)} of {theirs}, "
            f"against {of_all} among all the raters."
        )
    if len(clear) > MOST_GROUPS:
        yield f"In all, {len(clear)} groups disagree."
    if clear.empty and len(board.gaps):
        yield (
            f"Of the groups with at least {FEW_ANNOTATORS} raters, none clearly differs from the "
            "others on any system. A small group may differ without it showing."
        )
