"""`pairflow.estimate`."""

from __future__ import annotations  # so that help() shows the types by their short names

from typing import Literal

import pandas as pd

from pairflow.api.kinds import Amount, Names, Values, Where
from pairflow.api.public import public
from pairflow.api.tables import Population, Table, Tables, with_tables_read
from pairflow.commands import estimate as command
from pairflow.settings.options import (
    Missing,
    Unmatched,
)
from pairflow.settings.reading import Duplicates


@public
def estimate(
    annotations: Tables,
    population: Population | None = None,
    *,
    by: Names | None = None,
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
) -> pd.DataFrame:
    """Estimate, for each item, the share of the population that would give it each label.

    Returns a row per item: `item, text, annotations`, and a column `p_<class>` for each class. With
    two classes, `low` and `high` give the 95% interval of `p_1`. Each level of the characteristics
    in `by` gets the same columns, with names such as `p_1[age=18-29]`. Without a population, the
    estimates are for people like the annotators. The result's `attrs["pairflow"]` holds the
    `remarks` and `warnings`.
    """
    return command.estimate(**with_tables_read(locals()))
