"""Answers that a platform wraps in JSON, within one cell."""

import json
from typing import Any

WRAPPERS = {"choices", "rating", "number", "label", "labels"}
# What is more than a class, by a key that gives it away.
STRUCTURES = {
    "spans of text": {"start", "startOffset", "start_offset", "entities"},
    "regions of images": {"x", "left", "points", "boundingBoxes", "bbox", "rle", "vertices"},
    "rankings": {"rank", "ranker"},
    "paths in a taxonomy": {"taxonomy"},
}
SEVERAL = "several answers in one"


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


def structure_of(text: str) -> str | None:
    """In words, what an unwrapped answer holds if that is not one class."""
    if isinstance(decoded(text), str):
        return None
    parts = members(text)
    keys = {key for part in parts if isinstance(part, dict) for key in part}
    if any(isinstance(part, list) and len(part) == 3 for part in [*parts, parts]):
        first = parts[0] if isinstance(parts[0], list) else parts
        if [str(member).isdigit() for member in first] == [True, True, False]:
            return "spans of text"  # as start, end and label
    fallback = "nested answers" if keys else SEVERAL
    return next((name for name, signs in STRUCTURES.items() if keys & signs), fallback)
