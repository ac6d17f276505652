"""The study's figures. Datasets differ in marker and dash as well as colour, to survive print."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pairflow.names import slug

STYLE = {
    **sns.axes_style("whitegrid"),
    **sns.plotting_context("notebook", font_scale=0.9),
    "text.parse_math": False,  # a $ in a user's name is a dollar sign
    "pdf.fonttype": 42,
    "grid.color": "0.9",
}
MARKERS = "osD^vP*X"
DASHES = ["-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1))]
COLOURS = [0, 1, 3, 2, 4, 7, 9, 5]  # of seaborn's colour-blind palette, less its pale ones

REFERENCES = {
    "original": "the original labels",
    "population": "the population",
    "pool": "the pool's labels",
}
# A metric, its references (shown against the first that a study has), its name, a caption.
SCORES = [
    ("bias", ["population", "pool"], "Bias", "Mean prediction less mean label. Zero is best."),
    (
        "mcb",
        list(REFERENCES),
        "MCB",
        "Mean calibration bias, |mean(q) − mean(t)|. Lower is better.",
    ),
    ("acb", list(REFERENCES), "ACB", "Absolute calibration bias, mean |q − t|. Lower is better."),
    ("f1", ["pool"], "F1", "F1 at q > 0.5 on the pool's test annotations. Higher is better."),
]


@dataclass(frozen=True)
class Drawing:
    name: str
    section: str
    caption: str
    figure: Figure


def drawings(
    original: pd.DataFrame, rates: pd.DataFrame, summary: pd.DataFrame, datasets: list[str]
) -> Iterator[Drawing]:
    palette = sns.color_palette("colorblind")
    looks = zip(cycle(COLOURS), cycle(MARKERS), cycle(DASHES))
    styles = {
        dataset: {"color": palette[colour], "marker": marker, "linestyle": dash}
        for dataset, (colour, marker, dash) in zip(datasets, looks, strict=False)
    }
    caption = (
        "The share p of an item's annotations that are positive, before any shift or weighting."
    )
    yield Drawing("label_distribution", "The labels", caption, _distribution(original))

    for (task, subset), scores in summary.groupby(["task", "subset"], sort=False):
        suffix, title = f"{slug(task)}_{slug(subset)}", f"{task}, {subset} items"
        own = rates[(rates["task"] == task) & (rates["subset"] == subset)]
        own = own.groupby(["dataset", "beta"], as_index=False, dropna=False)["rate"]
        own = own.agg(mean="mean", sd="std")
        figure = _lines(
            own.assign(model=""), styles, title, "Share of positive annotations", "replicates"
        )
        caption = "The share of positive annotations in each dataset, over all its items."
        yield Drawing(f"rate_{suffix}", title, caption, figure)
        replicates = rates["replicate"].nunique()
        spread = "seeds" if replicates == 1 else "replicates"
        if 1 < replicates < scores["runs"].max():
            spread = "all runs"
        for metric, references, label, caption in SCORES:
            for reference in [name for name in references if name in set(scores["reference"])][:1]:
                rows = scores[(scores["metric"] == metric) & (scores["reference"] == reference)]
                against = f"{label} against {REFERENCES[reference]}"
                figure = _lines(rows, styles, title, against, spread, zero=metric != "f1")
                yield Drawing(f"{metric}_{suffix}", title, caption, figure)


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    columns = min(count, 3)
    rows = -(-count // columns)
    figure = Figure(figsize=(2.2 + 3.6 * columns, 1.3 + 3 * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def _distribution(original: pd.DataFrame) -> Figure:
    figure, axes = _panels(original["task"].nunique())
    for axis, (task, rows) in zip(axes, original.groupby("task", sort=False), strict=True):
        # Items with unequal numbers of annotations give too many values of p for a bar each.
        p = rows["p"] if rows["p"].nunique() <= 25 else rows["p"].round(1)
        shares = p.value_counts(normalize=True).sort_index()
        width = 0.85 * np.diff(shares.index).min(initial=0.1)
        axis.bar(shares.index, shares, width, color=sns.color_palette("colorblind")[0])
        title = f"{task}\nmean {rows['p'].mean():.3f}, median {rows['p'].median():.3f}"
        axis.set(title=title, xlabel="p")
    axes[0].set_ylabel("Share of items")
    return figure


def _lines(
    rows: pd.DataFrame,
    styles: dict[str, dict[str, Any]],
    title: str,
    label: str,
    spread: str,
    zero: bool = False,
) -> Figure:
    """A panel per model, a line per dataset, and a band of one SD where there are several runs."""
    figure, axes = _panels(rows["model"].nunique())
    lines, names = {}, [name for name in styles if name in set(rows["dataset"])]
    simulated = rows["beta"].notna().all()
    if not simulated:  # the datasets take the place of β
        rows = rows.assign(beta=rows["dataset"].map(names.index))
    for axis, (model, panel) in zip(axes, rows.groupby("model", sort=False), strict=True):
        for dataset, points in panel.sort_values("beta").groupby("dataset"):
            style = styles[str(dataset)]
            beta, mean, sd = points["beta"], points["mean"], points["sd"]
            (lines[dataset],) = axis.plot(
                beta, mean, markerfacecolor="none", markeredgewidth=1.4, **style
            )
            if sd.count() > 1:
                axis.fill_between(
                    beta, mean - sd, mean + sd, color=style["color"], alpha=0.15, lw=0
                )
            elif sd.count() == 1:  # a band around one point has no width
                axis.errorbar(beta, mean, sd, fmt="none", color=style["color"], capsize=4)
        if zero:
            axis.axhline(0, color="0.3", linewidth=0.8, zorder=1)
        band = f"mean ± 1 SD over {spread}" if panel["sd"].count() else ""
        axis.set_title(", ".join(filter(None, [str(model), band])), fontsize="medium")
        axis.set_xlabel("β, the shift of each annotator type" if simulated else "Dataset")
        if not simulated:
            axis.set(xticks=[], xlim=(-0.7, len(names) - 0.3))
        elif rows["beta"].nunique() <= 8:
            axis.set_xticks(rows["beta"].unique())
    axes[0].set_ylabel(label)
    figure.suptitle(title)
    figure.legend(
        [lines[name] for name in names],
        names,
        loc="outside lower center",
        ncols=2,
        frameon=False,
        handlelength=3,
    )
    return figure


def stamp(figure: Figure, text: str) -> None:
    """Put a caveat where it stays with the figure when that is copied elsewhere."""
    figure.suptitle(f"{figure.get_suptitle()}\n[{text}]".strip())
