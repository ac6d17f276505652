"""Where a caller can tell the readers of files how some exports depart from a plain table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pairflow.base.notes import Notes
from pairflow.inputs.tables.flat_records import Record
from pairflow.inputs.tables.headers import Header, Row


@dataclass(frozen=True)
class Habits:
    # Of a file's first rows: a header of several rows, and the rows below it.
    tall_header: Callable[[list[Row]], tuple[Header, list[Row]] | None] = lambda _: None
    # Of a header's names: how many of the last columns a row may have no cells for.
    unwritten_columns: Callable[[Row], int] = lambda _: 0
    # Of JSON records: the table's rows, where one record holds several.
    rows_of: Callable[[Iterable[Record], Notes], Iterable[Record]] = lambda records, _: records


PLAIN = Habits()
