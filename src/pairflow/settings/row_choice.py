"""Which part of a population's table to use: its rows, and its columns of amounts."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema

# A level may hold `>=`, and a column's name anything.
COLUMN_OF_LEVEL = re.compile(r"([^.=]+\..+?)(?<![<>])=(.*)", re.DOTALL)


def _by_column(given: Any) -> dict[str, list[str]]:
    """From `COLUMN=VALUE`, a list of those, or a dict. Commas are left to the table's reader."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        parts = given if isinstance(given, list | tuple) else [given]
        pairs = [str(part).partition("=")[::2] for part in parts]
    chosen: dict[str, list[str]] = {}
    for column, values in pairs:
        values = values if isinstance(values, list | tuple | set | range) else [values]
        texts = [str(value).strip() for value in values if value is not None]
        if not (str(column).strip() and texts and all(texts)):
            raise ValueError(f"name a column and its value, such as year=2024, not {column!r}.")
        chosen.setdefault(str(column).strip(), []).extend(texts)
    return chosen


RowChoice = Annotated[
    dict[str, list[str]],
    BeforeValidator(_by_column),
    WithJsonSchema({"type": ["object", "array", "string"]}),
]


def _by_level(given: Any) -> str | dict[str, str] | None:
    """From one column's name; or from `VARIABLE.LEVEL=COLUMN`, in a list or as a dict."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        parts = given if isinstance(given, list | tuple) else [given]
        texts = list(dict.fromkeys(str(part) for part in parts if part is not None))
        if len(texts) < 2:
            return texts[0] if texts else None
        if not all(found := list(map(COLUMN_OF_LEVEL.fullmatch, texts))):
            raise ValueError("name one column, or one for each level, as in sex.male=COLUMN.")
        pairs = [(match[1], match[2]) for match in found if match]
    columns: dict[str, str] = {}
    for name, column in pairs:
        variable, _, level = map(str.strip, str(name).partition("."))
        if not (variable and level and isinstance(column, str | int) and str(column).strip()):
            raise ValueError(f"name a level and its column, as in sex.male=COLUMN, not {name!r}.")
        if (key := f"{variable}.{level}") in columns:
            raise ValueError(f"{key} has two columns. Keep one.")
        columns[key] = str(column).strip()
    return columns or None


Amount = Annotated[
    str | dict[str, str] | None,
    BeforeValidator(_by_level),
    WithJsonSchema({"type": ["string", "object", "array", "null"]}),
]
