"""`pairflow.audit`."""

from __future__ import annotations  # so that help() shows the types by their short names

from os import PathLike
from typing import Literal

import pandas as pd

from pairflow.api.kinds import Amount, Names, Values, Where
from pairflow.api.public import public
from pairflow.api.tables import Population, Predictions, Table, Tables, with_tables_read
from pairflow.commands import audit as command
from pairflow.settings.options import (
    Basis,
    Missing,
    Ties,
    Truth,
    Unmatched,
)
from pairflow.settings.reading import Duplicates


@public
def audit(
    annotations: Tables,
    population: Population | None = None,
    *,
    out: PathLike[str] | str | None = None,
    by: Names | None = None,
    predictions: Predictions | None = None,
    truth: Truth = "majority",
    ties: Ties = "drop",
    min_annotations: int = 1,
    recruit: int | None = None,
    margin: float | None = None,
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
    basis: Basis = "annotations",
    trim: tuple[float, float] | None = None,
) -> dict[str, pd.DataFrame]:
    """Find out who annotated, how their groups differ, and whether and how to adjust for that.

    Returns tables by name, such as "groups" and "agreement". The table "findings" has the results
    in sentences, and its `attrs["pairflow"]` holds the `remarks` and `warnings`. With `out`, the
    tables and the page audit.html are also written to that folder.

    A model's predictions may also be a Series whose index holds the item ids. If the ids are
    numbers, the index must have a name, so that row numbers cannot pass for ids.
    """
    return command.audit(**with_tables_read(locals()))
