"""Read an export as the commands do, and compare what arrives with the votes that went in."""

import json
from pathlib import Path

import pandas as pd

from pairflow.base.notes import Notes
from pairflow.inputs.annotations.reader import read_annotations
from pairflow.settings.reading import Reading

EXPORTS = Path(__file__).parents[1] / "exports"


def read(*sources, annotators=None, items=None, **flags):
    """Each annotation as (text or item, annotator, class), and all that was said."""
    notes = Notes()
    found = read_annotations(sources, Reading(**flags), notes, annotators, items)
    tidy = found.tidy.astype("str")
    what = tidy["text" if found.columns["text"] else "item"]
    return sorted(zip(what, tidy["annotator"], tidy["label"], strict=True)), notes


def votes(*sources, **options):
    return read(*sources, **options)[0]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def qualtrics(table, questions):
    """With the three rows of header. A column that `questions` lacks has its name there."""
    ids = {name: json.dumps({"ImportId": name}) for name in table}
    header = pd.DataFrame([{name: questions.get(name, name) for name in table}, ids])
    return pd.concat([header, table.astype("str")]).to_csv(index=False)
