"""Which model to use, in a few plain sentences."""

from collections.abc import Iterator

import pandas as pd

from pairflow.base.prose import listed, shown
from pairflow.reporting.answers import RANDOM_ITEMS, WHOM, Answer, Caution, brief, named, points
from pairflow.scoring.scorecard import Scorecard

FORMS = {"brier": ".3f", "accuracy": ".1%"}


def ranking(card: Scorecard, reference: str, metric: str = "brier") -> list[str]:
    """The models without the constant, the best first."""
    lowest_first = list(card.overall(reference, metric).index.drop(card.constant))
    return lowest_first[::-1] if metric == "accuracy" else lowest_first


def yardstick(card: Scorecard) -> str:
    """The metric behind the answer: Brier's, unless only plain labels are on offer or of use."""
    models = ranking(card, card.reference)
    useful = [model for model in models if behind_constant(card, model)[1] < 0]
    return "accuracy" if set(useful or models) <= set(card.gives_labels) else "brier"


def leaders(card: Scorecard, metric: str) -> list[str]:
    """The best model, and those that are not clearly behind it."""
    best, *others = ranking(card, card.reference, metric)
    behind = {name for name in others if card.gap(name, best, card.reference, metric)[1] > 0}
    return [best, *(name for name in others if name not in behind)]


def behind_constant(card: Scorecard, model: str, metric: str = "brier") -> tuple[float, float]:
    """The interval of the model's error minus the constant's.

    Plain labels are always compared with the constant's label, by accuracy. By the Brier score,
    even good labels lose to the constant's probability.
    """
    metric = "accuracy" if model in card.gives_labels else metric
    return card.gap(model, card.constant, card.reference, metric)[1:]


def answer(card: Scorecard) -> Answer:
    metric = yardstick(card)
    best = ranking(card, card.reference, metric)[0]
    headline, advice = _verdict(card, metric)
    gains = card.recalibration.query("metric == 'brier' and model == @best and high < 0")
    for after in gains["after"]:
        advice += (
            f" Correcting the rate of {brief(best)} with `pairflow recalibrate` would bring its "
            f"Brier score to {shown(after)}."
        )
    return Answer(headline, _evidence(card, best, metric), advice, list(_cautions(card, metric)))


def _verdict(card: Scorecard, metric: str) -> tuple[str, str]:
    """The headline and the advice."""
    best, *others = models = ranking(card, card.reference, metric)
    name, whom = brief(best), WHOM[card.reference]
    gaps = {other: card.gap(other, best, card.reference, metric) for other in others}
    ends = {model: behind_constant(card, model, metric) for model in models}
    useful = [model for model, (_, high) in ends.items() if high < 0]
    if card.sizes["annotators"] == 1:
        return (
            "One annotator is too few for a verdict.",
            "Have more people label these items, and score again.",
        )
    if not useful:
        is_worse = all(low > 0 for low, _ in ends.values())
        if others:
            verdict = "Every model does worse" if is_worse else "No model does clearly better"
            return f"{verdict} than a constant guess.", "Do not rely on these models as they are."
        verdict = "does worse" if is_worse else "is not clearly better"
        return f"{name} {verdict} than a constant guess.", "Do not rely on it as it is."
    if not others:
        return (
            f"{name} agrees with {whom} better than a constant guess does.",
            "Use it if that is good enough for your purpose.",
        )
    if any(pd.isna(gap) or high < 0 for gap, _, high in gaps.values()):
        return (
            "The models cannot all be ranked, because some answered different items.",
            "Have every model predict the same items, and score again.",
        )
    if close := leaders(card, metric)[1:]:
        is_tie = all(gaps[other][0] == 0 for other in close)
        verdict = "are tied" if is_tie else "are too close to call"
        place = " for first place" * (len(close) < len(others))
        advice = "Choose between them on other grounds, such as cost."
        if not is_tie:
            advice = "Choose on other grounds, such as cost, or label more items to separate them."
        if (sound := [model for model in useful if model in [best, *close]]) != [best, *close]:
            advice = f"Prefer what clearly beats a constant guess: {named(sound or useful)}."
        return f"{named([best, *close], 11)} {verdict}{place}.", advice
    advice = (
        f"Of these models, use {name}."
        if best in useful
        else "But it does not clearly beat a constant guess."
    )
    return f"{name} agrees best with {whom}.", advice


