"""Exports that hold several annotations in one JSON record."""

from collections.abc import Iterable, Iterator

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.formats.flat_records import Record, flattened


def rows_of(records: Iterable[Record], notes: Notes) -> Iterator[Record]:
    """A record per annotation."""
    skipped = 0
    for record in records:
        for row in _rows(record):
            skipped += row is None
            if row:
                yield row
    if skipped:
        notes.remarks.append(f"Left out {skipped:,} cancelled annotations or unannotated tasks.")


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
    facts = {
        key: value.split(",") for key, value in flattened(item.get("other_info") or {}).items()
    }
    for place, (person, label) in enumerate(zip(people, labels, strict=True)):
        person_facts = {
            key: values[place] if len(values) == len(people) else ",".join(values)
            for key, values in facts.items()
        }
        yield common | {"annotator": person, "label": label} | person_facts
