"""Write what `rank` found: its tables, and one self-contained page."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pairflow.base.files import whole_files
from pairflow.base.prose import shown
from pairflow.data.votes import LEAST_SHOWN
from pairflow.outputs.spreadsheets import as_csv
from pairflow.ranking.leaderboard import Leaderboard
from pairflow.reporting.first_screen import MOST_ROWS, FirstScreen, Row, dot_plot
from pairflow.reporting.plotting import COLOURS, Drawing, embedded, name_rows, styled
from pairflow.reporting.rank.findings import WHOM, answer, contenders, details, form_of, measure_of
from pairflow.reporting.rendering import render

FILES = ["ranking.csv", "differences.csv", "rank.html"]
MOST_DRAWN = 100
MOST_GROUP_ROWS = 20  # systems in each table of groups


def write_leaderboard(
    folder: Path, board: Leaderboard, facts: dict[str, str], warnings: Sequence[str]
) -> None:
    with styled():
        picture, forest = embedded(_lead_picture(board)), [embedded(d) for d in _forest(board)]
    # The page may be shared, so leave out results that could identify someone.
    is_public = (board.ranking["group"] == "all") | (board.ranking["raters"] >= LEAST_SHOWN)
    public = replace(board, ranking=board.ranking[is_public])
    ranking = board.of(board.reference)
    gaps = board.differences[board.differences["reference"] == board.reference]
    page = render(
        "rank",
        title=f"Ranking: which system is best for {WHOM[board.reference]}?",
        screen=FirstScreen(facts, answer(board), picture, warnings),
        board=board,
        details=details(board),
        whom=WHOM[board.reference],
        measure=measure_of(board),
        form=form_of(board),
        rows=_rows(board),
        forest=forest,
        gaps=gaps[gaps["system"] == ranking.index[0]],
        groups=_by_variable(public, ranking.index[:MOST_GROUP_ROWS]),
        tables=public.tables,
    )
    files = {f"{name}.csv": as_csv(table) for name, table in board.tables.items()}
    whole_files(folder, files | {"rank.html": page.encode()}, replacing=FILES)


def _rows(board: Leaderboard) -> pd.DataFrame:
    ranking = board.of(board.reference)
    low, high = ranking["rank_low"].astype("str"), ranking["rank_high"].astype("str")
    pool = board.of("pool")[["value", "rank"]].add_prefix("pool_")
    return (
        ranking.join(pool).assign(ranks=low.where(low == high, low + " to " + high)).reset_index()
    )


def _by_variable(board: Leaderboard, systems: pd.Index) -> dict[str, Any]:
    """For each variable, what `parts.scores` needs for a table of systems × levels."""
    form, tables = form_of(board), dict[str, Any]()
    groups = board.groups[board.groups["group"].isin(board.ranking["group"])].sort_index()
    for variable, group, raters in groups[["variable", "group", "raters"]].to_numpy():
        table = tables.setdefault(variable, {"names": [("", s) for s in systems], "columns": {}})
        table["columns"][f"{group[len(variable) + 1 :]} ({raters:,} raters)"] = [
            {
                "value": shown(row.value, form),
                "interval": f"{shown(row.low, form)} to {shown(row.high, form)}"
                * (row.low < row.high),
                "is_best": row.rank == 1,
            }
            for row in board.of(group).reindex(systems).itertuples()
        ]
    return tables


def _lead_picture(board: Leaderboard) -> Drawing:
    ranking, best = board.of(board.reference), contenders(board)
    rows = [
        Row(str(name), row["value"], row["low"], row["high"], is_stressed=name in best)
        for name, row in ranking[:MOST_ROWS].iterrows()
    ]
    label = f"{measure_of(board).capitalize()}, for {WHOM[board.reference]}"
    caption = "Lines are 95% intervals. Blue marks the systems that could be first."
    caption += f" These are the best {MOST_ROWS} of {len(ranking):,}." * (len(ranking) > MOST_ROWS)
    figure = dot_plot(rows, label, partial(shown, form=form_of(board)), None)
    return Drawing("answer", "", caption, figure)


def _forest(board: Leaderboard) -> list[Drawing]:
    """All the systems, unless the first screen has shown everything."""
    systems = board.of(board.reference).index[:MOST_DRAWN]
    references = list(dict.fromkeys([board.reference, "pool"]))
    if len(systems) <= MOST_ROWS and len(references) == 1:
        return []
    figure = Figure(figsize=(6.5, 1.2 + 0.26 * len(systems)), layout="constrained")
    axis, form = figure.subplots(), form_of(board)
    for number, reference in enumerate(references):
        rows = board.of(reference).loc[systems]
        places = np.arange(len(rows)) + 0.3 * (number - (len(references) - 1) / 2)
        axis.hlines(places, rows["low"], rows["high"], COLOURS[number])
        look = {"color": COLOURS[number], "marker": "os"[number], "label": WHOM[reference]}
        axis.scatter(rows["value"], places, 16, zorder=3, **look)
    name_rows(axis, systems)
    axis.set_xlabel(measure_of(board).capitalize())
    axis.xaxis.set_major_formatter(lambda value, _: shown(value, form))
    figure.legend(loc="outside upper center", ncols=2)
    caption = "Lines are 95% intervals."
    caption += f" The best {MOST_DRAWN} systems are shown." * (
        len(board.ballots.systems) > MOST_DRAWN
    )
    return [Drawing("forest", "", caption, figure)]