def _evidence(card: Scorecard, best: str, metric: str) -> str:
    form = FORMS[metric]
    values = card.overall(card.reference, metric)["value"]
    gaps = card.differences.query("reference == @card.reference and metric == @metric")
    lead = gaps["value"][(gaps["model"] == best) & (gaps["baseline"] == card.constant)].item()
    usual = "commonest" if metric == "accuracy" else "average"
    # The constant is taken on the same items. Another model's score may be on other items.
    rivals = [f"{shown(values[best] - lead, form)} for a constant guess of the {usual} label"]
    if left_out(card).empty:
        second = ranking(card, card.reference, metric)[1:2]
        rivals[:0] = [f"{shown(values[name], form)} for {brief(name)}" for name in second]
    what = "accuracy" if metric == "accuracy" else "prediction error (Brier score)"
    return (
        f"The {what} of {brief(best)} is {shown(values[best], form)}, against "
        f"{' and '.join(rivals)}.{_bias(card, best)}"
    )


def _bias(card: Scorecard, model: str) -> str:
    if not card.classes.binary:
        return ""
    bias, low, high = card.overall(card.reference, "bias").loc[model, ["value", "low", "high"]]
    if not (low > 0 or high < 0):
        return ""
    return f" Its positive rate is {points(abs(bias))} too {'high' if bias > 0 else 'low'}."


def left_out(card: Scorecard) -> pd.Series:
    """By model: how many items it skipped that another model answered."""
    counts = card.items.set_index("model")["items"]
    return (counts[card.constant] - counts).loc[lambda skipped: skipped > 0]


def _cautions(card: Scorecard, metric: str) -> Iterator[Caution]:
    if card.assumes_random_items:
        yield RANDOM_ITEMS
    if len(skipped := left_out(card)):
        each = listed((f"{name} left out {count:,}" for name, count in skipped.items()), 8)
        yield Caution(
            "Not every model answered every item.",
            f"Of the {card.sizes['items']:,} items, {each}. Each model's scores are on the items "
            "that it answered. Two models are compared, and ranked, on the items that both "
            "answered.",
        )
    if card.per_annotator:
        errors = card.overall(card.reference, "error_rate")["value"]
        each = listed((f"{rate:.1%} for {name}" for name, rate in errors.items()), 8)
        yield Caution(
            f"By each annotator's own label, {brief(errors.index[0])} is first.",
            f"The answer judges {listed(card.per_annotator, 8)} by the mean over an item's "
            f"annotators. On the annotators' own labels, the error rate is {each}.",
        )
    if metric == "accuracy" and set(ranking(card, card.reference)) - set(card.gives_labels):
        yield Caution(
            "The models are ranked by accuracy.",
            "By the Brier score, no model's probabilities clearly beat a constant guess. So the "
            "answer judges each model by its calls alone.",
        )
    elif metric == "brier" and card.gives_labels:
        flag = "This score favours probabilities over plain labels."
        text = (
            f"The predictions of {listed(card.gives_labels, 8)} are labels, not probabilities. The "
            "Brier score of labels is their error rate, so probabilities have an advantage."
        )
        accuracy = card.overall(card.reference, "accuracy")["value"].drop(card.constant)
        first, best = accuracy.index[-1], ranking(card, card.reference)[0]
        if accuracy[first] > accuracy[best]:
            flag = f"By accuracy, however, {brief(first)} is first."
            text += (
                f" By accuracy, {first} is first, with {accuracy[first]:.1%} against "
                f"{accuracy[best]:.1%} for {best}."
            )
        yield Caution(flag, text)
