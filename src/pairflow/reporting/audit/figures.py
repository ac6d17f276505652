"""The pictures of an audit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pairflow.auditing.outcomes import MEAN_LABEL
from pairflow.auditing.signs import LOW_KAPPA
from pairflow.auditing.tables import Audit
from pairflow.data.crowd import MISSING
from pairflow.data.votes import FEW_ANNOTATORS
from pairflow.reporting.plotting import COLOURS, Drawing, dots, name_rows, panels, short
from pairflow.scoring.fairness import BAND, METRIC_NAMES

MOST_OUTCOMES, MOST_CELLS_WITH_NUMBERS = 5, 10
GREY = "#aaaaaa"
FEW = f"Grey levels have fewer than {FEW_ANNOTATORS} annotators."


def pictures(audit: Audit) -> Iterator[Drawing]:
    """A picture's section is its variable, or empty for the whole pool."""
    caption = "How many annotations each item has, and how much of the work the busiest did."
    yield Drawing("coverage", "", caption, _coverage(audit))
    for variable, levels in audit.tables["groups"].groupby("variable", sort=False):
        tables = {
            name: table[table["variable"] == variable]
            for name, table in audit.tables.items()
            if "variable" in table
        }
        levels = levels[levels["level"] != MISSING].set_index("level")
        if levels.empty:
            continue
        caption = (
            f"Each level's share and its labels, with 95% intervals. {_which_items(levels)} {FEW}"
        )
        yield Drawing("levels", variable, caption, _levels(levels, tables["rates"]))
        kappas = tables["agreement"].query("statistic == 'cohen_kappa'")
        if kappas["value"].count():
            caption = (
                f"Cohen's κ between the groups' majorities; under {LOW_KAPPA} is red. The majority "
                "of one or two annotators is noisy, so small groups agree less even if "
                "they are alike."
            )
            yield Drawing("kappa", variable, caption, _heat_map(kappas, levels.index))
        if tables["trends"]["r"].count():
            caption = (
                "Means of levels hide how much people differ, so their r is mostly the larger. "
                "A dot is a level, on its own items. A larger one has more annotations."
            )
            yield Drawing("trend", variable, caption, _trend(tables["trends"], audit))
        if len(tables.get("fairness", ())):
            caption = f"The predictions against each group, with 95% intervals over items. {FEW}"
            yield Drawing("fairness", variable, caption, _fairness(tables["fairness"]))


def _which_items(levels: pd.DataFrame) -> str:
    if levels["on_same_items"][levels["annotations"] > 0].all():
        return "The labels are as if every level had rated all the items."
    return "Some levels rated other items, so their labels may differ for that reason alone."


def _coverage(audit: Audit) -> Figure:
    figure, (items, people) = panels(2, 3, 2)
    counts, most = audit.per_item, audit.per_item.index[-1]
    edges = np.linspace(0.5, most + 0.5, min(40, most) + 1).tolist()
    items.hist(counts.index, edges, weights=counts, color=COLOURS[0], rwidth=0.9)
    items.set(xlabel="Annotations of an item", ylabel="Items")
    shares = np.concatenate([[0], audit.workloads.cumsum() / audit.workloads.sum()])
    people.plot(shares, color=COLOURS[0])
    people.plot([0, len(shares) - 1], [0, 1], color=GREY, linestyle=":")
    people.set(xlabel="Annotators, the busiest first", ylabel="Share of the annotations")
    people.yaxis.set_major_formatter(PercentFormatter(1, 0))
    for axis in (items, people):
        axis.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return figure


def _row_height(rows: int) -> float:
    return rows * (0.28 if rows < 20 else 0.16)


