"""The first screen of every page: what was asked, the answer, and one picture.

It has at most 150 words before the picture. Warnings are flagged within those words, and follow
the picture in full. `first_screen.html.jinja` lays it out.
"""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple
from unicodedata import east_asian_width

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pairflow.base.prose import counted
from pairflow.data.labels import Classes
from pairflow.reporting.answers import Answer, brief, named
from pairflow.reporting.asked import Asked
from pairflow.reporting.plotting import COLOURS, short

MOST_ROWS = 12  # of the picture
PICTURE_INCHES, PICTURE_POINTS = 4.8, 11  # on a phone, the type is then about 12 pixels high
STRESSED, PLAIN = COLOURS[0], "#6b6b6b"


@dataclass(frozen=True)
class FirstScreen:
    facts: dict[str, str]  # from `facts_of`
    answer: Answer
    picture: dict[str, Any]  # from `plotting.embedded`
    warnings: Sequence[str] = ()

    @property
    def flags(self) -> list[str]:
        flags = [caution.flag for caution in self.answer.cautions]
        count = counted(len(self.warnings), "other warning" if flags else "warning")
        return flags + [f"{count} may affect the answer."] * bool(self.warnings)

    @property
    def paragraphs(self) -> list[str]:
        """The answer as plain text, with the flags of its warnings."""
        flags = [" ".join(self.flags)] * bool(self.flags)
        return replace(self.answer, cautions=()).paragraphs + flags

    @property
    def in_full(self) -> list[str]:
        return [*(caution.text for caution in self.answer.cautions), *self.warnings]


def facts_of(
    asked: Asked, classes: Classes | None, variables: Sequence[str] = ()
) -> dict[str, str]:
    """What was asked, by heading. `variables` are those that the population was matched on.

    `classes` is None if there are several labels and their classes differ.
    """
    if classes is None:
        meaning = "each with its own classes"
    elif classes.binary:
        meaning = f"positive: {named(asked.positive or ['1 or yes'], 6)}"
    elif classes.ordered:
        meaning = f"rated from {brief(classes.names[0], 3)} to {brief(classes.names[-1], 3)}"
    else:
        meaning = f"{len(classes.names)} classes" if classes.names[1:] else "one class"
    label = brief(asked.labels[0], 8) if len(asked.labels) == 1 else named(asked.labels)
    population = brief(asked.population, 7) + f", by {named(variables, 6)}" * bool(variables)
    return {
        "Data": named(asked.data, 6),
        "Label": f"{label} ({meaning})" if label else meaning,
        "Population": population if asked.population else "none given",
        "Date": date.today().isoformat(),
    }


class Row(NamedTuple):
    """A row of the picture. One without a value is a heading for the rows below it."""

    name: str
    value: float | None = None
    low: float = np.nan
    high: float = np.nan
    is_stressed: bool = False


def dot_plot(
    rows: Sequence[Row],
    label: str,
    form: Callable[[float], str],
    line: float | None,
    line_name: str = "",
) -> Figure:
    """A dot per row, with its value and its interval, and a dashed `line` to compare them with.

    The figure is narrow enough to read on a phone.
    """
    height = 0.95 + 0.42 * len(rows)
    figure = Figure(figsize=(PICTURE_INCHES, height), layout="constrained")
    axis, names = figure.subplots(), []
    for place, row in enumerate(rows):
        if row.value is None:
            names.append("")
            axis.annotate(
                short(row.name, 2 * _line_length(row.name)),
                (0.01, place + 0.1),
                xycoords=("figure fraction", "data"),
                size=PICTURE_POINTS,
                weight="bold",
                va="center",
                bbox={"color": "white", "pad": 2},
            ).set_in_layout(False)
            continue
        names.append(_in_two_lines(row.name))
        colour = STRESSED if row.is_stressed else PLAIN
        axis.hlines(place, row.low, row.high, colour, linewidth=2, alpha=0.6)
        axis.plot(row.value, place, "o", color=colour, markersize=7)
        axis.annotate(
            form(row.value),
            (row.value, place),
            (0, 7.5),
            textcoords="offset points",
            ha="center",
            size=PICTURE_POINTS - 1,
            color=colour,
            weight="bold" if row.is_stressed else "normal",
            bbox={"color": "white", "pad": 0},
        )
    if line is not None:
        axis.axvline(line, color="0.25", linewidth=0.9, linestyle="--", zorder=1)
        above = axis.get_xaxis_transform()
        axis.text(line, 1.01, line_name, transform=above, ha="center", size=PICTURE_POINTS - 1)
    if not any(row.low < row.high for row in rows):  # or the smallest gap would fill the axis
        axis.plot(0, 0, alpha=0)
    axis.set_yticks(range(len(rows)), names)
    axis.set_ylim(len(rows) - 0.5, -0.8)
    axis.margins(x=0.12)
    axis.locator_params(axis="x", nbins=4)
    axis.xaxis.set_major_formatter(lambda value, _: form(value))
    axis.tick_params(labelsize=PICTURE_POINTS - 0.5, length=0)
    axis.grid(False, axis="y")
    axis.spines[["left", "right", "top"]].set_visible(False)
    figure.supxlabel(textwrap.fill(label, 54), size=PICTURE_POINTS)
    return figure


def _line_length(name: str) -> int:
    """How many of its characters fit beside a row. East Asian ones are twice as wide."""
    return 11 if any(east_asian_width(letter) == "W" for letter in name) else 22


def _in_two_lines(name: str) -> str:
    length = _line_length(name)
    text = short(name, 2 * length)
    lines = textwrap.wrap(text, length)
    return "\n".join(lines if len(lines) <= 2 else [text[:length], text[length:]])


def scatter_plot(
    points: pd.DataFrame, across: str, label: str, form: Callable[[float], str], line: float
) -> Figure:
    """For too many groups to name: a dot at each one's `x` and `y`, sized by its `annotations`."""
    figure = Figure(figsize=(PICTURE_INCHES, 3.4), layout="constrained")
    axis = figure.subplots()
    area = 8 + 120 * points["annotations"] / points["annotations"].max()
    axis.scatter(points["x"], points["y"], area, STRESSED, alpha=0.7, linewidths=0)
    axis.axhline(line, color="0.25", linewidth=0.9, linestyle="--")
    axis.set_xlabel(across, size=PICTURE_POINTS)
    axis.set_ylabel(short(label), size=PICTURE_POINTS)
    axis.yaxis.set_major_formatter(lambda value, _: form(value))
    axis.tick_params(labelsize=PICTURE_POINTS - 0.5, length=0)
    axis.spines[["right", "top"]].set_visible(False)
    return figure
