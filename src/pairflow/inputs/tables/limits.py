"""Size limits on input files, so that a huge or malformed one is refused with a message."""

from collections.abc import Iterator
from typing import IO

from pairflow.base.errors import InputError

MAX_ROWS = 50_000_000
MAX_COLUMNS = 20_000  # pandas takes up to a millisecond for each, however few the rows
MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 20_000_000  # of delimited text
MAX_NESTING = 20
MAX_JSON_CHARACTERS = 2**30  # of one document

# A compressed file is refused only if it unpacks to more than both a size and a ratio to its own.
FREELY_UNPACKED_BYTES = 2**29
MAX_GROWTH = 50


def require_within(amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise InputError(f"it is past the limit of {limit:,} {what}. Split or shorten it.")


def lines_of(file: IO[str]) -> Iterator[str]:
    while line := file.readline(MAX_LINE_CHARACTERS + 1):
        require_within(len(line), MAX_LINE_CHARACTERS, "characters in a line")
        yield line
