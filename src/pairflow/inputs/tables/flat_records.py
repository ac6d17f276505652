"""A nested JSON record as one row of a table."""

from typing import Any

from pairflow.inputs.tables.cells import as_text
from pairflow.inputs.tables.limits import MAX_NESTING, require_within

Record = dict[str, Any]


def flattened(record: Record, depth: int = 1) -> dict[str, str]:
    require_within(depth, MAX_NESTING, "levels of nesting")
    flat: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, str):
            flat[key] = encodable(value)
        elif isinstance(value, dict) and value:
            flat |= {f"{key}.{inner}": cell for inner, cell in flattened(value, depth + 1).items()}
        else:
            flat[key] = encodable(as_text(value))
    return flat


def encodable(text: str) -> str:
    """Replace lone surrogates, as in a tweet cut within an emoji: UTF-8 has none."""
    return text if text.isascii() else text.encode(errors="replace").decode()
