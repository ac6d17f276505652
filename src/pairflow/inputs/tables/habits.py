"""Hooks by which a caller tells the file readers how an export departs from a plain table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pairflow.base.notes import Notes
from pairflow.inputs.tables.flat_records import Record
from pairflow.inputs.tables.headers import Header, Row


@dataclass(frozen=True)
class Habits:
    # Given a file's first rows, finds a header of several rows, and returns the rows below it too.
    tall_header: Callable[[list[Row]], tuple[Header, list[Row]] | None] = lambda _: None
    # Given the header, says how many of the last columns a row may leave out.
    unwritten_columns: Callable[[Row], int] = lambda _: 0
    # Given JSON records, returns the table's rows. One record may hold several.
    rows_of: Callable[[Iterable[Record], Notes], Iterable[Record]] = lambda records, _: records


PLAIN = Habits()
