"""Point to `rank` when another command is given a comparison of systems."""

import re
import shlex

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.annotations.classes import BINARY, NUMBER, labels_in
from pairflow.inputs.annotations.columns import ROWS_LOOKED_AT
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.settings.reading import Reading

SYSTEM = "(model|system)"
SIDE = "([ab12]|left|right)"
MOSTLY = 0.9


def advice_on_pairs(rows: pd.DataFrame, label: str | None = None) -> str:
    """Empty, unless two columns hold the systems of side-by-side votes."""
    top = rows.head(ROWS_LOOKED_AT)
    pair = [
        name for name in top if re.fullmatch(SYSTEM + SIDE + "|" + SIDE + SYSTEM, column_key(name))
    ]
    if label and not pair:  # the labels may name the columns, which then share their values
        named = labels_in(top[label])
        pair = [name for name in top if name != label and value_key(name) in named]
        if len(pair) == 2 and labels_in(top[pair[0]]).isdisjoint(labels_in(top[pair[1]])):
            return ""
    if len(pair) != 2:
        return ""
    first, second = (per_value(top[name], value_key).astype("str") for name in pair)
    # Two models' predictions have such names too, but those often agree, or are numbers.
    if (first != second).mean() < MOSTLY or (
        first.str.fullmatch(NUMBER) | first.isin(BINARY)
    ).all():
        return ""
    command = f"pairflow rank --pair {shlex.quote(','.join(pair))}"
    return f"These are side-by-side votes. To see who prefers which system, use `{command}`."


def point_to_rank(rows: pd.DataFrame, label: str | None, reading: Reading, notes: Notes) -> None:
    """An audit of side-by-side votes would compare left with right, and miss every preference."""
    if advice := advice_on_pairs(rows, label):
        if not reading.positive:
            raise InputError(
                f"{advice} An audit only shows how often a label is given. If you want that, name "
                "the label with --positive."
            )
        notes.warnings.append(advice)
    elif column := next((name for name in rows if re.fullmatch(SYSTEM, column_key(name))), None):
        command = f"pairflow rank --system {shlex.quote(column)}"
        notes.remarks.append(f"To compare the systems in {column!r}, use `{command}`.")