def _levels(levels: pd.DataFrame, rates: pd.DataFrame) -> Figure:
    shown = list(rates["outcome"].unique()[:MOST_OUTCOMES])
    shown = [MEAN_LABEL] if MEAN_LABEL in shown else shown
    figure, (shares, *others) = panels(1 + len(shown), 2.8, _row_height(len(levels)), sharey=True)
    colours, places = np.where(levels["few_annotators"], GREY, COLOURS[0]), range(len(levels))
    shares.barh(places, levels["share"], color=colours)
    if levels["target_share"].count():
        shares.scatter(
            levels["target_share"], places, c="black", marker="D", s=20, label="Population"
        )
        figure.legend(loc="outside lower left", frameon=False)
    shares.set_title("Share of the annotations")
    shares.xaxis.set_major_formatter(PercentFormatter(1, 0))
    name_rows(shares, levels.index)
    for axis, outcome in zip(others, shown, strict=True):
        rows = rates[rates["outcome"] == outcome].set_index("level").reindex(levels.index)
        dots(axis, rows["value"], rows["low"], rows["high"], colours)
        axis.set_title(short(outcome[0].upper() + outcome[1:]))
    return figure


def _heat_map(kappas: pd.DataFrame, levels: pd.Index) -> Figure:
    table = kappas.pivot(index="group_b", columns="group_a", values="value")
    table = table.reindex(index=levels[1:], columns=levels[:-1])
    side = float(np.clip(0.5 * len(table), 1.5, max(4, 0.16 * len(table))))
    figure, (axis,) = panels(1, side + 0.4, side)
    image = axis.imshow(table, "RdBu", vmin=2 * LOW_KAPPA - 1, vmax=1)
    figure.colorbar(image, label="Cohen's κ", shrink=0.8)
    axis.grid(False)
    axis.set_yticks(range(len(table)), map(short, table.index))
    rotation, anchor = (90, "center") if len(table) > 20 else (40, "right")
    axis.set_xticks(range(len(table)), map(short, table.columns), rotation=rotation, ha=anchor)
    for (row, column), value in np.ndenumerate(table):
        if len(table) <= MOST_CELLS_WITH_NUMBERS and np.isfinite(value):
            ink = "white" if abs(value - LOW_KAPPA) > 0.35 else "black"
            axis.text(column, row, f"{value:.2f}", ha="center", va="center", c=ink, size="small")
    return figure


def _trend(trends: pd.DataFrame, audit: Audit) -> Figure:
    trends = trends[trends["outcome"] == trends["outcome"][trends["r"].abs().idxmax()]]
    first = trends.iloc[0]
    points = audit.points[first["variable"], first["outcome"], "level"]
    figure, (axis,) = panels(1, 4, 2.4)
    area = 4 + 50 * points["annotations"] / points["annotations"].max()
    axis.scatter(points["x"], points["y"], area, COLOURS[0], alpha=0.7, linewidths=0)
    lines = [
        f"{row.n:,} {row.unit}s: {row.reason or f'r = {row.r:.3f}, {row.strength}'}"
        for row in trends.itertuples()
    ]
    axis.set(xlabel=short(first["variable"]), title="\n".join(lines))
    axis.set_ylabel(short(first["outcome"][0].upper() + first["outcome"][1:]))
    return figure


def _fairness(table: pd.DataFrame) -> Figure:
    shown = [metric for metric in METRIC_NAMES if metric in set(table["metric"])]
    height = _row_height(table["level"].nunique())
    figure, axes = panels(len(shown), 2.2, height, 4, sharey=True)
    for axis, metric in zip(axes, shown, strict=True):
        rows = table[table["metric"] == metric]
        colours = np.where(rows["annotators"] < FEW_ANNOTATORS, GREY, COLOURS[0])
        dots(axis, rows["value"], rows["low"], rows["high"], colours)
        axis.set_title(METRIC_NAMES[metric])
        name_rows(axis, rows["level"])
        if metric == "adjusted_disparate_impact":
            axis.axvspan(*BAND, color=COLOURS[3], alpha=0.15, linewidth=0)
        if metric == "calibration_bias":
            axis.axvline(0, color="0.3", linewidth=0.8)
    return figure
