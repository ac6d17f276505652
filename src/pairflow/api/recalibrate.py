"""`pairflow.recalibrate`."""

from __future__ import annotations  # so that help() shows the types by their short names

from typing import Literal

import pandas as pd

from pairflow.api.kinds import Amount, Names, Values, Where
from pairflow.api.public import public
from pairflow.api.tables import Population, Predictions, Table, Tables, with_tables_read
from pairflow.commands import recalibrate as command
from pairflow.settings.options import (
    Missing,
    Unmatched,
)
from pairflow.settings.reading import Duplicates


@public
def recalibrate(
    annotations: Tables,
    population: Population,
    predictions: Predictions,
    *,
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
    """Shift a model's probabilities, so that their mean is the population's rate.

    The shift is one number per class, which is added to the logits. It is fitted on the predicted
    items that have annotations, and the model should not have been trained on those.

    Returns every row and column of `predictions`, with the new probabilities in place of the old.
    The old ones are kept in columns such as `raw_score`. The result's `attrs["pairflow"]` holds the
    `remarks` and `warnings`, and for each class the `shift`, the `rate` and the `mean_before`.

    A model's predictions may also be a Series whose index holds the item ids. If the ids are
    numbers, the index must have a name, so that row numbers cannot pass for ids.
    """
    return command.recalibrate(**with_tables_read(locals()))
