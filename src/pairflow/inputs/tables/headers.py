"""Find the header among the first rows of a table."""

import re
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
    questions: dict[str, str]  # Qualtrics', by column. They go into the table's `attrs`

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
    if not any(cell.strip() for row in top for cell in row):
        raise InputError("it is empty. It needs a header and some rows.")
    if qualtrics := _of_qualtrics([row for row in top if any(map(str.strip, row))]):
        return qualtrics
    above = max(range(len(top)), key=lambda number: header_likeness(top[number], known))
    above = _header_over(above, top, {*known, *CHARACTERISTICS})
    if above:
        notes.remarks.append(f"Left out {above} rows above the header, {some(top[above])}.")
    return Header(top[above], {}), top[above + 1 :]


def _header_over(best: int, top: list[Row], known: Collection[str]) -> int:
    """`best`, unless it is a row of data that happens to hold a word such as `annotator`."""
    start = best
    while start and len(top[start - 1]) == len(top[best]) and any(top[start - 1][1:]):
        start -= 1
    names, filled = header_likeness(top[start], known)
    best_names, best_filled = header_likeness(top[best], known)
    if filled < best_filled or not are_names(top[start], []):
        return best
    return best if best_names > names + 1 and are_names(top[best], top[best + 1 :]) else start


def are_names(row: Row, below: list[Row]) -> bool:
    """Names are distinct words, which their own columns do not repeat."""
    cells = [cell.strip() for cell in row if cell.strip()]
    repeats = (
        cell and cell == other
        for lower in below
        if lower != row
        for cell, other in zip(row, lower, strict=False)
    )
    is_distinct = len(set(cells)) == len(cells)
    return is_distinct and not any(map(NUMBER_OR_DATE.fullmatch, cells)) and not any(repeats)


def _of_qualtrics(top: list[Row]) -> tuple[Header, list[Row]] | None:
    """Under the names stand the questions and then, except in a workbook, the import ids."""
    for start, (names, questions) in enumerate(zip(top, top[1:], strict=False)):
        third = top[start + 2] if start + 2 < len(top) else []
        has_ids = any(cell.startswith('{"ImportId"') for cell in third)
        by_name = dict(zip(map(str.strip, names), questions, strict=False))
        fixed = [("StartDate", "Start Date"), ("ResponseId", "Response ID")]
        if has_ids or any(by_name.get(name) == question for name, question in fixed):
            return Header(names, by_name), top[start + 2 + has_ids :]
    return None
