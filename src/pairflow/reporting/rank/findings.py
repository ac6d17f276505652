"""What a ranking shows, in plain words."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

from pairflow.base.prose import counted, listed, shown
from pairflow.data.votes import FEW_ANNOTATORS
from pairflow.ranking.leaderboard import Leaderboard
from pairflow.reporting.answers import Answer, Caution, brief, named, with_range

WHOM = {"population": "the population", "pool": "these raters"}
MOST_GROUPS = 8


def form_of(board: Leaderboard) -> str:
    """The format of a value. A rating gets three digits of its scale."""
    if board.ballots.are_pairs:
        return ".1%"
    return f",.{max(3 - math.ceil(math.log10(np.ptp(board.ballots.y))), 1)}f"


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
    clear = board.groups.query("is_clear")
    if clear.empty:
        return "No group clearly disagrees." if board.groups["p"].count() else ""
    if (same := clear.query("not on_own_prompts")).empty:
        variables = named(clear["variable"].unique(), 5)
        return f"The results differ by {variables}, but so do the prompts that were judged."
    group, system, lean = same.iloc[0][["group", "system", "lean"]]
    variables = named(same["variable"].unique(), 5)
    return f"Raters disagree by {variables}. {_leaning(brief(group, 4), brief(system, 4), lean)}"


def _leaning(group: str, system: str, lean: float) -> str:
    return f"Those with {group} like {system} {'more' if lean > 0 else 'less'} than the others do."


def _cautions(board: Leaderboard) -> Iterator[Caution]:
    ballots = board.ballots
    for noun, members, counts in zip(
        ["rater", "prompt"], ballots.clusters, ballots.counts, strict=False
    ):
        if members.shape[0] == 1:
            yield Caution(
                f"There is only one {noun}.",
                f"All the labels come from one {noun}. The intervals cannot show how the ranking "
                f"would change with other {noun}s.",
            )
        elif (few := ballots.systems[counts < FEW_ANNOTATORS]).size and (
            noun == "rater" or ballots.has_prompts
        ):
            yield Caution(
                f"Some systems had few {noun}s.",
                f"{listed(few)} had fewer than {FEW_ANNOTATORS} {noun}s. Such a system's interval "
                f"is rough, and with only one {noun} it has none.",
            )
    if board.share_few_prompts:
        yield Caution(
            "The groups share few prompts.",
            "The population's groups judged too few prompts in common to be compared directly. Its "
            "values therefore follow each group's prompts as well as its tastes. That is right if "
            "raters wrote their own prompts or got them at random, but not if you gave each group "
            "other kinds.",
        )
    if board.never_saw:
        gaps = listed(f"{level} on {system}" for level, system in board.never_saw)
        yield Caution(
            "Some groups never saw some systems.",
            f"There is no label by raters with {gaps}. The population's value of such a system "
            "rests on the other raters, and has a wider interval.",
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
                f"{counted(count, noun)} had far more labels than the others. Those labels count "
                f"less, so that no {noun} decides the ranking."
            )
    if ballots.are_pairs and board.side is None:
        yield (
            "These votes cannot show whether the side shown first has an advantage. That needs "
            "pairs in both orders, and wins on both sides. If raters always saw the systems in the "
            "same order, the ranking includes any such advantage."
        )
    elif board.side is not None:
        yield (
            f"Between equal systems, the one shown first wins {expit(board.side):.1%} of the time. "
            "The chances here are for even sides."
        )


def _about_the_groups(board: Leaderboard) -> Iterator[str]:
    clear, form = board.groups.query("is_clear"), form_of(board)
    for row in clear[:MOST_GROUPS].itertuples():
        theirs, of_all = (
            f"{shown(found['value'], form)} and rank {found['rank']}"
            for found in (board.of(whom).loc[row.system] for whom in (row.group, "pool"))
        )
        opening = _leaning(row.group, row.system, row.lean)
        if row.on_own_prompts:
            opening = (
                f"Those with {row.group} differ on {row.system}. They mostly judged prompts of "
                "their own, so either their tastes or their prompts may be the cause."
            )
        yield (
            f"{opening} They give it a {measure_of(board)} of {theirs}, against {of_all} among all "
            "the raters."
        )
    if len(clear) > MOST_GROUPS:
        yield f"In all, {len(clear)} groups differ."
    if clear.empty and board.groups["p"].count():
        yield (
            f"Of the groups with at least {FEW_ANNOTATORS} raters, none clearly differs from the "
            "others on any system. A small group may differ without it showing."
        )
