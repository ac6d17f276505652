"""Read delimited text as people and spreadsheets save it. Every cell stays text."""

import csv
import io
import logging
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from pairflow.errors import InputError
from pairflow.strict import unknown

log = logging.getLogger(__name__)

SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
LINES_ABOVE_HEADER = 20
MAX_CELL_CHARACTERS = 1_000_000


def read_columns(path: Path, columns: Mapping[str, str]) -> pd.DataFrame:
    """The columns that are the values of `columns`, under its keys.

    Their names identify the header, and with it the separator, so neither is a guess.
    """
    decoded = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1).best()
    if decoded is None or "\0" in (text := str(decoded).removeprefix("\ufeff")):
        raise InputError(f"{path} is not a text table. Save it as CSV in UTF-8.")
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    separator, above, header = _find_header(path, text, list(columns.values()))
    log.info("%s: %s, separated by %r", path, decoded.encoding, separator)
    places = [header.index(_spelling(name)) for name in columns.values()]
    rows = _rows(path, text, separator, above, header)
    return pd.DataFrame(
        [[row[place] for place in places] for row in rows], None, list(columns), "str"
    )


def _spelling(name: str) -> str:
    return name.strip().casefold()


def _find_header(path: Path, text: str, wanted: list[str]) -> tuple[str, int, list[str]]:
    lines = islice(io.StringIO(text[:MAX_CELL_CHARACTERS], newline=""), LINES_ABOVE_HEADER + 1)
    candidates = [
        (
            separator,
            number,
            [_spelling(cell) for cell in next(csv.reader([line], delimiter=separator))],
        )
        for number, line in enumerate(lines)
        for separator in SEPARATORS
    ]
    if not candidates:
        raise InputError(f"{path} is empty. It needs a header, and a row per annotation.")
    best = max(candidates, key=lambda line: sum(_spelling(name) in line[2] for name in wanted))
    for name in wanted:
        if (count := best[2].count(_spelling(name))) == 0:
            raise InputError(f"In {path}: {unknown('column', name, best[2][:40])}")
        if count > 1:
            raise InputError(f"{path} has {count} columns named {name!r}. Rename all but one.")
    return best


def _rows(
    path: Path, text: str, separator: str, above: int, header: list[str]
) -> Iterator[list[str]]:
    lines = islice(io.StringIO(text, newline=""), above + 1, None)
    reader = csv.reader(lines, delimiter=separator, strict=True)
    width = max(place for place, name in enumerate(header) if name) + 1
    try:
        for row in reader:
            if not any(cell.strip() for cell in row) or list(map(_spelling, row)) == header:
                continue
            if len(row) < width or any(row[width:]):
                raise csv.Error(f"it has {len(row)} cells, and the header {width}")
            yield row
    except csv.Error as error:
        raise InputError(
            f"Cannot read line {above + 1 + reader.line_num} of {path}: {error}. Put quotes "
            "around any text with a separator or a line break, and double the quotes within it."
        ) from None
