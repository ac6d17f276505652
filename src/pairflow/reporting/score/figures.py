"""The figures of `score`. Every axis takes in its intervals, so that noise looks like noise."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from pairflow.reporting.plotting import COLOURS, Drawing, name_rows, panels, short
from pairflow.scoring.groups import GAP
from pairflow.scoring.scorecard import Scorecard

MOST_LEVELS = 12
LOOKS = {"population": (COLOURS[0], "o"), "pool": (COLOURS[1], "s")}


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
        "Each model with its 95% interval. Two intervals can overlap although one model is ahead, "
        "since both rest on the same labels: see the differences below."
    )
    return Drawing("scores", "scores", caption, figure)


def _dots(axis: Axes, rows: pd.DataFrame, reference: str, offset: float = 0) -> None:
    colour, marker = LOOKS[reference]
    places = [place + offset for place in range(len(rows))]
    axis.hlines(places, rows["low"], rows["high"], colors=colour)
    label = f"Against the {reference}"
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
    figure.supylabel(f"Share of the {card.reference} who agree", size="medium")
    caption = (
        "Items in bins by their prediction, with 95% intervals. On the diagonal is calibrated."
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
        figure.supxlabel(f"Brier score less the pool's, by {short(variable)}", size="medium")
        caption = (
            "Each group, with its number of annotators, beside the pool on the same items. "
            "A group whose members often disagree is hard for every model."
        )
        yield Drawing(f"groups_{variable}", "groups", caption, figure)
