"""How a sweep's members did on the dev items. Elsewhere, the report shows only the chosen one."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from pairflow.base.prose import counted, listed
from pairflow.base.slugs import slug
from pairflow.reporting.metrics import marks
from pairflow.reporting.plotting import COLOURS, Drawing, dots, panels, short
from pairflow.reporting.study.figures import REFERENCES, section
from pairflow.settings.study import Sweep, spelt

CHOSEN = "For a sweep, we show the settings that did best on the development items."

Sweeps = dict[str, Sweep]


def of_the_best(table: pd.DataFrame, compared: pd.DataFrame, sweeps: Sweeps) -> pd.DataFrame:
    """Drop the rows of the members that were not chosen for their task and subset.

    If each replicate chose its own member, the test scores are under the sweep's name, and every
    member's rows are dropped. A table that has no rows under that name, such as the runs, keeps
    the best member's rows and renames them.
    """
    if "model" not in table:
        return table
    members = [member for sweep in sweeps.values() for member in sweep]
    is_shown, models = ~table["model"].isin(members), table["model"]
    for (task, subset, name), rows in _each(compared):
        here = (table["task"] == task) & (table["subset"] == subset)
        if not (here & (table["model"] == name)).any():
            is_best = here & (table["model"] == rows["best"].iloc[0])
            is_shown |= is_best
            models = models.mask(is_best & _is_by_replicate(rows), name)
    return table.assign(model=models)[is_shown]


def _is_by_replicate(rows: pd.DataFrame) -> bool:
    return bool((rows["chosen_in"] != "").any())


def named_by_sweep(table: pd.DataFrame, sweeps: Sweeps) -> pd.DataFrame:
    """Rename each member to its sweep, since a figure's title has no room for the full name."""
    names = {member: name for name, sweep in sweeps.items() for member in sweep}
    return table.replace({"model": names}) if names and "model" in table else table


def sweep_sections(compared: pd.DataFrame, sweeps: Sweeps) -> Iterator[dict[str, Any]]:
    """What the page shows of each task, subset and sweep, with its drawing."""
    for (task, subset, name), rows in _each(compared):
        sweep, first = sweeps[name], rows.iloc[0]
        rows = rows.assign(values=[_values(sweep[member]) for member in rows["model"]])
        yield {
            "heading": f"The sweep “{name}”, for {section(task, subset)[1]}",
            "verdict": _verdict(rows, sweep),
            "edges": " ".join(_edges(sweep, first["best"])),
            "basis": f"Each member is scored against {REFERENCES[first['reference']]}, as the mean "
            f"of {counted(first['runs'], 'run')}.",
            "rows": rows.assign(best_in=marks(rows, "brier")).to_dict("records"),
            "drawing": _drawing(rows),
        }


def _each(compared: pd.DataFrame) -> Any:
    """The rows of each task, subset and sweep, with the best member first."""
    groups = compared.groupby(["task", "subset", "sweep"], sort=False)
    return ((names, rows.sort_values(["gap", "model"])) for names, rows in groups)


def _values(values: dict[str, Any]) -> str:
    return ", ".join(f"{key} = {spelt(value)}" for key, value in values.items())


def _verdict(rows: pd.DataFrame, sweep: Sweep) -> str:
    best, others = rows["best"].iloc[0], len(rows) - 1
    values = _values(sweep[best])
    if not others:
        return f"Only the member with {values} has runs to compare so far."
    beaten = int((rows["low"] > 0).sum())
    which = "the other" if others == 1 else f"the other {others}"
    if beaten == others:
        lead = f"It is ahead of {which} beyond chance."
    elif beaten:
        lead = f"It is clearly ahead of only {beaten} of {which}."
    else:
        lead = f"It cannot be told apart from {which}."
    luck = " With one seed, a lead may be that seed's luck." * int(rows["seeds"].iloc[0] == 1)
    verdict = (
        f"Of {len(rows)} members, the one with {values} does best on the dev items. {lead}{luck}"
    )
    if not _is_by_replicate(rows):
        return verdict
    counts = rows["chosen_in"].str.split().str.len()
    return (
        f"{verdict} The test scores are of the member that each replicate chose on its own dev "
        f"items: {counts[rows['model'] == best].sum()} of {counts.sum()} chose this one."
    )


def _edges(sweep: Sweep, best: str) -> Iterator[str]:
    """If the best value is the smallest or largest one tried, a better one may lie beyond it."""
    edges = []
    for key, value in sweep[best].items():
        tried = sorted({values[key] for values in sweep.values()})
        if len(tried) > 2 and value and value in (tried[0], tried[-1]):
            edges.append(f"the {'smallest' if value == tried[0] else 'largest'} {key}")
    if edges:
        yield f"It has {listed(edges)} that was tried, so a better value may lie beyond."


def _drawing(rows: pd.DataFrame) -> Drawing:
    first = rows.iloc[0]
    suffix, title = section(first["task"], first["subset"])
    width = 2.4 + 0.07 * rows["values"].str.len().max()
    figure, (axis,) = panels(1, width, 0.22 * len(rows))
    colours = [COLOURS[5 if low > 0 else 0] for low in rows["low"]]
    dots(axis, rows["gap"], rows["low"], rows["high"], colours)
    axis.axvline(0, color="0.3", linewidth=0.8, zorder=1)
    axis.set_yticks(range(len(rows)), rows["values"])
    axis.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Dev Brier score minus the best member's")
    axis.locator_params(axis="x", nbins=5)
    figure.suptitle(f"{short(first['sweep'])}, on {title}")
    caption = (
        "Lower is better, and lines are 95% intervals. Grey members are clearly behind the best."
    )
    return Drawing(f"sweep_{suffix}_{slug(first['sweep'])}", "Sweeps", caption, figure)
