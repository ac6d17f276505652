"""Exports that hold several annotations in one JSON record."""

import re
from collections.abc import Iterable, Iterator

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.tables.flat_records import Record, flattened

# Columns for the reader of Label Studio's shape, which takes them out again.
EMAIL, UNREAD, CANCELLED = "label_studio.email", "label_studio.unread", "was_cancelled"
LAST_ACTION = "last_action"
HELPERS = [EMAIL, UNREAD, CANCELLED, LAST_ACTION]
ONE_CLASS = {"choices", "rating", "number"}
OF_A_REGION = {"start", "x", "points"}


def rows_of(records: Iterable[Record], notes: Notes) -> Iterator[Record]:
    """A record per annotation. Cancelled ones come last, so as not to decide the columns' order."""
    skipped, cancelled = 0, []
    for record in records:
        for row in _rows(record):
            skipped += row is None
            if row and EMAIL in row and CANCELLED in row:
                cancelled.append(row)
            elif row:
                yield row
    yield from cancelled
    if skipped:
        notes.remarks.append(f"Left out {skipped:,} cancelled annotations or unannotated tasks.")


def without_helpers(table: pd.DataFrame) -> pd.DataFrame:
    """For Label Studio's export as a table of items or of texts: what was not cancelled."""
    if EMAIL not in table:
        return table
    table = table[table[CANCELLED] == ""] if CANCELLED in table else table
    return table.drop(columns=HELPERS, errors="ignore").reset_index(drop=True)


def _rows(record: Record) -> Iterable[Record | None]:
    if isinstance(record.get("annotations"), list) and "data" in record:
        return list(_label_studio(record)) or [None]
    if isinstance(record.get("annotations"), str | dict) and "annotators" in record:
        return _lewidi(record)
    return [record]


def _label_studio(task: Record) -> Iterator[Record | None]:
    for annotation in task["annotations"]:
        answers, unread = {}, set()
        for result in annotation["result"]:
            if result["type"] in ONE_CLASS and not OF_A_REGION & result["value"].keys():
                answers[f"answer.{result['from_name']}"] = result["value"].get(result["type"])
            else:
                unread.add(result["type"] + " of regions" * (result["type"] in ONE_CLASS))
        person = annotation["completed_by"]
        if not isinstance(person, dict):
            email = re.search(r"[^\s,]+@[^\s,]+", annotation.get("created_username") or "")
            person = {"id": person, "email": email and email[0]}
        row = {"item": task["id"], "annotator": person["id"], **answers, "input": task["data"]}
        row |= {EMAIL: person.get("email"), UNREAD: ",".join(sorted(unread))}
        if is_rejected(annotation):
            row[LAST_ACTION] = "rejected"
        if not annotation.get("was_cancelled"):
            yield row
        else:
            yield row | {CANCELLED: "true"} if answers else None


def is_rejected(annotation: Record) -> bool:
    """Whether a reviewer in Label Studio rejected it, and nobody has mended it since."""
    action = annotation.get(LAST_ACTION) or _latest(annotation.get("history"), "action")
    if action in (None, "submitted", "imported"):
        return _latest(annotation.get("reviews"), "accepted") is False
    return bool(action == "rejected")


def _latest(events: object, key: str) -> object:
    listed = events if isinstance(events, list) else []
    given = [event for event in listed if isinstance(event, dict) and event.get(key) is not None]
    given.sort(key=lambda event: (event.get("created_at") or "", str(event.get("id")).zfill(20)))
    return given[-1][key] if given else None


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
    facts = {
        key: value.split(",") for key, value in flattened(item.get("other_info") or {}).items()
    }
    for place, (person, label) in enumerate(zip(people, labels, strict=True)):
        person_facts = {
            key: values[place] if len(values) == len(people) else ",".join(values)
            for key, values in facts.items()
        }
        yield common | {"annotator": person, "label": label} | person_facts
