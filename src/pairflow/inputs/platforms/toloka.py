"""Toloka's results: a long table already, with `INPUT:`, `OUTPUT:` and `ASSIGNMENT:` columns."""

import pandas as pd

from pairflow.base.notes import Notes
from pairflow.inputs.platforms.marks import Mark
from pairflow.inputs.platforms.questions import with_label
from pairflow.inputs.platforms.shape import Shape
from pairflow.settings.reading import Reading

PERSON = "ASSIGNMENT:worker_id"
MARKS = [
    Mark("rejected, skipped or expired on Toloka", "assignment:status", "rejected|skipped|expired")
]


def adapt(table: pd.DataFrame, reading: Reading, notes: Notes) -> Shape | None:
    questions = {name: table[name] for name in table if name.startswith("OUTPUT:")}
    if PERSON not in table or not questions:
        return None
    shape = with_label(table, questions, "The Toloka export", reading, notes)
    shape = shape.unless_usual(annotator=PERSON)
    if reading.item or reading.text:
        return shape
    inputs = [name for name in table if name.startswith("INPUT:")]
    text = inputs[0] if len(inputs) == 1 else "INPUT:text"
    return shape.unless_usual(item="ASSIGNMENT:task_id", text=text)
