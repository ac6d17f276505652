"""A nested JSON record as one row of a table."""

from collections.abc import Callable
from typing import Any

from pairflow.inputs.tables.cells import as_text
from pairflow.inputs.tables.limits import MAX_NESTING, require_within

Record = dict[str, Any]
Keys = tuple[str, ...]  # those that lead to a value in its record


def flattened(
    record: Record, as_cell: Callable[[Any, Keys], str] | None = None, above: Keys = ()
) -> dict[str, str]:
    """Keys are joined by dots. `as_cell` makes each cell that is no plain text at the top."""
    require_within(len(above) + 1, MAX_NESTING, "levels of nesting")
    flat: dict[str, str] = {}
    for key, value in record.items():
        keys = (*above, key)
        if type(value) is str and value and not above:
            flat[key] = encodable(value)
        elif isinstance(value, dict) and value:
            flat |= flattened(value, as_cell, keys)
        else:
            flat[".".join(keys)] = as_cell(value, keys) if as_cell else encodable(as_text(value))
    return flat


def encodable(text: str) -> str:
    """Replace lone surrogates, as in a tweet cut within an emoji: UTF-8 has none."""
    return text if text.isascii() else text.encode(errors="replace").decode()
