"""Find a table's header and body among titles, blank rows and footnotes."""

import re
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted
from pairflow.inputs.populations.counts import fits, matches
from pairflow.inputs.populations.measures import NAMES_OF_AMOUNTS, PLAIN_AMOUNTS
from pairflow.inputs.populations.roles import plain_name
from pairflow.inputs.populations.spellings import SEXES, band, year_of
from pairflow.inputs.tables.cells import column_key, value_key
from pairflow.inputs.tables.headers import Row, are_names
from pairflow.settings.row_choice import Amount

TOP_ROWS = 100
# Eurostat writes its flags after the number.
AMOUNT = re.compile(
    r"[-−±]? ?[.,]?\d[\d\s"
    "\xa0\u202f"
    r".,'’]*(e[+-]?\d+)? ?%?( [a-z]{1,3})?",
    re.IGNORECASE,
)
NO_AMOUNT = re.compile(r":( [a-z]+)?|[-–—./xX*]+|\(X\)|\[[a-z]\]", re.IGNORECASE)
NOTE = re.compile(r"(sources?|(foot)?notes?|quelle|stand|hinweis)\b.*:.*|footnoteseqid")
# Stubs are the columns at the left, which say whom a row counts. Eurostat's workbooks name them in
# a separate header row, with these endings.
OF_STUBS = ("(Labels)", "(Codes)")


class Body(NamedTuple):
    headers: list[list[str]]  # for each column, its header cells from top to bottom
    rows: pd.DataFrame  # columns are numbered; headings within the table are still among the rows


def find_body(grid: pd.DataFrame, amount: Amount, notes: Notes) -> Body:
    columns = amount.values() if isinstance(amount, dict) else filter(None, [amount])
    named = set(map(column_key, columns))
    grid = grid.loc[:, [(cells != "").any() for _, cells in grid.items()]]
    if grid.empty:
        raise InputError("It is empty. It needs a header and some rows.")
    grid = _with_amounts_at_the_right(grid, named).set_axis(range(grid.shape[1]), axis=1)
    top = [[cell.strip() for cell in row] for row in grid.head(TOP_ROWS).to_numpy().tolist()]
    last = _row_naming_an_amount(top, named)
    last = _row_above_the_numbers(top) if last is None else last
    header = _whole_header(top, last)
    if last + 1 < len(top) and top[last + 1][0].endswith(OF_STUBS):
        stubs = top[last := last + 1]
        header = [[""] * _extent(stubs) + row[_extent(stubs) :] for row in header]
        header[-1][: _extent(stubs)] = stubs[: _extent(stubs)]
    width = max(map(_extent, header))
    rows = _without_notes(grid.iloc[last + 1 :], header, notes)
    if rows.empty:
        raise InputError("It has no rows under its header. Check that it is the whole table.")
    for _, beyond in rows.iloc[:, width:].items():
        if (overflows := matches(beyond, AMOUNT.pattern)).any():
            raise InputError(
                f"The row of {rows[0][overflows].iloc[0].strip()[:60]!r} has more cells than the "
                "header. Put quotes around any number or text with a separator in it."
            )
    of_words = [
        place for place in range(width) if header[1:] and numbers_over_words(rows[place]) < 0
    ]
    return Body(_by_column(header, width, of_words), rows.iloc[:, :width])


def numbers_over_words(cells: pd.Series) -> int:
    """How many more cells hold numbers than text. Blanks and signs such as `-` are neither."""
    numbers = matches(cells, AMOUNT.pattern).sum()
    words = len(cells) - numbers - matches(cells, f"|{NO_AMOUNT.pattern}").sum()
    return int(numbers - words)


def _with_amounts_at_the_right(grid: pd.DataFrame, named: set[str]) -> pd.DataFrame:
    for name, below in pairwise(grid.iloc[:TOP_ROWS, 0]):
        is_named = NAMES_OF_AMOUNTS.fullmatch(key := column_key(name)) or key in named
        if is_named and AMOUNT.fullmatch(below.strip()):
            return grid[[*grid.columns[1:], grid.columns[0]]]
    return grid


def _extent(row: Row) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell), default=0)


def _numbers(row: Row) -> list[str]:
    return [cell for cell in row[1:] if AMOUNT.fullmatch(cell) or NO_AMOUNT.fullmatch(cell)]


