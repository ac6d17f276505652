"""JSON and JSON Lines: plain records, a table keyed by id, LeWiDi, and Label Studio's export."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, TextIO

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.formats.cells import as_text
from pairflow.formats.delimited import ROWS_AT_ONCE, Pieces
from pairflow.formats.limits import MAX_BYTES_AT_ONCE, MAX_NESTING, require_within

Record = dict[str, Any]


def _without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    if len(record := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        repeated = next(
            key for key, kept in zip(keys, [*record, None], strict=False) if key != kept
        )
        raise InputError(f"the key {repeated!r} is repeated. Keep one, or rename the others.")
    return record


# Numbers stay as they were written: a float cannot hold a 19-digit id.
_loads = partial(json.loads, parse_int=str, parse_float=str, object_pairs_hook=_without_repeats)


def read_json(file: TextIO, notes: Notes) -> Pieces:
    skipped = 0
    try:
        rows = (row for record in _records(file) for row in _rows(record))
        while chunk := list(islice(rows, ROWS_AT_ONCE)):
            skipped += chunk.count(None)
            yield pd.DataFrame([_flat(row) for row in chunk if row], dtype="str").fillna("")
    except RecursionError:
        require_within(MAX_NESTING + 1, MAX_NESTING, "levels of nesting")
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(
            f"its JSON is not of a known shape ({error}). Save one flat record per row."
        ) from None
    if skipped:
        notes.remarks.append(f"Left out {skipped:,} cancelled annotations or unannotated tasks.")


def _records(file: TextIO) -> Iterable[Record]:
    lines = (line for line in iter(partial(file.readline, MAX_BYTES_AT_ONCE), "") if line.strip())
    try:
        first, second = _loads(next(lines)), next(lines, None)
    except json.JSONDecodeError:
        first = second = None
    file.seek(0)
    if isinstance(first, dict) and second:
        return (_parse(line, number) for number, line in enumerate(file) if line.strip())
    text = file.read(MAX_BYTES_AT_ONCE + 1)
    require_within(len(text), MAX_BYTES_AT_ONCE, "characters in one JSON document")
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


def _rows(record: Record) -> Iterable[Record | None]:
    if isinstance(record.get("annotations"), list) and "data" in record:
        return list(_label_studio(record)) or [None]
    if isinstance(record.get("annotations"), str | dict) and "annotators" in record:
        return _lewidi(record)
    return [record]


def _label_studio(task: Record) -> Iterator[Record | None]:
    for annotation in task["annotations"]:
        answers = {
            f"answer.{result['from_name']}": result["value"].get(result["type"])
            for result in annotation["result"]
            if result["type"] in ("choices", "rating", "number")
        }
        person = annotation["completed_by"]
        person = person["id"] if isinstance(person, dict) else person
        row = {"item": task["id"], "annotator": person, **answers, "input": task["data"]}
        yield None if annotation.get("was_cancelled") else row


def _lewidi(item: Record) -> Iterator[Record]:
    labels, text = item["annotations"], item["text"]
    people = [name.strip() for name in item["annotators"].split(",")]
    if isinstance(labels, dict):
        people, labels = list(labels), list(labels.values())
    elif len(labels := labels.split(",")) != len(people):
        raise InputError(
            f"item {item['id']!r} has {len(people)} annotators and {len(labels)} labels. Mend it."
        )
    common = {
        "item": item["id"],
        "text": "\n".join(text.values()) if isinstance(text, dict) else text,
        "lewidi_split": item.get("split"),
    }
    # In `other_info`, a list with one entry per annotator is split among them.
    facts = {key: value.split(",") for key, value in _flat(item.get("other_info") or {}).items()}
    for place, (person, label) in enumerate(zip(people, labels, strict=True)):
        person_facts = {
            key: values[place] if len(values) == len(people) else ",".join(values)
            for key, values in facts.items()
        }
        yield common | {"annotator": person, "label": label} | person_facts


def _flat(record: Record, depth: int = 1) -> dict[str, str]:
    require_within(depth, MAX_NESTING, "levels of nesting")
    flat: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict) and value:
            flat |= {f"{key}.{inner}": cell for inner, cell in _flat(value, depth + 1).items()}
        else:  # replace lone surrogates, as in a tweet cut within an emoji: UTF-8 has none
            flat[key] = as_text(value).encode(errors="replace").decode()
    return flat
