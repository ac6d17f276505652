"""What the page of `score` says about thresholds: those in use, and those that would be best."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from pairflow.base.prose import listed
from pairflow.reporting.answers import WHOM, with_range
from pairflow.reporting.metrics import METRICS
from pairflow.reporting.plotting import COLOURS, Drawing, panels, short
from pairflow.scoring.judging import Model
from pairflow.scoring.scorecard import Scorecard

WORDS = {"accuracy": "accuracy", "f1": "F1"}


def _exact(threshold: float) -> str:
    """With every digit and a plain minus, so that it can be copied into `--threshold`."""
    return str(float(threshold)).removesuffix(".0")


def _rule(model: Model, threshold: float) -> str:
    low, high = model.scale
    what = "probability" if (low, high) == (0, 1) else "rating"
    return f"a {what} {'above' if low < high else 'below'} {_exact(threshold)}"


def calls(card: Scorecard) -> Iterator[str]:
    """Which threshold each model's accuracy and F1 used."""
    rules: dict[str, list[str]] = {}
    for name, model in card.with_scores.items():
        rule = "a positive `prediction`" if model.present is None else _rule(model, model.present)
        rules.setdefault(rule, []).append(name)
    if rules:
        rules |= {"a positive label": card.gives_labels} if card.gives_labels else {}
        each = "; ".join(f"{rule} for {listed(names, 40)}" for rule, names in rules.items())
        yield f"In accuracy and F1, these count as positive calls: {each}."


def advice(card: Scorecard) -> Iterator[str]:
    for aim, table in card.thresholds.groupby("metric"):
        is_clear, word = table["low"] > 0, WORDS[aim]
        for row in table[is_clear].itertuples():
            rule = _rule(card.with_scores[row.model], row.threshold)
            caveat = ", but is not clearly better than giving every item the same label"
            yield (
                f"For {word}, {row.model} does best if {rule} counts as positive. That gains "
                f"{with_range(row.value, row.low, row.high)} on held-out items"
                + ("." if row.beats_constant else f"{caveat}.")
            )
        if len(rest := table["model"][~is_clear]):
            yield f"No other threshold clearly improves the {word} of {listed(rest, 8)}."


def rows(card: Scorecard) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = card.thresholds.to_dict("records")
    for row in found:
        present = "its own calls" if pd.isna(row["present"]) else _exact(row["present"])
        row |= {
            "aim": WORDS[row["metric"]],
            "move": f"{present}\xa0→\xa0{_exact(row['threshold'])}",
        }
    return found


def picture(card: Scorecard) -> Iterator[Drawing]:
    if not card.sweeps:
        return
    best = card.thresholds.set_index(["model", "metric"])["threshold"]
    figure, axes = panels(len(card.sweeps), 2.4, 1.6, sharey=True)
    for axis, (name, sweep) in zip(axes, card.sweeps.items(), strict=True):
        for aim, colour, line in zip(sweep, COLOURS, ["--", ":"], strict=False):
            axis.plot(sweep[aim], color=colour, label=METRICS[aim].name)
            axis.axvline(best[name, aim], color=colour, linestyle=line)
        if (present := card.with_scores[name].present) is not None:
            axis.axvline(present, color="0.3", linewidth=0.8, zorder=1)
        axis.set(title=short(name), xlabel="Threshold", ylim=(0, 1))
    figure.legend(*axis.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    caption = (
        f"Accuracy and F1 against {WHOM[card.reference]}, on all the items. The broken lines mark "
        "the best thresholds, and the grey line the present one. Where a curve is flat, its best "
        "threshold is uncertain and matters little."
    )
    yield Drawing("thresholds", "thresholds", caption, figure)
