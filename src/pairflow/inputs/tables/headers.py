"""Find the header among the first rows of a table."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.tables.cells import column_key
from pairflow.inputs.tables.limits import MAX_COLUMNS, require_within

ROWS_ABOVE_HEADER = 20
CHARACTERISTICS = {"age", "sex", "gender", "race", "ethnicity", "education"}
NUMBER_OR_DATE = re.compile(r"[\d\s.,:/+\-T]*\d")
Row = list[str]


class Header(NamedTuple):
    names: Row
    questions: Row  # each column's question, in a survey. It goes into the table's `attrs`

    @property
    def width(self) -> int:
        return max(place for place, name in enumerate(self.names) if name.strip()) + 1


def top_rows(rows: Iterator[Row]) -> list[Row]:
    top = []
    for row in islice(rows, ROWS_ABOVE_HEADER + 1):
        require_within(len(row), MAX_COLUMNS, "columns")
        top.append(row)
    return top


def header_likeness(row: Iterable[str], known: Collection[str]) -> tuple[int, int]:
    """How many known names a row has, and how many names of any kind."""
    keys = [column_key(cell) for cell in row]
    # pandas leaves the first name blank.
    return sum(key in known for key in set(keys)), sum(map(bool, keys[1:])) + any(keys)


def find_header(top: list[Row], known: Collection[str], notes: Notes) -> tuple[Header, list[Row]]:
    """The header, and the rows of `top` that are below it."""
    above = max(range(len(top)), key=lambda number: header_likeness(top[number], known))
    above = _header_over(above, top, {*known, *CHARACTERISTICS})
    if above:
        notes.remarks.append(f"Left out {above} rows above the header, {some(top[above])}.")
    return Header(top[above], []), top[above + 1 :]


def _header_over(best: int, top: list[Row], known: Collection[str]) -> int:
    """The header's row: `best`, unless that is data which happens to hold a word like `item`."""
    start = best
    while start and len(top[start - 1]) == len(top[best]) and any(top[start - 1][1:]):
        start -= 1
    names, filled = header_likeness(top[start], known)
    best_names, best_filled = header_likeness(top[best], known)
    if filled < best_filled or not are_names(top[start], []):
        return best
    return best if best_names > names + 1 and are_names(top[best], top[best + 1 :]) else start


def are_names(row: Row, below: list[Row]) -> bool:
    """Whether `row` could be a header: distinct words, none of which recurs in its own column."""
    cells = [cell.strip() for cell in row if cell.strip()]
    repeats = (
        cell and cell == other
        for lower in below
        if lower != row
        for cell, other in zip(row, lower, strict=False)
    )
    is_distinct = len(set(cells)) == len(cells)
    return is_distinct and not any(map(NUMBER_OR_DATE.fullmatch, cells)) and not any(repeats)


def told_apart(names: list[str], notes: Notes) -> list[str]:
    """Each column of a repeated name gets underscores: `Q9_`, `Q9__`.

    Names are compared without underscores, so `Q9` still matches both. It is refused as ambiguous
    only if someone asks for it.
    """
    counts = Counter(map(str.casefold, names))
    taken, distinct, renamed = set(counts), [], []
    for given in names:
        name = given
        if counts[given.casefold()] > 1:
            while name.casefold() in taken:
                name += "_"
            taken.add(name.casefold())
            renamed.append(name)
        distinct.append(name)
    remark = f"Some columns share a name, and were renamed {some(renamed, 10)}."
    if renamed and remark not in notes.remarks:
        notes.remarks.append(remark)
    return distinct


def refuse_repeated(used: Iterable[str], names: Iterable[str]) -> None:
    """Refuse a repeated name among columns that are read together: `told_apart` would hide it."""
    counts = Counter(name.rstrip("_").casefold() for name in names if name.endswith("_"))
    for name in used:
        if name.endswith("_") and counts[name.rstrip("_").casefold()] > 1:
            raise InputError(f"Two columns of labels are named {name.rstrip('_')!r}. Rename one.")
