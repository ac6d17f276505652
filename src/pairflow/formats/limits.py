"""Size limits on input files, so that a huge or malformed one is refused with a message."""

from collections.abc import Iterator
from typing import TextIO

from pairflow.base.errors import InputError

MAX_ROWS = 50_000_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_NESTING = 20
MAX_BYTES_AT_ONCE = 2**30  # of a JSON document or a workbook, and of a line


def require_within(amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise InputError(f"it is past the limit of {limit:,} {what}. Split or shorten it.")


def lines_of(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_BYTES_AT_ONCE + 1):
        require_within(len(line), MAX_BYTES_AT_ONCE, "characters in a line")
        yield line
