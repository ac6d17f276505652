"""Answers that a platform wraps in JSON, within one cell."""

import json
from typing import Any

WRAPPERS = {"choices", "rating", "number", "label", "labels"}


def decoded(text: str) -> Any:
    """The list or dict that `text` spells, with numbers as text. Any other text stays as it is."""
    if not text.startswith(("[", "{")):
        return text
    try:
        value = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return text
    if isinstance(value, list):  # a cell's text has each member of a list as a text of its own
        return [decoded(member) if isinstance(member, str) else member for member in value]
    return value


def encoded(value: Any) -> str:
    if value is None or value in ([], {}):
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def members(text: str) -> list[Any]:
    """A cell's text may give a list of one as its only member."""
    value = decoded(text)
    return value if isinstance(value, list) else [value] * bool(text)


def unwrapped(text: str) -> str:
    """`4`, of `[{"rating": 4}]`. What is more than one answer stays JSON."""
    value = decoded(text.strip())
    while isinstance(value, list | dict) and len(value) == 1:
        if isinstance(value, dict) and not WRAPPERS & value.keys():
            break
        (value,) = value.values() if isinstance(value, dict) else value
    return encoded(value)
