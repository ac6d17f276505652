"""A training set, and one table of items from those of several labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.data.arrays import Codes
from pairflow.inputs.annotations.texts import without_spaces

OF_THE_ITEM = ["item", "text", "split"]
Diagnostics = dict[str, Any]


@dataclass(frozen=True)
class TrainingSet:
    """Each of `rows` is to appear `copies` times. They are not repeated yet, to save memory."""

    rows: pd.DataFrame
    copies: Codes
    diagnostics: Diagnostics


def side_by_side(each: dict[str, TrainingSet]) -> TrainingSet:
    """A row per item that has any label. Where it lacks one, that label's weight is 0."""
    about = pd.concat([one.rows.filter(OF_THE_ITEM) for one in each.values()])
    texts = about.assign(text=about["text"].map(without_spaces)).query("text != ''")
    if texts.drop_duplicates(["item", "text"])["item"].duplicated().any():
        raise InputError(
            "The labels are about different texts that share their item ids. Give each alone."
        )
    about = about.drop_duplicates("item").reset_index(drop=True)
    parts = [_of_label(name, one.rows, about["item"]) for name, one in each.items()]
    table = pd.concat([about[["item", "text"]], *parts, about.filter(["split"])], axis=1)
    if (twice := table.columns[table.columns.duplicated()]).size:
        raise InputError(f"Two labels would give a column {twice[0]!r}. Rename one of them.")
    diagnostics = _together({name: one.diagnostics for name, one in each.items()})
    for name, one in each.items():
        if lacking := len(table) - len(one.rows):
            diagnostics["warnings"].append(
                f"{lacking:,} of the {len(table):,} items have no label for {name!r}. "
                f"It is blank there, and {name + '_weight'!r} is 0."
            )
    return TrainingSet(table, np.ones(len(table), np.int64), diagnostics)


def _of_label(name: str, rows: pd.DataFrame, items: pd.Series) -> pd.DataFrame:
    own = rows.set_index("item").drop(columns=OF_THE_ITEM, errors="ignore")
    if len(own) < len(items):  # whole numbers beside a blank would otherwise become floats
        own = own.astype(dict.fromkeys(own.select_dtypes("integer"), "Int64"))
    own = own.reindex(items).reset_index(drop=True).fillna({"weight": 0.0})
    return own.add_prefix(f"{name}_")


def _together(each: dict[str, Diagnostics]) -> Diagnostics:
    """The first label's figures, and every label's notes. A note that they share comes once."""
    first, *_ = each
    notes = {}
    for kind in ("remarks", "warnings"):
        shared = set.intersection(*(set(found[kind]) for found in each.values()))
        lines = [
            line if line in shared else f"For {name!r}: {line}"
            for name, found in each.items()
            for line in found[kind]
        ]
        notes[kind] = list(dict.fromkeys(lines))
    notes["remarks"].append(
        f"Each label was adjusted by itself. The figures are those of {first!r}."
    )
    return each[first] | notes
