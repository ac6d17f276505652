"""Delimited text and workbooks: rows of cells, with a header somewhere near the top."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any, TextIO

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.tables.cells import as_text, column_key
from pairflow.inputs.tables.headers import (
    ROWS_ABOVE_HEADER,
    Header,
    Row,
    find_header,
    header_likeness,
    top_rows,
)
from pairflow.inputs.tables.limits import MAX_CELL_CHARACTERS, lines_of, require_within
from pairflow.inputs.tables.regular_rows import RegularRows

SEPARATORS = ",;\t|"
ROWS_AT_ONCE = 50_000
LONG_FILE = MAX_CELL_CHARACTERS  # from this many characters, Arrow is worth its start-up
BLANK_ROWS = "Blank rows were left out, so the rows below them have moved up."
Pieces = Iterator[pd.DataFrame]  # chunks of one table; a column that a chunk lacks is blank


def read_delimited(file: TextIO, known: Collection[str], notes: Notes, about: str) -> Pieces:
    """`known` holds keys of columns that the header may name."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    top = file.read(MAX_CELL_CHARACTERS)
    file.seek(0)

    def likeness(separator: str) -> tuple[int, int]:
        rows = csv.reader(io.StringIO(top, newline=""), delimiter=separator)
        return max((header_likeness(row, known) for row in top_rows(rows)), default=(0, 0))

    separator = max(SEPARATORS, key=likeness)
    padded = is_padded(top, separator)
    quoting: Any = csv.QUOTE_NONE if separator == "\t" and _is_plain(file) else csv.QUOTE_MINIMAL
    file.seek(0)
    notes.remarks.append(f"{about}, separated by {separator!r}.")
    dialect = {"delimiter": separator, "quoting": quoting, "skipinitialspace": padded}
    reader, lines_before = csv.reader(lines_of(file), strict=True, **dialect), 0
    try:
        header, first = find_header(top_rows(reader), known, notes)
        width = header.width
        if width > 1 and quoting == csv.QUOTE_MINIMAL and not padded and len(top) >= LONG_FILE:
            yield from _pieces(first, header, notes)
            for piece in (regular := RegularRows(file, separator, width)):
                if _has_filler(piece, header):
                    break
                yield _named(piece, header)
            first, lines_before = [], reader.line_num + regular.lines_passed
            rest = chain(lines_of(io.StringIO(regular.unread, newline="")), lines_of(file))
            reader = csv.reader(rest, strict=True, **dialect)
        yield from _pieces(chain(first, reader), header, notes)
    except csv.Error as error:
        if "field limit" in str(error):
            require_within(MAX_CELL_CHARACTERS + 1, MAX_CELL_CHARACTERS, "characters in a cell")
        raise InputError(
            f"at or before line {lines_before + reader.line_num}, {error}. Put quotes around any "
            "text with a separator or a line break, and double the quotes within it."
        ) from None


def read_workbook(file: IO[bytes], known: Collection[str], notes: Notes, about: str) -> Pieces:
    """From the sheet that names the most known columns."""
    sheets = sheets_of(file)
    hits = [
        max((header_likeness(map(as_text, row), known)[0] for row in top), default=-1)
        for top in (sheet.to_python(nrows=ROWS_ABOVE_HEADER + 1) for sheet in sheets)
    ]
    best = [sheet for sheet, count in zip(sheets, hits, strict=True) if count == max(hits)]
    if len(best) > 1:
        raise InputError(
            f"the sheets {best[0].name!r} and {best[1].name!r} fit equally well. "
            "Save each that you need as a file of its own."
        )
    rows = ([as_text(cell) for cell in row] for row in best[0].to_python())
    notes.remarks.append(f"{about}: read the sheet {best[0].name!r}.")
    try:
        header, first = find_header(top_rows(rows), known, notes)
        yield from _pieces(chain(first, rows), header, notes)
    except csv.Error as error:
        raise InputError(f"{error}. Give every column a name.") from None


def sheets_of(file: IO[bytes]) -> list[CalamineSheet]:
    try:
        book = CalamineWorkbook.from_filelike(file)
        return [book.get_sheet_by_name(name) for name in book.sheet_names]
    except CalamineError as error:
        raise InputError(f"it is no workbook that opens ({error}). Save it as CSV.") from None


def is_padded(top: str, separator: str) -> bool:
    """Whether a space stands between each separator and the quote after it."""
    return f'{separator} "' in top and f'{separator}"' not in top


def _is_plain(file: TextIO) -> bool:
    """Whether each line is a whole row of tab-separated cells, some with unclosed quotes."""
    widths, stray_quotes = set(), False
    for line in filter(str.strip, lines_of(file)):
        widths.add(line.count("\t"))
        stray_quotes = stray_quotes or any(
            cell.startswith('"') and not re.fullmatch(r'"(?:[^"]|"")*"', cell)
            for cell in (line.rstrip("\r\n").split("\t") if '"' in line else [])
        )
    return stray_quotes and len(widths) == 1


def _pieces(rows: Iterable[Row], header: Header, notes: Notes) -> Pieces:
    records = _records(rows, header, notes)
    while chunk := list(islice(records, ROWS_AT_ONCE)):
        yield _named(pd.DataFrame(chunk, dtype="str"), header)


def _named(piece: pd.DataFrame, header: Header) -> pd.DataFrame:
    given = header.names
    names = [given[n] if given[n].strip() else f"column {n + 1}" for n in piece]
    in_use = [bool(given[n].strip()) or (piece[n] != "").any() for n in piece]
    piece = piece.set_axis(names, axis=1).loc[:, in_use]
    if header.questions:
        piece.attrs["questions"] = header.questions
    return piece


def _has_filler(piece: pd.DataFrame, header: Header) -> bool:
    """Whether `_records` would leave out a row: a blank one, or a repeated header."""
    last = piece.columns[-1]
    doubtful = piece[(piece[0].str.strip() == "") | (piece[last] == header.names[last])]
    return len(list(_records(doubtful.to_numpy().tolist(), header, Notes()))) < len(doubtful)


def _records(rows: Iterable[Row], header: Header, notes: Notes) -> Iterator[Row]:
    names, width = header.names, header.width
    keys, after_blank = list(map(column_key, names)), False
    # MTurk names two last columns for the reviewer, and writes no cells for them.
    needed = width - 2 if keys[width - 2 : width] == ["approve", "reject"] else width
    for row in rows:
        if not any(map(str.strip, row)):
            after_blank = True
            continue
        if after_blank and width == 1 and BLANK_ROWS not in notes.warnings:
            notes.warnings.append(BLANK_ROWS)  # with one column, only position identifies a row
        if (
            width > 1
            and row[width - 1 : width] == names[width - 1 : width]
            and list(map(column_key, row)) == keys
        ):
            continue  # a repeated header, from files that were pasted together
        if len(row) != width:
            if row in (["```"], ["~~~"]):
                raise InputError("it is within a code fence. Delete all lines around the table.")
            if len(row) < needed or any(map(str.strip, row[width:])):
                raise csv.Error(
                    f"a row that starts {row[0][:30]!r} has {len(row)} cells, not {width}"
                )
            row = row[:width] + [""] * (width - len(row))
        yield row
