"""Argilla's exports: a row per record, which lists everyone's responses."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.annotations.columns import USUAL_NAMES
from pairflow.inputs.platforms.marks import Mark
from pairflow.inputs.platforms.questions import with_label
from pairflow.inputs.platforms.shape import Shape
from pairflow.inputs.platforms.wrapped import encoded, members
from pairflow.inputs.tables.cells import column_key, per_value
from pairflow.inputs.tables.limits import MAX_ROWS, require_within
from pairflow.settings.reading import Reading

PLATFORM = "The Argilla export"
ROWS_LOOKED_AT = 1_000
Response = tuple[str, dict[str, Any]]  # who gave it, and its cells by column
MARKS = [
    Mark(
        "discarded or drafts in Argilla",
        ".*responses?status",
        "discarded|draft",
        others="submitted|pending",
    )
]


def adapt(table: pd.DataFrame, reading: Reading, notes: Notes) -> Shape | None:
    parallel = [name for name in table if name.endswith(".responses") and f"{name}.users" in table]
    nested = [name for name in table if _may_hold_responses(name, table)]
    if not (nested := [name for name in nested if _holds_responses(table[name])]) and not parallel:
        return None
    person = f"{parallel[0]}.users" if parallel else "response.user_id"
    responses: list[dict[str, dict[str, str]]] = [defaultdict(dict) for _ in range(len(table))]
    for name in parallel + nested:
        found = _side_by_side(table, name) if name in parallel else _within(table[name], name)
        for of_record, by_person in zip(found, responses, strict=True):
            for who, cells in of_record:
                by_person[who] |= {key: encoded(cell) for key, cell in cells.items()}
    rows, made = _row_per_response(table, responses, person, parallel + nested)
    if not (names := [name for name in made if not name.endswith((".users", ".status"))]):
        raise InputError(f"{PLATFORM} has no responses. Export the records with their responses.")
    notes.remarks.append(f"Read Argilla's {len(table):,} records as a row per response.")
    if not any(name.endswith(".status") for name in made):
        notes.warnings.append(
            "The export does not mark drafts, so any drafts count as submitted responses."
        )
    shape = with_label(rows, {name: rows[name] for name in names}, PLATFORM, reading, notes)
    fields = [name for name in table if name.startswith("fields.")]
    fields = [n for n in fields if column_key(n.partition(".")[2]) in USUAL_NAMES["text"]] or fields
    shape = shape.unless_usual(item="id", text=fields[0] if len(fields) == 1 else None)
    return shape.hinting(annotator=person)


def _may_hold_responses(name: str, table: pd.DataFrame) -> bool:
    """Argilla 1 names a column of responses after its question, beside `<name>-suggestion`."""
    return name.partition(".")[0] == "responses" or f"{name}-suggestion" in table


def _holds_responses(column: pd.Series) -> bool:
    texts = per_value(column.iloc[:: len(column) // ROWS_LOOKED_AT + 1]).cat.categories
    found = [member for text in texts for member in members(text)]
    return bool(found) and all(
        isinstance(member, dict) and "user_id" in member and member.keys() & {"value", "values"}
        for member in found
    )


def _side_by_side(table: pd.DataFrame, name: str) -> Iterator[list[Response]]:
    """Read the parallel lists in `rude.responses`, `rude.responses.users` and `….status`."""
    names = [name + end for end in ("", ".users", ".status") if name + end in table]
    for number, cells in enumerate(zip(*(per_value(table[n]) for n in names), strict=True), 1):
        people = members(cells[1])
        # With one response, the cell is that response, whether it is blank or itself a list.
        lists = [[cell] if len(people) == 1 else members(cell) for cell in cells]
        lists[1] = people
        if any(len(part) != len(people) for part in lists):
            raise InputError(
                f"Record {number} has {len(lists[0])} responses in {name!r} and {len(people)} "
                "users. It needs one user and one status for each response. Export it again."
            )
        for_each = [dict(zip(names, values, strict=True)) for values in zip(*lists, strict=True)]
        yield list(zip(map(encoded, people), for_each, strict=True))


def _within(column: pd.Series, name: str) -> Iterator[list[Response]]:
    """Read lists of `{user_id, value, status}`. In Argilla 1, `values` holds every question."""
    for text in per_value(column):
        found = []
        for response in members(text):
            cells = {name: response["value"]} if "value" in response else {}
            for question, answer in (response.get("values") or {}).items():
                cells[f"responses.{question}"] = (answer or {}).get("value")
            if "status" in response:
                cells["response.status"] = response["status"]
            found.append((encoded(response["user_id"]), cells))
        yield found


def _row_per_response(
    table: pd.DataFrame, responses: list[dict[str, dict[str, str]]], person: str, lists: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The rows, and their new columns. A record with no response keeps one row, with no label."""
    places, records = [], []
    for place, by_person in enumerate(responses):
        for who, cells in by_person.items() or [("", {})]:
            places.append(place)
            records.append(cells | {person: who})
    require_within(len(records), MAX_ROWS, "responses")
    made = pd.DataFrame(records, dtype="str").fillna("")
    rows = table.take(places).reset_index(drop=True)
    rows = rows.drop(columns=[name for name in lists if name not in made]).assign(**made)
    return rows, [name for name in made if name != person]
