"""The pictures of an audit."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pairflow.auditing.characteristics import that_matter
from pairflow.auditing.outcomes import MEAN_LABEL, POSITIVE_RATE
from pairflow.auditing.signs import LOW_KAPPA
from pairflow.auditing.tables import Audit
from pairflow.base.prose import shown
from pairflow.data.crowd import MISSING
from pairflow.data.votes import FEW_ANNOTATORS
from pairflow.reporting.audit.rates import level_form, main_rates, outcome_in_words
from pairflow.reporting.first_screen import MOST_ROWS, Row, dot_plot, scatter_plot
from pairflow.reporting.metrics import GROUP_METRICS
from pairflow.reporting.plotting import COLOURS, Drawing, dots, name_rows, panels, short
from pairflow.scoring.fairness import BAND, METRIC_NAMES

MOST_OUTCOMES, MOST_CELLS_WITH_NUMBERS = 5, 10
NAMES = {"pool": "These annotators", "population": "The population"}
GREY = "#aaaaaa"
FEW = f"Grey groups have fewer than {FEW_ANNOTATORS} annotators."


def lead_picture(audit: Audit) -> Drawing:
    """The overall rate, and below it the groups of the characteristic that matters most."""
    rates, form = main_rates(audit), partial(shown, form=level_form(audit))
    outcome, main = rates["outcome"].iloc[0], rates.index[-1]
    words = outcome_in_words(outcome)
    label = short(words[0].upper() + words[1:], 50)
    rows = [
        Row(NAMES[str(name)], rate["value"], rate["low"], rate["high"], is_stressed=name == main)
        for name, rate in rates.iterrows()
    ]
    has_lines = any(row.low < row.high for row in rows)
    caption = "Solid lines are 95% intervals." if has_lines else "The data give no interval."
    if variable := _telling_variable(audit, outcome):
        groups, most = _comparable(audit, variable, outcome), MOST_ROWS - 3
        points = audit.points.get((variable, outcome, "level"))
        if len(groups) > most and points is not None and len(rates) == 1:
            figure = scatter_plot(points, short(variable), label, form, rates["value"][main])
            caption = (
                f"Each dot is the annotators who share one value of {variable}, on the items that "
                "they rated. Larger dots have more annotations. "
                "The dashed line is the value for all the annotators."
            )
            return Drawing("answer", "", caption, figure)
        groups = groups[groups["annotators"].rank(method="first", ascending=False) <= most]
        rows.append(Row(f"Annotators by {variable}"))
        rows += [
            Row(group.level, group.value, *(group.low, group.high) * audit.has_ids)
            for group in groups.itertuples()
        ]
        caption += _about_groups(audit, variable, len(groups))
    label += ": the share of labels that are positive" * (outcome == POSITIVE_RATE)
    return Drawing("answer", "", caption, dot_plot(rows, label, form, rates["value"][main]))


def _telling_variable(audit: Audit, outcome: str) -> str | None:
    """Of the characteristics that matter, the one that moves the rate most.

    If none matters and there is no population to draw, take the first. The one with the widest
    gap would make chance look like a finding.
    """
    tests = audit.tables["characteristics"]
    clear = that_matter(tests).sort_values(["shift", "mean_gap"], key=abs, ascending=False)
    others = [] if "shift" in audit.tables else tests["variable"]
    names = (*clear["variable"], *others)
    return next((name for name in names if len(_comparable(audit, name, outcome)) > 1), None)


def _comparable(audit: Audit, variable: str, outcome: str) -> pd.DataFrame:
    rates = audit.tables["rates"]
    rates = rates[(rates["variable"] == variable) & (rates["outcome"] == outcome)]
    return rates[rates["on_same_items"] & (rates["annotators"] >= FEW_ANNOTATORS)]


def _about_groups(audit: Audit, variable: str, drawn: int) -> str:
    groups = audit.tables["groups"]
    levels = groups["level"][groups["variable"] == variable]
    is_clear = variable in set(that_matter(audit.tables["characteristics"])["variable"])
    return (
        " The groups are compared on the same items"
        + ("." if is_clear else ", and their differences may be chance.")
        + " Groups that are small, or rated other items, are left out."
        * int(drawn < (levels != MISSING).sum())
    )


def pictures(audit: Audit) -> Iterator[Drawing]:
    """A picture's section is its variable, or empty for the whole pool."""
    caption = (
        "Left: how many annotations the items have. Right: how much of the work the busiest "
        "annotators did. The dotted line shows equal workloads."
    )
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
            "Each group's share of the annotations, and how it labels, with 95% intervals. "
            f"{_which_items(levels)} {FEW}"
        )
        yield Drawing("levels", variable, caption, _levels(levels, tables["rates"]))
        kappas = tables["agreement"].query("statistic == 'cohen_kappa'")
        if kappas["value"].count():
            caption = (
                "How well two groups' majority labels agree, by Cohen's κ: 1 is perfect, 0 is "
                f"chance, and values under {LOW_KAPPA} are red. A majority of one or two people is "
                "noisy, so a low κ does not show that groups differ."
            )
            yield Drawing("kappa", variable, caption, _heat_map(kappas, levels.index))
        if tables["trends"]["r"].count():
            caption = (
                "Each dot is a group, on the items that it rated, and larger dots have more "
                "annotations. The correlation r is usually larger across groups than across "
                "annotators, because a group's mean hides how much its members differ."
            )
            yield Drawing("trend", variable, caption, _trend(tables["trends"], audit))
        if len(tables.get("fairness", ())):
            caption = (
                "How well the predictions serve each group, with 95% intervals that allow for the "
                f"choice of items. {GROUP_METRICS} Calibration bias is the predicted rate minus "
                f"the group's. {FEW}"
            )
            yield Drawing("fairness", variable, caption, _fairness(tables["fairness"]))


def _which_items(levels: pd.DataFrame) -> str:
    if levels["on_same_items"][levels["annotations"] > 0].all():
        return "The labels are estimated as if every group had rated all the items."
    return "Some groups rated other items, so their labels may differ for that reason alone."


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
    drawn = list(rates["outcome"].unique()[:MOST_OUTCOMES])
    drawn = [MEAN_LABEL] if MEAN_LABEL in drawn else drawn
    figure, (shares, *others) = panels(1 + len(drawn), 2.8, _row_height(len(levels)), sharey=True)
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
    for axis, outcome in zip(others, drawn, strict=True):
        rows = rates[rates["outcome"] == outcome].set_index("level").reindex(levels.index)
        dots(axis, rows["value"], rows["low"], rows["high"], colours)
        axis.set_title(short(outcome[0].upper() + outcome[1:]))
        if outcome != MEAN_LABEL:
            axis.xaxis.set_major_formatter(PercentFormatter(1))
            axis.locator_params(axis="x", nbins=5)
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
    metrics = [metric for metric in METRIC_NAMES if metric in set(table["metric"])]
    height = _row_height(table["level"].nunique())
    figure, axes = panels(len(metrics), 2.2, height, 4, sharey=True)
    for axis, metric in zip(axes, metrics, strict=True):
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
