"""The details of `score` in sentences, for the sections that follow its first screen."""

from collections.abc import Iterator

import pandas as pd

from pairflow.base.prose import listed, shown
from pairflow.data.votes import FEW_ANNOTATORS
from pairflow.reporting.answers import WHOM, points, with_range
from pairflow.reporting.score.answer import behind_constant, ranking
from pairflow.reporting.score.thresholds import advice, calls
from pairflow.scoring.groups import GAP, ranked_groups
from pairflow.scoring.scorecard import Scorecard


def details(card: Scorecard) -> dict[str, list[str]]:
    """The sentences of each section of the page."""
    sections = {
        "differences": [_leader, _against_constant, _pool_and_population],
        "calibration": [_recalibrating],
        "calls": [calls],
        "thresholds": [advice],
        "groups": [_worst_served],
    }
    return {
        name: [sentence for part in parts for sentence in part(card)]
        for name, parts in sections.items()
    }


def _leader(card: Scorecard) -> Iterator[str]:
    best, *others = ranking(card, card.reference)
    gaps = {name: card.gap(name, best, card.reference) for name in others}
    if card.sizes["annotators"] == 1:
        yield "One annotator cannot show how much people differ, so there are no intervals."
    if apart := [name for name in others if pd.isna(gaps[name][0])]:
        yield f"{best} cannot be compared with {listed(apart)}, which answered other items."
    if not (others := [name for name in others if name not in apart]):
        return
    lead, low, high = gaps[others[0]]
    if pd.isna(low):
        verdict = "and the data cannot say whether that is chance"
    else:
        verdict = "which is beyond chance" if low > 0 else "which is within chance"
    sentence = (
        f"By the Brier score, {best} leads {others[0]} by {with_range(lead, low, high)}, {verdict}."
    )
    if lead == 0:
        sentence = f"{best} has the same Brier score as {others[0]}."
    if beaten := [name for name in others[1:] if gaps[name][1] > 0]:
        sentence += f" It is clearly ahead of {listed(beaten)}."
    if close := [name for name in others[1:] if gaps[name][1] <= 0]:
        sentence += f" It cannot be told apart from {listed(close)}."
    yield sentence


def _against_constant(card: Scorecard) -> Iterator[str]:
    words = ["cannot be judged", "{be} better", "{be} worse", "{be} not clearly different"]
    verdicts: dict[str, list[str]] = {word: [] for word in words}
    for name in ranking(card, card.reference):
        low, high = behind_constant(card, name)
        verdicts[words[[pd.isna(low), high < 0, low > 0, True].index(True)]].append(name)
    each = "; ".join(
        f"{listed(names, 8)} {word.format(be='are' if names[1:] else 'is')}"
        for word, names in verdicts.items()
        if names
    )
    yield f"Compared with the constant, {each}." + bool(card.gives_labels) * (
        " Models that give plain labels are compared with it by accuracy, since its probability "
        "gives it an unfair advantage in the Brier score."
    )


def _pool_and_population(card: Scorecard) -> Iterator[str]:
    if card.reference == "pool":
        yield "No population was given, so these scores hold for people like these annotators."
        return
    if card.classes.binary:
        pool, population = (card.overall(name, "bias")["value"] for name in ("pool", "population"))
        best = ranking(card, "population")[0]
        yield (
            f"The bias of {best} is {points(population[best], '+')} when scored against "
            f"{WHOM['population']}, and {points(pool[best], '+')} against {WHOM['pool']}."
        )
    before, after = ranking(card, "pool"), ranking(card, "population")
    if len(after) == 1:
        return
    swaps = [
        (name, other)
        for place, name in enumerate(after)
        for other in after[place + 1 :]
        if before.index(other) < before.index(name)
    ]
    if not swaps:
        yield "Weighting the annotators to the population does not change the models' order."
        return
    clear = [
        f"{name} and {other}"
        for name, other in swaps
        if card.gap(name, other, "pool")[1] > 0 > card.gap(name, other, "population")[2]
    ]
    verdict = f"That is beyond chance for {'; '.join(clear)}." if clear else "That may be chance."
    passes = listed(f"{name} passes {other}" for name, other in swaps)
    yield f"Weighting the annotators to the population changes the order: {passes}. {verdict}"


def _worst_served(card: Scorecard) -> Iterator[str]:
    gaps = card.scores[(card.scores["metric"] == GAP) & (card.scores["model"] == card.constant)]
    gaps = gaps[gaps["annotators"] >= FEW_ANNOTATORS]
    if len(apart := gaps["group"][gaps["value"].isna()]):
        yield (
            "Some groups share too few items with the others, so it cannot be told whether they "
            f"are served worse: {listed(apart)}."
        )
    for name in ranking(card, card.reference):
        if len(groups := ranked_groups(card.scores, name)) < 2:
            if card.scores["annotators"].count() and len(gaps) < 2:
                yield f"No two groups have {FEW_ANNOTATORS} annotators each, so none are ranked."
                return
            continue
        worst, clear = groups.iloc[0], groups.index[groups["is_clear"]]
        verdict = "That is beyond chance." if worst["is_clear"] else "That may be chance."
        if len(clear) and not worst["is_clear"]:
            verdict = f"That may be chance, but it is clearly worse for {listed(clear)}."
        yield (
            f"{name} serves {worst.name} worst: its Brier score is {shown(worst['value'])} higher "
            f"for that group than for all annotators on the same items. {verdict}"
        )


def _recalibrating(card: Scorecard) -> Iterator[str]:
    gains = card.recalibration[card.recalibration["metric"] == "brier"]
    if len(clear := gains[gains["high"] < 0]):
        each = listed(
            f"{row.model} from {row.before:.3f} to {row.after:.3f}" for row in clear.itertuples()
        )
        yield f"Recalibrating would take the Brier score of {each}."
    elif gains["high"].count():
        yield "Recalibrating would not clearly improve any model's Brier score."
