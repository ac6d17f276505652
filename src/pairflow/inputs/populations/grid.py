"""Read a population's file as rows of text, without deciding yet which row is the header."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import IO

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.populations.body import AMOUNT, TOP_ROWS
from pairflow.inputs.populations.measures import NAMES_OF_AMOUNTS
from pairflow.inputs.tables.cells import as_text, column_key, per_value
from pairflow.inputs.tables.delimited import ROWS_AT_ONCE, dialect_of, rows_of, sheets_of
from pairflow.inputs.tables.headers import Row
from pairflow.inputs.tables.limits import MAX_CELL_CHARACTERS, lines_of, require_within
from pairflow.inputs.tables.opening import opened
from pairflow.inputs.tables.read import Table, read_table, reading

MAX_CELLS, MAX_COLUMNS = 200_000_000, 5_000


def read_grids(source: Table, notes: Notes) -> dict[str, pd.DataFrame]:
    """A grid for each sheet. Columns are numbered, and cells keep their indentation."""
    if isinstance(source, Path | str):
        with reading(source), opened(Path(source), notes) as (kind, content, _):
            if kind == "delimited":
                return {"": _grid(_delimited_rows(content))}
            if kind == "workbook":
                return {sheet.name: _grid(rows_of(sheet)) for sheet in sheets_of(content)}
            if kind == "json" and (rows := _json_rows(content)):
                return {"": _grid(rows)}
    table = read_table(source, (), Notes())
    columns = [
        pd.api.types.union_categoricals([_texts([name]), per_value(cells, str.rstrip).array])
        for name, cells in table.items()
    ]
    return {"": pd.DataFrame(dict(enumerate(columns)))}


def _texts(cells: Iterable[str]) -> pd.Categorical:
    return pd.Categorical(pd.Series(cells, dtype="str").fillna("").str.rstrip())


def _grid(rows: Iterable[Row]) -> pd.DataFrame:
    rows, chunks, height, width = iter(rows), [pd.DataFrame()], 0, 0
    while chunk := list(islice(rows, ROWS_AT_ONCE)):
        height, width = height + len(chunk), max(width, *map(len, chunk))
        require_within(width, MAX_COLUMNS, "columns")
        require_within(height * width, MAX_CELLS, "cells")
        columns = zip_longest(*chunk, fillvalue="")
        chunks.append(pd.DataFrame(dict(enumerate(columns)), dtype="str"))
    return pd.DataFrame({place: _texts(cells) for place, cells in pd.concat(chunks).items()})


def _delimited_rows(file: IO[str]) -> Iterator[Row]:
    def likeness(rows: Iterator[Row]) -> tuple[int, int]:
        cells = [cell.strip() for row in islice(rows, TOP_ROWS) if len(row) > 1 for cell in row]
        names = any(NAMES_OF_AMOUNTS.fullmatch(column_key(cell)) for cell in cells)
        return names, sum(bool(AMOUNT.fullmatch(cell)) for cell in cells)

    try:
        dialect = dialect_of(file, "\t;|,", likeness)  # the comma last: it may be a decimal mark
        # Not strict, because footnotes have stray quotes. A stray quote within the table is still
        # caught, since it makes an amount unreadable.
        yield from csv.reader(lines_of(file), **dialect)
    except csv.Error as error:
        raise InputError(f"{error}. Check its quotes, or export it again.") from None


def _json_rows(file: IO[str]) -> list[Row]:
    """Read a JSON list of rows, as the US Census API gives. Empty for any other JSON."""
    top = file.read(MAX_CELL_CHARACTERS)
    if re.search(r'"(class": ?"dataset|dataSets)"', top):
        raise InputError("it is JSON-stat or SDMX-JSON. Download the table as CSV.")
    if not re.match(r"\s*\[\s*\[", top):
        return []
    try:
        return [list(map(as_text, row)) for row in json.loads(top)]
    except (ValueError, TypeError, RecursionError):
        raise InputError(
            f"it is not a valid JSON list of rows, or is longer than {MAX_CELL_CHARACTERS:,} "
            "characters. Save it as CSV."
        ) from None
