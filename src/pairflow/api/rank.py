"""`pairflow.rank`."""

from __future__ import annotations  # so that help() shows the types by their short names

from os import PathLike
from typing import Literal

import pandas as pd

from pairflow.api.kinds import Amount, Names, Values, Where
from pairflow.api.public import public
from pairflow.api.tables import Population, Table, Tables, with_tables_read
from pairflow.commands import rank as command
from pairflow.settings.options import Missing, Unmatched
from pairflow.settings.reading import Duplicates


@public
def rank(
    annotations: Tables,
    population: Population | None = None,
    *,
    system: str | None = None,
    pair: Names = (),
    tie: Values = (),
    by: Names | None = None,
    out: PathLike[str] | str | None = None,
    annotators: Table | None = None,
    items: Table | None = None,
    recode: Table | None = None,
    # How to read the annotations
    label: str | None = None,
    positive: Values = (),
    negative: Values = (),
    order: Values = (),
    item: str | None = None,
    annotator: str | None = None,
    annotator_from: Literal["file"] | None = None,
    annotator_columns: Names = (),
    item_columns: Names = (),
    missing_values: Values = (),
    duplicates: Duplicates = "keep",
    keep_rejected: bool = False,
    item_weight: str | None = None,
    labels_per_item: int | None = None,
    # How to weight them to the population
    on: Names = (),
    where: Where | None = None,
    amount: Amount | None = None,
    missing: Missing = "zero",
    unmatched: Unmatched = "error",
    base_weight: str | None = None,
) -> dict[str, pd.DataFrame]:
    """Rank systems for the annotators, the population and each group, with 95% intervals.

    Give `system` if the labels are ratings, or `pair` if they are side-by-side votes.

    Returns the tables "ranking" and "differences" by name. The table "findings" has the results in
    sentences, and its `attrs["pairflow"]` holds the `remarks` and `warnings`. With `out`, the
    tables and the page rank.html are also written to that folder.
    """
    return command.rank(**with_tables_read(locals()))
