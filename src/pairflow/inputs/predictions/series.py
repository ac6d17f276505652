"""One model's predictions as a pandas Series, whose index holds the item ids."""

import pandas as pd

from pairflow.base.errors import InputError


def as_table(predictions: pd.Series, item: str) -> pd.DataFrame:
    """A table with the ids in the column `item`, and then `score` or `prediction`."""
    index = predictions.index
    if index.nlevels > 1:
        raise InputError("The Series has an index of several levels. Index it by item id alone.")
    # Row numbers often equal some item ids, and would match predictions to the wrong items.
    if index.name in (None, "", "index") and index.infer_objects().dtype.kind in "iuf":
        raise InputError(
            "The Series has an unnamed index of numbers, which may be row numbers and not item "
            f"ids. Index it by the ids, as in `table.set_index({item!r})`. If these numbers are "
            f"the ids, say so with `series.rename_axis({item!r})`."
        )
    values = predictions.infer_objects()
    name = values.name
    if name not in ("score", "prediction"):  # whole numbers are labels, even beside a NaN
        name = "score" if values.dtype.kind == "f" and (values.dropna() % 1).any() else "prediction"
    return pd.DataFrame({item: index, name: values.array})
