"""JSON and JSON Lines: a list of records, a record per line, or records keyed by id."""

import json
from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import chain, islice
from typing import IO, Any

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.tables.delimited import ROWS_AT_ONCE, Pieces
from pairflow.inputs.tables.flat_records import Record, flattened
from pairflow.inputs.tables.habits import Habits
from pairflow.inputs.tables.json_cells import Number, table_of
from pairflow.inputs.tables.limits import MAX_JSON_CHARACTERS, MAX_NESTING, require_within

RECORDS_LOOKED_AT = 50_000
# Rows with these keys go to TRL's trainers, which read numbers and booleans in them.
TRAINERS_KEYS = [{"chosen", "rejected"}, {"prompt", "completion"}]


def _without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    if len(record := dict(pairs)) < len(pairs):
        repeated, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise InputError(f"the key {repeated!r} is repeated. Keep one, or rename the others.")
    return record


_loads = json.JSONDecoder(
    parse_int=Number, parse_float=Number, object_pairs_hook=_without_repeats
).decode


def read_json(file: IO[str], habits: Habits, notes: Notes) -> Pieces:
    """Nested records keep their types. Flat records, and rows made by `habits`, become text."""
    try:
        records = iter(_records(file))
        top = list(islice(records, RECORDS_LOOKED_AT))
        rows = (row for row in habits.rows_of(chain(top, records), notes) if row != {})
        chunk = list(islice(rows, ROWS_AT_ONCE))
        # Rows that were made anew are not among the records.
        are_records = not set(map(id, top)).isdisjoint(map(id, chunk))
        as_table = table_of if are_records and any(map(_needs_types, top)) else _as_texts
        del top
        while chunk:
            piece = as_table(chunk)
            chunk.clear()  # or two chunks would be held at once
            yield piece
            chunk = list(islice(rows, ROWS_AT_ONCE))
    except RecursionError:
        require_within(MAX_NESTING + 1, MAX_NESTING, "levels of nesting")
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(
            f"its JSON is not of a known shape ({error}). Save one flat record per row."
        ) from None


def _needs_types(record: Record) -> bool:
    is_nested = not {list, dict}.isdisjoint(map(type, record.values()))
    return is_nested or any(record.keys() >= keys for keys in TRAINERS_KEYS)


def _as_texts(records: list[Record]) -> pd.DataFrame:
    return pd.DataFrame(list(map(flattened, records)), dtype="str").fillna("")


def _records(file: IO[str]) -> Iterable[Record]:
    lines = (line for line in iter(partial(file.readline, MAX_JSON_CHARACTERS), "") if line.strip())
    try:
        first, second = _loads(next(lines)), next(lines, None)
    except json.JSONDecodeError:
        first = second = None
    file.seek(0)
    if isinstance(first, dict) and second:
        return (_parse(line, number) for number, line in enumerate(file) if line.strip())
    text = file.read(MAX_JSON_CHARACTERS + 1)
    require_within(len(text), MAX_JSON_CHARACTERS, "characters in one JSON document")
    document = _parse(text)
    if isinstance(document, list):
        return document
    if all(isinstance(value, dict) for value in document.values()):
        return ({"id": key} | record for key, record in document.items())
    return [document]


def _parse(text: str, lines_above: int = 0) -> Any:
    try:
        return _loads(text.rstrip())
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {lines_above + error.lineno} is not valid JSON: {error.msg}. Export it again."
        ) from None
