"""Who is ahead, in a few plain sentences. Models are ranked by their Brier score."""

from collections.abc import Iterator

import pandas as pd

from pairflow.base.prose import listed, shown
from pairflow.data.votes import FEW_ANNOTATORS
from pairflow.scoring.groups import GAP, ranked_groups
from pairflow.scoring.scorecard import Scorecard
from pairflow.weighting.rates import ASSUMES_RANDOM_ITEMS


def findings(card: Scorecard) -> list[str]:
    parts = (_leader, _left_out, _against_constant, _order, _worst_served, _recalibrating, _labels)
    return [sentence for part in parts for sentence in part(card)]


def ranking(card: Scorecard, reference: str) -> list[str]:
    """Without the constant, the best first."""
    return list(card.overall(reference, "brier").index.drop(card.constant))


def _interval(low: float, high: float) -> str:
    return "no interval" if pd.isna(low) else f"{shown(low)} to {shown(high)}"


def _leader(card: Scorecard) -> Iterator[str]:
    best, *others = ranking(card, card.reference)
    row = card.overall(card.reference, "brier").loc[best]
    gaps = {name: card.gap(name, best, card.reference) for name in others}
    apart = [name for name in others if pd.isna(gaps[name][0])]
    others = [name for name in others if name not in apart]
    opening = f"Against the {card.reference}, {best} {'is ahead, with' if others else 'has'}"
    interval = "95% interval " * pd.notna(row["low"]) + _interval(row["low"], row["high"])
    yield f"{opening} a Brier score of {row['value']:.3f} ({interval}). Lower is better."
    if card.sizes["annotators"] == 1:
        yield "One annotator cannot show how much people differ, so there are no intervals."
    if apart:
        yield f"It cannot be compared with {listed(apart)}, which answered other items."
    if not others:
        return
    lead, low, high = gaps[others[0]]
    if pd.isna(low):
        verdict = "and the data cannot say whether that is chance"
    else:
        verdict = "which is beyond chance" if low > 0 else "which is within chance"
    sentence = f"It leads {others[0]} by {shown(lead)} ({_interval(low, high)}), {verdict}."
    if beaten := [name for name in others[1:] if gaps[name][1] > 0]:
        sentence += f" It is ahead of {listed(beaten)} beyond chance."
    if close := [name for name in others[1:] if gaps[name][1] <= 0]:
        sentence += f" It cannot be told apart from {listed(close)}."
    yield sentence


def _left_out(card: Scorecard) -> Iterator[str]:
    counts = card.items.set_index("model")["items"]
    if len(skipped := (counts[card.constant] - counts).loc[lambda gaps: gaps > 0]):
        each = listed((f"{name} left out {count:,}" for name, count in skipped.items()), 8)
        yield (
            f"Of the {counts[card.constant]:,} items, {each}. Each model's scores are on its own "
            "items. Two are compared, and ranked, on the items that both answered."
        )


def _against_constant(card: Scorecard) -> Iterator[str]:
    words = ["Cannot be judged", "Better", "Worse", "Not clearly different"]
    verdicts: dict[str, list[str]] = {word: [] for word in words}
    for name in ranking(card, card.reference):
        _, low, high = card.gap(name, card.constant, card.reference)
        verdicts[words[[pd.isna(low), high < 0, low > 0, True].index(True)]].append(name)
    brier = card.overall(card.reference, "brier")["value"][card.constant]
    each = " ".join(f"{word}: {listed(names, 8)}." for word, names in verdicts.items() if names)
    yield f"Always predicting the {card.reference}'s rate scores {brier:.3f}. {each}"


def _order(card: Scorecard) -> Iterator[str]:
    if card.reference == "pool":
        yield "No population was given, so these scores hold for people like this pool's."
        return
    if card.assumes_random_items:
        yield ASSUMES_RANDOM_ITEMS
    if card.classes.binary:
        pool, population = (card.overall(name, "bias")["value"] for name in ("pool", "population"))
        best = ranking(card, "population")[0]
        yield (
            f"The bias of {best} is {shown(100 * population[best], '+.1f')} points against the "
            f"population, and {shown(100 * pool[best], '+.1f')} against the pool."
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
        yield "The order is the same against the pool as against the population."
        return
    clear = [
        f"{name} and {other}"
        for name, other in swaps
        if card.gap(name, other, "pool")[1] > 0 > card.gap(name, other, "population")[2]
    ]
    verdict = f"That is beyond chance for {'; '.join(clear)}." if clear else "That may be chance."
    passes = listed(f"{name} passes {other}" for name, other in swaps)
    yield f"From the pool to the population the order changes: {passes}. {verdict}"


def _worst_served(card: Scorecard) -> Iterator[str]:
    gaps = card.scores[(card.scores["metric"] == GAP) & (card.scores["model"] == card.constant)]
    gaps = gaps[gaps["annotators"] >= FEW_ANNOTATORS]
    if len(apart := gaps["group"][gaps["value"].isna()]):
        yield (
            f"Whether {listed(apart)} are served worse than others cannot be told, since they "
            "share too few items with other groups."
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
            f"{name} serves {worst.name} worst: on the same items, its Brier score is "
            f"{shown(worst['value'])} ({_interval(worst['low'], worst['high'])}) above the "
            f"pool's. {verdict}"
        )


def _recalibrating(card: Scorecard) -> Iterator[str]:
    gains = card.recalibration[card.recalibration["metric"] == "brier"]
    if len(clear := gains[gains["high"] < 0]):
        each = listed(
            f"{row.model} from {row.before:.3f} to {row.after:.3f}" for row in clear.itertuples()
        )
        yield f"Recalibrating would take the Brier score of {each}."
    elif gains["high"].count():
        yield "Recalibrating would improve no model's Brier score beyond chance."


def _labels(card: Scorecard) -> Iterator[str]:
    if not card.gives_labels:
        return
    accuracy = card.overall(card.reference, "accuracy")["value"].drop(card.constant)
    sentence = (
        f"Only labels come from {listed(card.gives_labels)}. Their Brier score is their error "
        "rate, so probabilities have an advantage."
    )
    if len(accuracy) > 1:
        sentence += f" By accuracy, {accuracy.index[-1]} is first, with {accuracy.iloc[-1]:.1%}."
    yield sentence
