"""The judges' answers for a whole corpus, and where the labelled items are in it."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, some
from pairflow.data.arrays import Vector
from pairflow.data.corpus import Corpus
from pairflow.data.crowd import Crowd
from pairflow.inputs.predictions.judges import read_each
from pairflow.inputs.predictions.reader import by_item
from pairflow.inputs.predictions.scales import Scale
from pairflow.inputs.tables.read import Table

LIST_ALL = "List every item of the corpus, with a blank where the judge gave no answer."


def read_corpus(
    files: Mapping[str, Table],
    columns: Sequence[str],
    scales: dict[str, Scale],
    crowd: Crowd,
    labelled: pd.Index,
    notes: Notes,
) -> Corpus:
    """Every file must list the same items, the `labelled` ones among them.

    A missing row is never taken for a blank: if rows were dropped, the corpus is unknown.
    """
    items = pd.Index([])

    def in_order(values: pd.DataFrame, said: Notes) -> Vector:
        nonlocal items
        found = _shares(values, crowd, said)
        items = found.index if items.empty else items
        if not found.index.equals(items) and (odd := items.symmetric_difference(found.index)).size:
            raise InputError(
                f"It and the first file differ in {counted(len(odd), 'item')}, such as "
                f"{some(odd, 2)}. {LIST_ALL}"
            )
        return np.asarray(found.reindex(items))

    answers = read_each(files, columns, scales, crowd, notes, in_order)
    sample = items.get_indexer(labelled)
    if (absent := labelled[sample < 0]).size:
        raise InputError(
            f"The predictions lack {len(absent):,} of the {len(labelled):,} labelled items, such "
            f"as {some(absent, 2)}. {LIST_ALL} If an item is not from the corpus, as a screening "
            "item is not, give it 0 in a column for --item-weight."
        )
    return Corpus(answers, sample)


def _shares(values: pd.DataFrame, crowd: Crowd, notes: Notes) -> pd.DataFrame:
    """A row per item and a column per class. A label counts as a probability of 1."""
    if unnamed := (values["item"] == "").sum():
        raise InputError(f"It has {counted(unnamed, 'row')} with no item id. Give each item one.")
    found = by_item(values.drop(columns="annotator", errors="ignore"))
    columns = crowd.classes.columns
    if repeats := len(values) - len(found):
        notes.warnings.append(
            f"An item counts once, so left out {counted(repeats, 'repeated row')}."
        )
    if columns[0] in found:
        shares = found[columns].to_numpy(float)
    else:
        shares = 1.0 * (found[["call"]].to_numpy() == np.arange(len(columns)))
    with np.errstate(invalid="ignore"):  # a blank becomes a row of NaN
        shares = shares / shares.sum(axis=1, keepdims=True)
    if not (answered := np.isfinite(shares[:, 0]).sum()):
        raise InputError("Every answer is blank. Fill them in, or leave out this judge.")
    notes.remarks.append(f"It answered {answered:,} of the corpus's {len(found):,} items.")
    return pd.DataFrame(shares, found.index)
