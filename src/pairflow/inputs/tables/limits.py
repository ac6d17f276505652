"""Size limits on input files, so that a huge or malformed one is refused with a message."""

from collections.abc import Iterator
from typing import TextIO

from pairflow.base.errors import InputError

MAX_ROWS = 50_000_000
MAX_COLUMNS = 100_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 20_000_000  # of delimited text
MAX_NESTING = 20
MAX_BYTES_AT_ONCE = 2**30  # of a JSON document or a workbook

# Any file may unpack to so many bytes, and past that to so many times its own size.
FREELY_UNPACKED_BYTES = 2**29
MAX_GROWTH = 50
MAX_PARQUET_GROWTH = 500  # it stores a text once, however many annotators rated it


def require_within(amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise InputError(f"it is past the limit of {limit:,} {what}. Split or shorten it.")


def require_modest_growth(unpacked: int, packed: int, growth: int = MAX_GROWTH) -> None:
    """Refuse a small file that would fill the memory. Sizes are in bytes."""
    if unpacked > max(FREELY_UNPACKED_BYTES, growth * packed):
        raise InputError(
            f"it unpacks to more than {FREELY_UNPACKED_BYTES // 2**20} MiB and {growth} times its "
            "size, which is past the limit. If it is meant to be so large, give it as plain CSV "
            "or JSON Lines."
        )


def lines_of(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE_CHARACTERS + 1):
        require_within(len(line), MAX_LINE_CHARACTERS, "characters in a line")
        yield line
