"""Delimited text and workbooks: rows of cells, with a header somewhere near the top."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.tables.cells import as_text, column_key
from pairflow.inputs.tables.habits import Habits
from pairflow.inputs.tables.headers import (
    ROWS_ABOVE_HEADER,
    Header,
    Row,
    find_header,
    header_likeness,
    told_apart,
    top_rows,
)
from pairflow.inputs.tables.limits import MAX_CELL_CHARACTERS, lines_of, require_within
from pairflow.inputs.tables.opening import FORMATS, USUAL_ENCODING

SEPARATORS = ",;\t|"
ROWS_AT_ONCE = 50_000
LONG_FILE = MAX_CELL_CHARACTERS  # from this many characters, Arrow is worth its start-up
BLOCK = 2**22
BLANK_ROWS = "Blank rows were left out, so the rows below them have moved up."
Pieces = Iterator[pd.DataFrame]  # chunks of one table; a column that a chunk lacks is blank


def read_delimited(
    file: IO[str], known: Collection[str], habits: Habits, notes: Notes, about: str
) -> Pieces:
    """`known` holds keys of columns that the header may name."""

    def likeness(rows: Iterator[Row]) -> tuple[int, int]:
        return max((header_likeness(row, known) for row in top_rows(rows)), default=(0, 0))

    is_long = len(file.read(LONG_FILE)) == LONG_FILE
    dialect = dialect_of(file, SEPARATORS, likeness)
    separator = dialect["delimiter"]
    if separator != "," or not about.endswith(USUAL_ENCODING):
        notes.remarks.append(f"{about}, separated by {separator!r}.")
    reader = csv.reader(lines_of(file), strict=True, **dialect)
    try:
        header, first = _header_of(reader, known, habits, notes)
        is_usual = header.width > 1 and dialect == {"delimiter": separator}  # no odd quoting
        rest = _by_arrow(file, separator, header) if is_usual and is_long else []
        yield from _pieces(chain(first, reader), header, habits, notes)
        yield from (_named(piece, header, notes) for piece in rest)
    except csv.Error as error:
        if "field limit" in str(error):
            require_within(MAX_CELL_CHARACTERS + 1, MAX_CELL_CHARACTERS, "characters in a cell")
        raise InputError(
            f"at or before line {reader.line_num}, {error}. Put quotes around any "
            "text with a separator or a line break, and double the quotes within it. If it is "
            f"JSON, delete any text around that. {FORMATS}"
        ) from None


def read_workbook(
    file: IO[bytes], known: Collection[str], habits: Habits, notes: Notes, about: str
) -> Pieces:
    """Read the sheet whose header names the most known columns."""
    sheets = sheets_of(file)
    tops = (rows_of(sheet, ROWS_ABOVE_HEADER + 1) for sheet in sheets)
    hits = [max((header_likeness(row, known)[0] for row in top), default=-1) for top in tops]
    best = [sheet for sheet, found in zip(sheets, hits, strict=True) if found == max(hits)]
    if len(best) > 1:
        raise InputError(
            f"the sheets {best[0].name!r} and {best[1].name!r} fit equally well. "
            "Save each that you need as a file of its own."
        )
    rows = rows_of(best[0])
    notes.remarks.append(f"{about}: read the sheet {best[0].name!r}.")
    try:
        header, first = _header_of(rows, known, habits, notes)
        yield from _pieces(chain(first, rows), header, habits, notes)
    except csv.Error as error:
        raise InputError(f"{error}. Give every column a name.") from None


def sheets_of(file: IO[bytes]) -> list[CalamineSheet]:
    try:
        book = CalamineWorkbook.from_filelike(file)
        return [book.get_sheet_by_name(name) for name in book.sheet_names]
    except CalamineError as error:
        raise InputError(f"it is no workbook that opens ({error}). {FORMATS}") from None


def rows_of(sheet: CalamineSheet, most: int | None = None) -> Iterator[Row]:
    return ([as_text(cell) for cell in row] for row in sheet.to_python(nrows=most))


def dialect_of(
    file: IO[str], separators: str, likeness: Callable[[Iterator[Row]], tuple[int, int]]
) -> dict[str, Any]:
    """For `csv.reader`: the separator that gives the likeliest top rows, and any odd quoting."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    file.seek(0)
    top = file.read(MAX_CELL_CHARACTERS)
    separator = max(
        separators,
        key=lambda mark: likeness(csv.reader(io.StringIO(top, newline=""), delimiter=mark)),
    )
    dialect: dict[str, Any] = {"delimiter": separator}
    if f'{separator} "' in top and f'{separator}"' not in top:
        dialect["skipinitialspace"] = True
    file.seek(0)
    if separator == "\t" and _is_plain(file):
        dialect["quoting"] = csv.QUOTE_NONE
    file.seek(0)
    return dialect


