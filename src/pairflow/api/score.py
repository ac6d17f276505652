"""`pairflow.score`."""

from __future__ import annotations  # so that help() shows the types by their short names

from collections.abc import Mapping
from os import PathLike
from typing import Literal

import pandas as pd

from pairflow.api.kinds import Amount, Names, Scales, Values, Where
from pairflow.api.public import public
from pairflow.api.tables import Models, Population, Table, Tables, with_tables_read
from pairflow.commands import score as command
from pairflow.settings.options import (
    Missing,
    Unmatched,
)
from pairflow.settings.reading import Duplicates


@public
def score(
    annotations: Tables,
    population: Population | None = None,
    predictions: Models | None = None,
    *,
    score: Names | None = None,
    scale: Scales | None = None,
    threshold: float | Mapping[str, float] | Names | None = None,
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
    text: Names | None = None,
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
    """Score models against the annotators, the population and each group, with 95% intervals.

    `predictions` is one table, a list of tables, or a dict of tables by the model's name. `scale`
    is a pair such as `(1, 10)`, or a dict such as `{"judge": (1, 10)}`. `threshold` is a number,
    or a dict such as `{"classifier": 0.3, "judge": 6.5}`.

    Returns the tables "scores", "differences", "calibration", "recalibration", "thresholds" and
    "items" by name. The table "findings" has the results in sentences, and its `attrs["pairflow"]`
    holds the `remarks` and `warnings`. With `out`, the tables and the page score.html are also
    written to that folder.

    A model's predictions may also be a Series whose index holds the item ids. If the ids are
    numbers, the index must have a name, so that row numbers cannot pass for ids.
    """
    return command.score(**with_tables_read(locals()))
