"""What --where holds, and how a message spells it."""

import re
import shlex
from collections.abc import Collection

from pairflow.inputs.tables.cells import value_key

Where = dict[str, list[str]]  # a column's name ends in `!` if the values are those to leave out
ALL = "*"


def flag(column: str, value: str, is_excluded: bool = False) -> str:
    """The flag as a shell takes it."""
    return "--where " + shlex.quote(f"{column}{'!' * is_excluded}={value}")


def separated(values: list[str], levels: Collection[str] = ()) -> list[str]:
    """Commas separate values, unless a level has them."""
    keys = set(map(value_key, levels))
    split = (
        [text] if value_key(text) in keys else re.split(r",(?!\d{3}\b)", text) for text in values
    )
    return [part.strip() for parts in split for part in parts]