def _is_plain(file: IO[str]) -> bool:
    """Whether each line is a whole row of tab-separated cells, some with unclosed quotes."""
    widths, stray_quotes = set(), False
    for line in filter(str.strip, lines_of(file)):
        widths.add(line.count("\t"))
        stray_quotes = stray_quotes or any(
            cell.startswith('"') and not re.fullmatch(r'"(?:[^"]|"")*"', cell)
            for cell in (line.rstrip("\r\n").split("\t") if '"' in line else [])
        )
    return stray_quotes and len(widths) == 1


def _header_of(
    rows: Iterator[Row], known: Collection[str], habits: Habits, notes: Notes
) -> tuple[Header, list[Row]]:
    """The header, and the rows below it that were read to find it."""
    top = top_rows(rows)
    if not (filled := [row for row in top if not _is_blank(row)]):
        raise InputError("it is empty. It needs a header and some rows.")
    return habits.tall_header(filled) or find_header(top, known, notes)


def _by_arrow(file: IO[str], separator: str, header: Header) -> list[pd.DataFrame]:
    """Read the rest of `file` with Arrow, which is far faster. Gives up on any irregular row."""
    start, ends = file.tell(), f"{separator}\r\n"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{ends}][^{ends}]*|)'
    types = {str(place): pa.large_string() for place in range(header.width)}

    def parsed(block: bytes) -> pd.DataFrame:
        if not pc.match_substring_regex(block, rf"\A(?:{cell}[{ends}])*{cell}\z").as_py():
            raise pa.ArrowInvalid("Arrow itself would pass over broken quotes.")
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            # If Arrow chose the blocks, it might cut a text's "\r\n" and lose half of it.
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(block), column_names=list(types)
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
        )
        piece = table.to_pandas(use_threads=False).set_axis(range(header.width), axis=1)
        return _without_filler(piece, header)

    with ThreadPoolExecutor(2) as threads, suppress(pa.ArrowInvalid):
        return list(threads.map(parsed, _blocks(file)))
    file.seek(start)
    return []


def _blocks(file: IO[str]) -> Iterator[bytes]:
    """Blocks of whole lines, each of which ends outside quotes if the quotes come in pairs."""
    while text := file.read(BLOCK) + next(lines_of(file), ""):
        lines = [b"\n", text.encode()]  # Arrow would drop a byte order mark at the very start
        quotes = np.count_nonzero(np.frombuffer(lines[1], np.uint8) == ord('"'))
        room = MAX_CELL_CHARACTERS
        while quotes % 2 and room > 0 and (line := next(lines_of(file), "")):
            lines.append(line.encode())
            quotes, room = quotes + line.count('"'), room - len(line)
        yield b"".join(lines)


def _without_filler(table: pd.DataFrame, header: Header) -> pd.DataFrame:
    last = header.width - 1
    doubtful = (table[0].str.strip() == "") | (table[last] == header.names[last])
    rows = table[doubtful].itertuples(name=None) if doubtful.any() else []
    filler = [place for place, *row in rows if _is_blank(row) or _repeats(row, header.names, last)]
    return table.drop(filler).reset_index(drop=True) if filler else table


def _is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))


def _repeats(row: Row, names: Row, last: int) -> bool:
    """Whether the row repeats the header, as in files that were pasted together."""
    is_alike = last > 0 and row[last : last + 1] == [names[last]]
    return is_alike and list(map(column_key, row)) == list(map(column_key, names))


def _pieces(rows: Iterable[Row], header: Header, habits: Habits, notes: Notes) -> Pieces:
    records = _records(rows, header, habits, notes)
    while chunk := list(islice(records, ROWS_AT_ONCE)):
        yield _named(pd.DataFrame(chunk, dtype="str"), header, notes)


def _named(piece: pd.DataFrame, header: Header, notes: Notes) -> pd.DataFrame:
    given = [name.strip() for name in header.names[: header.width]]
    names = told_apart([name or f"column {n}" for n, name in enumerate(given, 1)], notes)
    unused = [n for n, name in enumerate(given) if not name and (piece[n] == "").all()]
    piece = piece.set_axis(names, axis=1).drop(columns=[names[n] for n in unused])
    if header.questions:
        piece.attrs["questions"] = dict(zip(names, header.questions, strict=False))
    return piece


def _records(rows: Iterable[Row], header: Header, habits: Habits, notes: Notes) -> Iterator[Row]:
    names, width, after_blank = header.names, header.width, False
    needed = width - habits.unwritten_columns(names[:width])
    for row in rows:
        if _is_blank(row):
            after_blank = True
            continue
        if after_blank and width == 1 and BLANK_ROWS not in notes.warnings:
            notes.warnings.append(BLANK_ROWS)  # with one column, only position identifies a row
        if _repeats(row, names, width - 1):
            continue
        if len(row) != width:
            if len(row) < needed or not _is_blank(row[width:]):
                raise csv.Error(
                    f"a row that starts {row[0][:30]!r} has {len(row)} cells, not {width}"
                )
            row = row[:width] + [""] * (width - len(row))
        yield row
