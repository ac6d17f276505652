"""Choose items by the values of their columns."""

from collections.abc import Mapping, Sequence

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.prose import some
from pairflow.inputs.annotations.given_split import column_named
from pairflow.inputs.annotations.reader import Annotations
from pairflow.inputs.tables.cells import per_value, value_key


def chosen_items(
    annotations: Annotations, where: Mapping[str, Sequence[str]], setting: str
) -> pd.Series:
    """For each item, whether every column in `where` has one of the values listed for it."""
    fits = [_fits(annotations, column, values, setting) for column, values in where.items()]
    return pd.concat(fits, axis=1).all(axis=1)


def _fits(annotations: Annotations, name: str, values: Sequence[str], setting: str) -> pd.Series:
    column = column_named(annotations.rows, name, setting)
    cells = per_value(annotations.rows[column], value_key)
    if absent := [value for value in values if value_key(value) not in cells.cat.categories]:
        raise InputError(
            f"{setting}: no labelled item has {absent[0]!r} in {column!r}. "
            f"Choose from {some(per_value(annotations.rows[column]).cat.categories, 20)}."
        )
    items = annotations.tidy["item"].astype("str")
    by_item = cells.isin([value_key(value) for value in values]).groupby(items)
    if (divided := by_item.any() & ~by_item.all()).any():
        raise InputError(
            f"{setting}: {column!r} differs between the rows of item {divided.idxmax()[:60]!r}, "
            "but a subset holds whole items. Give all of an item's rows the same value. To choose "
            "annotators instead, use a dataset's `keep_annotators`."
        )
    return by_item.all()
