"""`pairflow.prevalence`."""

from __future__ import annotations  # so that help() shows the types by their short names

from os import PathLike
from typing import Literal

import pandas as pd

from pairflow.api.kinds import Amount, Names, Scales, Values, Where
from pairflow.api.public import public
from pairflow.api.tables import Models, Population, Table, Tables, with_tables_read
from pairflow.commands import prevalence as command
from pairflow.settings.options import Missing, Unmatched
from pairflow.settings.reading import Duplicates


@public
def prevalence(
    annotations: Tables,
    population: Population | None = None,
    predictions: Models | None = None,
    *,
    score: Names | None = None,
    scale: Scales | None = None,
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
    """Estimate each class's share of a corpus, from a judge and a labelled sample of it.

    `predictions` is the corpus, and is required: a table, a Series whose index holds the item ids,
    or a list or dict of those for several judges. If the sample was not drawn at random, give each
    item's 1 / chance of being drawn as `item_weight`.

    Returns the tables "prevalence", with 95% intervals, and "by_judge", with each judge's own
    figures. The table "findings" has the results in sentences, and its `attrs["pairflow"]` holds
    the `remarks` and `warnings`. With `out`, the tables and the page prevalence.html are also
    written to that folder.
    """
    return command.prevalence(**with_tables_read(locals()))
