"""Which rows of a population's table to use: by column, the values to keep."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema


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
