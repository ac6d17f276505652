"""Answers that a platform wraps in JSON, within one cell."""

import json
from typing import Any

WRAPPERS = {"choices", "rating", "number", "label", "labels"}


def decoded(text: str) -> Any:
    """Parse a JSON list or dict, keeping its numbers as text. Other text is returned as it is."""
    if not text.startswith(("[", "{")):
        return text
    try:
        value = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return text
    if isinstance(value, list):  # `as_text` encodes each member of a list separately
        return [decoded(member) if isinstance(member, str) else member for member in value]
    return value


def encoded(value: Any) -> str:
    if value is None or value in ([], {}):
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def members(text: str) -> list[Any]:
    """The list in a cell. A bare value counts as a list of one, since `as_text` writes it so."""
    value = decoded(text)
    return value if isinstance(value, list) else [value] * bool(text)


def unwrapped(text: str) -> str:
    """Unwrap a single answer: `[{"rating": 4}]` gives `4`. Several answers stay JSON."""
    value = decoded(text.strip())
    while isinstance(value, list | dict) and len(value) == 1:
        if isinstance(value, dict) and not WRAPPERS & value.keys():
            break
        (value,) = value.values() if isinstance(value, dict) else value
    return encoded(value)
