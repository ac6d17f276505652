"""A population's file as rows of text, with nothing taken for a header yet."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TextIO

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.populations.body import AMOUNT, TOP_ROWS
from pairflow.inputs.populations.measures import NAMES_OF_AMOUNTS
from pairflow.inputs.tables.cells import as_text, column_key, per_value
from pairflow.inputs.tables.delimited import ROWS_AT_ONCE, is_padded, sheets_of
from pairflow.inputs.tables.headers import Row
from pairflow.inputs.tables.limits import MAX_CELL_CHARACTERS, lines_of, require_within
from pairflow.inputs.tables.opening import Delimited, Json, Workbook, opened
from pairflow.inputs.tables.read import Table, read_table, reading

MAX_CELLS, MAX_COLUMNS = 200_000_000, 5_000


def read_grids(source: Table, notes: Notes) -> dict[str, pd.DataFrame]:
    """By sheet. Columns are numbered, and cells keep their indentation."""
    if isinstance(source, Path | str):
        with reading(source), opened(Path(source), notes) as file:
            if isinstance(file, Delimited):
                return {"": _grid(_delimited_rows(file.content))}
            if isinstance(file, Workbook):
                return {
                    sheet.name: _grid([as_text(cell) for cell in row] for row in sheet.to_python())
                    for sheet in sheets_of(file.content)
                }
            if isinstance(file, Json) and (rows := _json_rows(file.content)):
                return {"": _grid(rows)}
    table = read_table(source, (), Notes())
    columns = [
        pd.api.types.union_categoricals([_texts([name]), per_value(cells, str.rstrip).array])
        for name, cells in table.items()
    ]
    return {"": pd.DataFrame(dict(enumerate(columns)))}


def _texts(cells: Sequence[str]) -> pd.Categorical:
    return pd.Series(cells, dtype="str").str.rstrip().astype("category").array


def _within_limit(row: Row) -> Row:
    require_within(len(row), MAX_COLUMNS, "columns")
    return row


def _grid(rows: Iterable[Row]) -> pd.DataFrame:
    rows, chunks, cells = map(_within_limit, rows), [], 0
    while chunk := list(islice(rows, ROWS_AT_ONCE)):
        require_within(cells := cells + len(chunk) * max(map(len, chunk)), MAX_CELLS, "cells")
        chunks.append((len(chunk), list(map(_texts, zip_longest(*chunk, fillvalue="")))))
    width = max((len(columns) for _, columns in chunks), default=0)
    require_within(width * sum(length for length, _ in chunks), MAX_CELLS, "cells")
    return pd.DataFrame(
        {
            place: pd.api.types.union_categoricals(
                [of[place] if place < len(of) else _texts([""] * length) for length, of in chunks]
            )
            for place in range(width)
        }
    )


def _delimited_rows(file: TextIO) -> Iterator[Row]:
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    top = file.read(MAX_CELL_CHARACTERS)
    file.seek(0)

    def likeness(separator: str) -> tuple[int, int]:
        rows = list(islice(csv.reader(io.StringIO(top, newline=""), delimiter=separator), TOP_ROWS))
        cells = [cell.strip() for cell in chain(*(row for row in rows if len(row) > 1))]
        names = any(NAMES_OF_AMOUNTS.fullmatch(column_key(cell)) for cell in cells)
        return names, sum(bool(AMOUNT.fullmatch(cell)) for cell in cells)

    try:
        separator = max("\t;|,", key=likeness)
        padded = is_padded(top, separator)
        # Not strict: offices' footnotes have stray quotes. In the table they spoil an amount.
        yield from csv.reader(lines_of(file), delimiter=separator, skipinitialspace=padded)
    except csv.Error as error:
        raise InputError(f"{error}. Check its quotes, or export it again.") from None


def _json_rows(file: TextIO) -> list[Row]:
    """The US Census API's list of rows. Empty for records, which `read_table` reads."""
    top = file.read(MAX_CELL_CHARACTERS)
    if re.search(r'"(class": ?"dataset|dataSets)"', top):
        raise InputError("it is JSON-stat or SDMX-JSON. Download the table as CSV.")
    if not re.match(r"\s*\[\s*\[", top):
        return []
    try:
        return [list(map(as_text, row)) for row in json.loads(top)]
    except (ValueError, TypeError, RecursionError):
        raise InputError(
            f"it is no list of rows within {MAX_CELL_CHARACTERS:,} characters. Save it as CSV."
        ) from None
