"""How much each item counts in rates and scores, and which of its labels are used."""

import numpy as np

from pairflow.base.errors import InputError
from pairflow.data.arrays import Vector
from pairflow.inputs.annotations.columns import require_column
from pairflow.inputs.annotations.reader import Annotations
from pairflow.inputs.tables.amounts import amounts_in
from pairflow.settings.reading import Reading

BY_LABELS = "labels"


def item_weights_of(annotations: Annotations, reading: Reading) -> Vector:
    """Each annotation's item weight. It is 0 for annotations beyond --labels-per-item."""
    tidy, weights = annotations.tidy, np.ones(len(annotations.tidy))
    if reading.item_weight and reading.item_weight != BY_LABELS:
        weights = _from_column(annotations, reading.item_weight)
    if reading.labels_per_item:
        voters = tidy.groupby(["item", "annotator"], sort=False).ngroup()  # a repeat counts once
        places = voters.groupby(tidy["item"]).rank(method="dense")
        weights = weights * (places <= reading.labels_per_item).to_numpy()
    return weights


def _from_column(annotations: Annotations, name: str) -> Vector:
    rows, items = annotations.rows, annotations.tidy["item"]
    column = rows[require_column(rows, name, "--item-weight")]
    weights = amounts_in(column, f"the items' weights in {name!r}")
    if (differs := weights != weights.groupby(items).transform("first")).any():
        raise InputError(
            f"Item {items[differs].iloc[0][:60]!r} has two weights in {name!r}. Give each item one "
            "weight. If these are weights of annotators, use --base-weight instead."
        )
    if not weights.any():
        raise InputError(f"Every item's weight in {name!r} is 0. At least one must be above 0.")
    return np.asarray(weights)
