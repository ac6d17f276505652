"""The figures of `score`. Each axis spans its intervals, so that noise does not look large."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from pairflow.base.prose import shown
from pairflow.reporting.answers import WHOM
from pairflow.reporting.first_screen import MOST_ROWS, Row, dot_plot
from pairflow.reporting.metrics import METRICS
from pairflow.reporting.plotting import COLOURS, Drawing, name_rows, panels, short
from pairflow.reporting.score.answer import FORMS, leaders, left_out, ranking, yardstick
from pairflow.scoring.groups import GAP
from pairflow.scoring.scorecard import Scorecard

MOST_LEVELS = 12
LOOKS = {"population": (COLOURS[0], "o"), "pool": (COLOURS[1], "s")}


def lead_picture(card: Scorecard) -> Drawing:
    metric = yardstick(card)
    scores, models = card.overall(card.reference, metric), ranking(card, card.reference, metric)
    best, form = leaders(card, metric), FORMS[metric]
    rows = [
        Row(str(name), row["value"], row["low"], row["high"], is_stressed=name in best)
        for name, row in scores.loc[models[:MOST_ROWS]].iterrows()
    ]
    name, better = ("Accuracy", "higher") if metric == "accuracy" else ("Brier score", "lower")
    label = f"{name} against {WHOM[card.reference]} ({better} is better)"
    caption = "Solid lines are 95% intervals."
    if models[1:]:
        caption += (
            " Blue marks the best model, and any not clearly behind it. A lead can be clear even "
            "where intervals overlap, since the models are scored on the same labels."
        )
    if len(left_out(card)):
        caption += " Each dot is on its model's own items, but the order is by shared items."
    caption += f" The best {MOST_ROWS} models are shown." * (len(models) > MOST_ROWS)
    line = scores["value"][card.constant]
    figure = dot_plot(rows, label, partial(shown, form=form), line, "constant guess")
    return Drawing("answer", "", caption, figure)


def overview(card: Scorecard) -> Drawing:
    names = card.overall(card.reference, "brier").index
    metrics = {"brier": "Brier score", "accuracy": "Accuracy"}
    metrics |= {"bias": "Bias"} if card.classes.binary else {"mcb": "MCB"}
    references = list(dict.fromkeys([card.reference, "pool"]))
    figure, axes = panels(len(metrics), 2.8, 0.35 * len(names), sharey=True)
    for axis, (metric, title) in zip(axes, metrics.items(), strict=True):
        for number, reference in enumerate(references):
            rows = card.overall(reference, metric).loc[names]
            _dots(axis, rows, reference, 0.3 * (number - (len(references) - 1) / 2))
        if metric in ("bias", "mcb"):
            axis.axvline(0, color="0.3", linewidth=0.8, zorder=1)
        axis.set_title(title)
        name_rows(axis, names)
    figure.legend(*axis.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    caption = (
        "Three of each model's scores, with 95% intervals."
        + f" {METRICS['mcb'].explained}" * (not card.classes.binary)
    )
    return Drawing("scores", "scores", caption, figure)


def _dots(axis: Axes, rows: pd.DataFrame, reference: str, offset: float = 0) -> None:
    colour, marker = LOOKS[reference]
    places = [place + offset for place in range(len(rows))]
    axis.hlines(places, rows["low"], rows["high"], colors=colour)
    label = f"Against {WHOM[reference]}"
    axis.plot(rows["value"], places, marker, color=colour, markersize=5, label=label)
    axis.locator_params(axis="x", nbins=4)


def calibration(card: Scorecard) -> Drawing:
    curves = card.calibration.groupby("model", sort=False)
    figure, axes = panels(len(curves), 2.6, 2.6, sharex=True, sharey=True)
    for axis, (model, points) in zip(axes, curves, strict=True):
        axis.plot([0, 1], [0, 1], color="0.5", linewidth=0.8)
        axis.vlines(points["predicted"], points["low"], points["high"], COLOURS[0], linewidth=1)
        line = "none" if model in card.gives_labels else "-"
        axis.plot(points["predicted"], points["observed"], "o", color=COLOURS[0], ls=line, ms=4)
        axis.set(title=short(model), xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    what = "the positive class" if card.classes.binary else "its likeliest class"
    figure.supxlabel(f"The model's probability of {what}", size="medium")
    figure.supylabel(f"Share of {WHOM[card.reference]} who agree", size="medium")
    caption = (
        "Each dot is a set of items with similar predictions, with its 95% interval. A calibrated "
        "model's dots lie on the diagonal. Below it, the model's probability is too high."
    )
    return Drawing("calibration", "calibration", caption, figure)


def by_group(card: Scorecard) -> Iterator[Drawing]:
    """A figure per variable that has few enough levels."""
    table = card.scores[card.scores["metric"] == GAP].dropna(subset="value")
    models = card.overall(card.reference, "brier").index
    for variable, rows in table.groupby(table["group"].str.split("=").str[0], sort=False):
        sizes = rows.groupby("group", sort=False)["annotators"].max()
        if len(sizes) > MOST_LEVELS:
            continue
        levels = sizes.index.str.removeprefix(f"{variable}=")
        names = [f"{short(level, 16)} ({n:,.0f})" for level, n in zip(levels, sizes, strict=True)]
        figure, axes = panels(len(models), 2.4, 0.25 * len(sizes) + 0.3, sharex=True, sharey=True)
        for axis, model in zip(axes, models, strict=True):
            own = rows[rows["model"] == model].set_index("group")
            _dots(axis, own.reindex(sizes.index), "pool")
            axis.axvline(0, color="0.3", linewidth=0.8, zorder=1)
            axis.set_title(short(model))
            name_rows(axis, names)
        figure.supxlabel(
            f"Brier score minus that for all annotators, by {short(variable)}", size="medium"
        )
        caption = (
            "Each group is compared with all annotators on the same items, and its number of "
            "annotators is in brackets. To the right of the line, the model serves the group "
            "worse. A group whose members often disagree is hard for every model."
        )
        yield Drawing(f"groups_{variable}", "groups", caption, figure)