def _row_naming_an_amount(top: list[Row], named: set[str]) -> int | None:
    found, widest = [], max((_extent(row) for row in top if _numbers(row)), default=0)
    for number, row in enumerate(top):
        keys = [column_key(cell) for cell in row[: _extent(row)]]
        below = [lower for lower in top[number + 1 :] if any(lower)]
        is_plain = any(key in PLAIN_AMOUNTS or key in named for key in keys)
        is_named = is_plain or (len(keys) >= widest and any(map(NAMES_OF_AMOUNTS.fullmatch, keys)))
        is_named &= not row[0].endswith(":")  # as in Nomis' title `Units :, Persons`
        is_last = below and (_numbers(below[0]) or (below[0][0] and (is_plain or all(keys))))
        if is_named and is_last and len(keys) > 1 and not _numbers(row) and are_names(row, below):
            found.append((not is_plain, number))
    return min(found)[1] if found else None


def _row_above_the_numbers(top: list[Row]) -> int:
    last = None
    for number, row in enumerate(top):
        if _numbers(row) and last is not None:
            is_under_header = last == number - 1 and _extent(top[last]) >= _extent(row)
            if not _are_years_or_ages(row, is_under_header):
                return last
        last = number if any(row[1:]) and not row[0].endswith(OF_STUBS) else last
    raise InputError(
        "It has no header with numbers under it. Use the columns `variable`, `level` and either "
        "`share` or `count`. Or give each variable its own column, beside `share` or `count`."
    )


def _are_years_or_ages(row: Row, is_under_header: bool) -> bool:
    """Whether the numbers in a row are names of columns."""
    numbers = [value_key(cell) for cell in _numbers(row)]
    if all(map(year_of, numbers)):  # but 2000 may be a count
        is_stub = not row[0] or row[0].endswith(":") or plain_name(row[0]) in ("age", "sex")
        return is_stub or len(set(numbers)) > 2 or not is_under_header
    steps = [b.isdigit() and a == str(int(b) - 1) for a, b in pairwise(numbers)]
    return len(steps) > 9 and all(steps)


def _whole_header(top: list[Row], last: int) -> list[Row]:
    """The header rows, from `last` upwards, as many as it takes to tell all columns apart."""
    header = [top[last]]
    for above in reversed(top[:last]):
        names = [tuple(parts) for parts in _by_column(header, max(map(_extent, header)))]
        if (len(set(names)) == len(names) and all(names)) or not any(above[1:]):
            break
        header.insert(0, above)
    return header


def _by_column(header: list[Row], width: int, of_words: Collection[int] = ()) -> list[list[str]]:
    """Each column's header cells, from top to bottom.

    In all but the last header row, a heading over numbers also covers the blank cells to its right,
    up to the next heading in its own row or a row above.
    """
    columns: list[list[str]] = [[] for _ in range(width)]
    for number, row in enumerate(header):
        spanning = ""
        for place, cell in enumerate(row[:width]):
            name = cell.lstrip("\ufeff")
            spans = place > 0 and place not in of_words and row is not header[-1]
            if any(upper[place] for upper in header[: number + 1]):
                spanning = name * spans
            if name := name or spanning * spans:
                columns[place].append(name)
    return columns


def _without_notes(rows: pd.DataFrame, header: list[Row], notes: Notes) -> pd.DataFrame:
    is_filled = rows != ""
    is_blank = ~is_filled.any(axis=1)
    repeats = [
        rows[place].isin([name, name.lower(), name.upper()])
        for place, name in enumerate(header[-1])
    ]
    has_number = pd.concat(
        [matches(rows[place], AMOUNT.pattern) for place in rows.columns[1:]], axis=1
    ).any(axis=1)
    is_note = fits(rows[0], NOTE.fullmatch) | (
        fits(rows[0], re.compile("[©*#]").match) & ~has_number
    )
    is_under = ~(has_number & ~is_note)[::-1].cummax()[::-1]
    is_level = fits(rows[0], lambda key: key in SEXES or (band(key) and not key.isdigit()))
    is_sentence = ~is_filled.iloc[:, 1:].any(axis=1) & fits(rows[0], re.compile(r" .* |^$").search)
    # Under the last number, a row may still be a level whose amount was forgotten.
    is_footer = (is_under & (is_blank | is_note | is_sentence & ~is_level)).cummax()
    is_footer &= has_number.any()
    is_note |= is_footer & ~is_level
    if left_out := (is_note & ~is_blank).sum():
        first = next(filter(None, rows[is_note & ~is_blank].iloc[0])).strip()
        notes.remarks.append(
            f"Skipped {counted(left_out, 'line')} of notes, starting with {first[:60]!r}."
        )
    return rows[~(is_blank | is_note | pd.concat(repeats, axis=1).all(axis=1))]
