"""Rank systems for a population: `pairflow.rank` and `pairflow rank`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.commands.arguments import (
    as_inputs,
    require_free_folder,
    with_diagnostics,
    writing_to,
)
from pairflow.commands.facts import facts_for_page
from pairflow.commands.weighing import require_population_to_weigh, weighing
from pairflow.data.labels import Classes
from pairflow.inputs.door import Table, naming, read_for_ranking
from pairflow.ranking.ballots import Ballots
from pairflow.ranking.leaderboard import leaderboard_of
from pairflow.ranking.pairs import require_connected
from pairflow.reporting.answers import brief, findings_table
from pairflow.reporting.rank.findings import answer, details
from pairflow.reporting.rank.page import FILES, write_leaderboard
from pairflow.settings.reading import Compared, ReadingOfSystems
from pairflow.settings.validation import as_list
from pairflow.weighting.rates import Panel


def rank(
    annotations: Table | Sequence[Table],
    population: Table | None = None,
    *,
    by: str | Sequence[str] | None = None,
    out: Path | str | None = None,
    **options: Any,
) -> dict[str, pd.DataFrame]:
    """Both `pairflow.rank`, which documents the arguments, and the command call this."""
    inputs, compared = as_inputs(annotations, population, options, Compared)
    inputs = replace(inputs, reading=ReadingOfSystems.of(inputs.reading, compared))
    require_population_to_weigh(inputs)
    if out is not None:
        require_free_folder(Path(out), FILES, inputs.tables)

    crowd = read_for_ranking(inputs, None if by is None else as_list(by), notes := Notes())
    with naming(inputs.annotations):
        ballots = Ballots.of(crowd)
        _require_something_to_rank(ballots)
    # These checks ask only who rated what, and a scale may have too many points to be classes.
    items = crowd.rows["item"].cat.codes.to_numpy(np.intp)
    with weighing(inputs, Panel(items, 0 * items, Classes(["0"], False), crowd.pool), notes):
        board = leaderboard_of(ballots, crowd.groups, crowd.pool)
    if out is not None:
        facts = facts_for_page(inputs, crowd)
        if ballots.are_pairs:
            facts["Label"] = f"{brief(crowd.columns['label'])} (side-by-side votes)"
        with writing_to(out):
            write_leaderboard(Path(out), board, facts, notes.for_others(inputs.tables))
    sentences = findings_table(answer(board), chain(*details(board).values()))
    return board.tables | {"findings": with_diagnostics(sentences, asdict(notes))}


def _require_something_to_rank(ballots: Ballots) -> None:
    if len(ballots.systems) < 2:
        raise InputError(
            f"Every rating is of {ballots.systems[0][:60]!r}, so there is nothing to rank. Check "
            "--system."
        )
    if ballots.are_pairs:
        require_connected(ballots)
    elif np.ptp(ballots.y) == 0:
        raise InputError("Every rating is the same, so there is nothing to rank. Check --label.")
