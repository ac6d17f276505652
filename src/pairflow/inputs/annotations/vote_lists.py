"""Read cells that hold a list of votes, and make a row for each vote."""

import json
import re
from contextlib import suppress

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.inputs.annotations.columns import USUAL_NAMES
from pairflow.inputs.annotations.wide import ROWS_LOOKED_AT
from pairflow.inputs.platforms.wrapped import encoded, members
from pairflow.inputs.tables.cells import as_text, column_key, per_value
from pairflow.inputs.tables.limits import MAX_ROWS, require_within


def as_lists(cells: list[str]) -> list[list[str]]:
    """Parse lists in JSON, Python or NumPy syntax, or separated by commas, semicolons or bars."""
    cells = [cell.strip() for cell in cells]
    if any(cell.startswith("[") for cell in cells):
        return list(map(_in_brackets, cells))
    return [[part.strip() for part in re.split("[,;|]", cell)] if cell else [] for cell in cells]


def _in_brackets(cell: str) -> list[str]:
    if not cell.startswith("["):  # `as_text` writes a list of one without brackets
        return [cell] if cell else []
    with suppress(ValueError, RecursionError):
        return list(map(as_text, json.loads(cell)))
    parts = re.findall(r"""'([^']*)'|"([^"]*)"|([^\s,\[\]]+)""", cell)
    return [single or double or ("" if bare == "None" else bare) for single, double, bare in parts]


def lists_in(column: pd.Series) -> list[list[str]] | None:
    cells = [as_text(cell) for cell in column]
    if all(re.fullmatch(r"-?\d+(,\d+)?|", cell) for cell in cells):
        return None  # numbers with a decimal comma
    lists = as_lists(cells)
    several = [cell for cell, parts in zip(cells, lists, strict=True) if len(parts) > 1]
    in_brackets = several and all(cell.startswith("[") and cell.endswith("]") for cell in several)
    return lists if in_brackets or 2 * len(several) >= len(cells) else None


def objects_in(cell: str) -> list[dict[str, object]]:
    return [member for member in members(cell) if isinstance(member, dict)]


def with_a_list_per_key(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """`name` holds lists of objects. Each of their keys gets a column of lists, `name.key`."""
    cells = per_value(rows[name])
    objects = [objects_in(cell) for cell in cells.cat.categories]
    keys = dict.fromkeys(key for row in objects for member in row for key in member)
    lists = {
        f"{name}.{key}": [json.dumps([encoded(one.get(key)) for one in row]) for row in objects]
        for key in keys
    }
    made = pd.DataFrame(lists, dtype="str").take(cells.cat.codes).set_axis(rows.index)
    return rows.drop(columns=name).assign(**made)


def exploded(rows: pd.DataFrame, label: str, ids: list[str]) -> pd.DataFrame:
    """Make a row per vote. Other lists with an entry per vote, such as ages, are split up too."""

    def lists(name: str) -> pd.Series:
        cells = per_value(rows[name])
        distinct = pd.Series(as_lists(list(cells.cat.categories)), dtype=object)
        return distinct.take(cells.cat.codes).set_axis(rows.index)

    top = rows.head(ROWS_LOOKED_AT)
    sizes = lists(label).map(len)
    require_within(sizes.sum(), MAX_ROWS, "votes")
    found = {name: lists(name) for name in rows if lists_in(top[name]) is not None}
    alike = {name: cells for name, cells in found.items() if cells.map(len).equals(sizes)}
    if not alike.keys() >= set(ids):
        raise InputError(
            f"In some rows, the lists in {ids[0]!r} and {label!r} differ in length. Give each vote "
            "one annotator id."
        )
    alike = {
        name: cells
        for name, cells in alike.items()
        if name in [label, *ids] or column_key(name) not in USUAL_NAMES["text"]
    }
    long = rows.assign(**alike).explode(list(alike))
    return long.assign(**{name: long[name].fillna("").astype("str") for name in alike})
