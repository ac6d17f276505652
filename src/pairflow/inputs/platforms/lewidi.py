"""The files of the LeWiDi shared tasks: a JSON record per item, which lists everyone's labels."""

from collections.abc import Iterable, Iterator

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.tables.flat_records import Record, flattened

SPLIT = "lewidi_split"  # not `split`, or adjusting would weigh each split separately


def rows_of(records: Iterable[Record]) -> Iterator[Record]:
    """Turn each LeWiDi item into a row per annotation. Other records pass unchanged."""
    for record in records:
        if isinstance(record.get("annotations"), str | dict) and "annotators" in record:
            yield from _annotations(record)
        else:
            yield record


def _annotations(item: Record) -> Iterator[Record]:
    labels, text = item["annotations"], item["text"]
    people = [name.strip() for name in item["annotators"].split(",")]
    if isinstance(labels, dict):
        people, labels = list(labels), list(labels.values())
    elif len(labels := labels.split(",")) != len(people):
        raise InputError(
            f"item {item['id']!r} has {len(people)} annotators and {len(labels)} labels. Give each "
            "annotator one label."
        )
    common = {
        "item": item["id"],
        "text": "\n".join(text.values()) if isinstance(text, dict) else text,
        SPLIT: item.get("split"),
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


def with_distinct_ids(tables: list[pd.DataFrame], notes: Notes) -> list[pd.DataFrame]:
    """In some years, item ids restart in each split. If so, prefix them with the split."""
    ids = [table[["item", SPLIT]] for table in tables if SPLIT in table and "item" in table]
    if not ids or pd.concat(ids).groupby("item")[SPLIT].nunique().max() < 2:
        return tables
    notes.remarks.append("Item ids restart in each split, so each id gets its split as a prefix.")
    return [
        table.assign(item=table[SPLIT] + "-" + table["item"]) if SPLIT in table else table
        for table in tables
    ]
