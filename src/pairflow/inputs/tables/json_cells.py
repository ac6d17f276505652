"""Cells that read as text, and are written out as the JSON values that they came from."""

import json
import math
from typing import Any, Self

import numpy as np
import pandas as pd

from pairflow.inputs.tables.cells import as_text, per_value
from pairflow.inputs.tables.flat_records import Keys, Record, encodable, flattened
from pairflow.inputs.tables.limits import MAX_CELL_CHARACTERS, require_within

NESTED = (dict, list, tuple, np.ndarray)
ABSENT = pd.NA  # the value of a key that a record lacks


class Number(str):
    """A JSON number as it was written, since a float cannot hold a 19-digit id."""

    __slots__ = ()


class JsonCell(str):
    """A value's text. `keys` lead to it in its record, and joined by dots they name its column."""

    __slots__ = ("keys", "value")
    keys: Keys
    value: Any

    def __new__(cls, value: Any, keys: Keys) -> Self:
        cell = super().__new__(cls, encodable(as_text(value)))
        require_within(len(cell), MAX_CELL_CHARACTERS, "characters in a cell")
        cell.keys, cell.value = keys, value
        return cell


def table_of(records: list[Record]) -> pd.DataFrame:
    """A flat table that `restored` can undo."""
    table = pd.DataFrame([flattened(record, JsonCell) for record in records], dtype=object)
    return pd.DataFrame({name: _filled(column) for name, column in table.items()})


def _filled(column: pd.Series) -> pd.Series:
    if _types(column) == {str}:
        return column.astype("str")
    absent = JsonCell(ABSENT, _keys_in(column))
    return pd.Series([cell if isinstance(cell, str) else absent for cell in column], dtype=object)


def _keys_in(column: pd.Series) -> Keys:
    return next((cell.keys for cell in column if isinstance(cell, JsonCell)), (column.name,))


def _types(column: pd.Series) -> set[type]:
    return set(map(type, column.to_numpy())) if column.dtype == object else set()


def is_structured(column: pd.Series) -> bool:
    """Whether the column holds values, such as lists, that their text would not give back."""
    if isinstance(column.dtype, pd.ArrowDtype):
        return bool(column.dtype.pyarrow_dtype.num_fields)
    return any(issubclass(kind, (JsonCell, *NESTED)) for kind in _types(column))


def restored(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """`table` with JSON's own values, and `a.b` back within `a`; and the columns that changed."""
    from_json = [name for name, column in table.items() if JsonCell in _types(column)]
    if not from_json:
        return table, []
    keys = {name: _keys_of(name, table) for name in from_json}
    columns: dict[str, Any] = {}
    for name, column in table.items():
        if name not in keys:
            columns[name] = column
            continue
        top, *inner = keys[name]
        if top not in columns:
            columns[top] = _values(table[top]) if top in table else [None] * len(table)
        if inner:
            _nest(columns[top], inner, column)
    changed = [name for name, values in columns.items() if isinstance(values, list)]
    columns |= {name: pd.Series(columns[name], table.index, object) for name in changed}
    return pd.DataFrame(columns, copy=False), changed


def _keys_of(name: str, table: pd.DataFrame) -> Keys:
    """A column stays flat if it was renamed, or if another has taken its object's name."""
    keys = _keys_in(table[name])
    if len(keys) == 1 or ".".join(keys).strip() != name:
        return (name,)
    if keys[0] not in table:
        return keys
    is_taken = (per_value(table[keys[0]]) != "") & (per_value(table[name]) != "")
    return (name,) if is_taken.any() or JsonCell not in _types(table[keys[0]]) else keys


def _values(column: pd.Series) -> list[Any]:
    """A blank cell that did not come from JSON means that the record lacks this key."""
    return [None if type(cell) is str and not cell else plain(cell) for cell in column]


def _nest(objects: list[Any], keys: list[str], column: pd.Series) -> None:
    for row, (cell, value) in enumerate(zip(column, _values(column), strict=True)):
        if value is not None or (isinstance(cell, JsonCell) and cell.value is not ABSENT):
            place = objects[row] = objects[row] or {}
            for key in keys[:-1]:
                place = place.setdefault(key, {})
            place[keys[-1]] = value


def as_frame(table: pd.DataFrame) -> pd.DataFrame:
    """The table with JSON's own values, for Python. A column of one type gets that dtype."""
    table, changed = restored(table)
    alike = [name for name in changed if len(_types(table[name])) == 1]
    return table.assign(**{name: table[name].infer_objects() for name in alike})


def plain(value: Any) -> Any:
    """Convert to Python's own types, with None for whatever is missing."""
    if type(value) is str:
        return encodable(value)
    if isinstance(value, dict):
        return {encodable(str(key)): plain(inner) for key, inner in value.items()}
    if isinstance(value, JsonCell):
        return plain(value.value)
    if isinstance(value, Number):
        return int(value) if value.removeprefix("-").isdigit() else plain(float(value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, NESTED):
        return [plain(member) for member in value]
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    elif isinstance(value, np.generic):
        value = value.item()
    return None if pd.isna(value) or value in (math.inf, -math.inf) else value


def _as_string(other: Any) -> str:
    if isinstance(other, bytes):
        return other.decode()
    return str(other.isoformat() if hasattr(other, "isoformat") else other)


json_text = json.JSONEncoder(ensure_ascii=False, default=_as_string).encode  # of a `plain` value
