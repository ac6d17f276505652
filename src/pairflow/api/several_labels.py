"""One table of items, from a training set for each of several labels."""

from typing import Any

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.inputs.annotations.texts import without_spaces

OF_THE_ITEM = ["item", "text", "split"]
Diagnostics = dict[str, Any]


def side_by_side(
    each: dict[str, tuple[pd.DataFrame, Diagnostics]],
) -> tuple[pd.DataFrame, Diagnostics]:
    """A row per item that has any label. Where it lacks one, that label's weight is 0."""
    about = pd.concat([rows.filter(OF_THE_ITEM) for rows, _ in each.values()])
    texts = about.assign(text=about["text"].map(without_spaces)).query("text != ''")
    if texts.drop_duplicates(["item", "text"])["item"].duplicated().any():
        raise InputError(
            "The labels are about different texts that share their item ids. Give each alone."
        )
    about = about.drop_duplicates("item").reset_index(drop=True)
    parts = [_of_label(name, rows, about["item"]) for name, (rows, _) in each.items()]
    table = pd.concat([about[["item", "text"]], *parts, about.filter(["split"])], axis=1)
    if (twice := table.columns[table.columns.duplicated()]).size:
        raise InputError(f"Two labels would give a column {twice[0]!r}. Rename one of them.")
    diagnostics = _together({name: found for name, (_, found) in each.items()})
    for name, (rows, _) in each.items():
        if lacking := len(table) - len(rows):
            diagnostics["warnings"].append(
                f"{lacking:,} of the {len(table):,} items have no label for {name!r}. "
                f"It is blank there, and {name + '_weight'!r} is 0."
            )
    return table, diagnostics


def _of_label(name: str, rows: pd.DataFrame, items: pd.Series) -> pd.DataFrame:
    own = rows.set_index("item").drop(columns=OF_THE_ITEM, errors="ignore")
    if len(own) < len(items):  # whole numbers beside a blank would otherwise become floats
        own = own.astype(dict.fromkeys(own.select_dtypes("integer"), "Int64"))
    own = own.reindex(items).reset_index(drop=True).fillna({"weight": 0.0})
    return own.add_prefix(f"{name}_")


def _together(each: dict[str, Diagnostics]) -> Diagnostics:
    """The first label's figures, and every label's notes. Those that all share come once."""
    first, *_ = each
    notes = {
        kind: list(
            dict.fromkeys(
                line
                if all(line in other[kind] for other in each.values())
                else f"For {name!r}: {line}"
                for name, found in each.items()
                for line in found[kind]
            )
        )
        for kind in ("remarks", "warnings")
    }
    notes["remarks"].append(
        f"Each label was adjusted by itself. The figures are those of {first!r}."
    )
    return each[first] | notes
