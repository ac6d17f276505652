"""Prodigy's exports: chosen options are in `accept`, and a binary task's verdict in `answer`."""

from collections.abc import Collection

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.columns import free_name, usual
from pairflow.inputs.platforms.marks import Mark, matching
from pairflow.inputs.platforms.questions import Questions, has_answers, with_label
from pairflow.inputs.platforms.shape import Shape
from pairflow.inputs.tables.cells import per_value, value_key
from pairflow.settings.reading import Reading

PLATFORM = "The Prodigy export"
OWN_COLUMNS = ["_input_hash", "_task_hash", "_view_id", "_annotator_id", "_session_id", "accept"]


def _is_prodigy(names: Collection[str]) -> bool:
    return "answer" in names and any(name in names for name in OWN_COLUMNS)


def _are_verdicts(answers: pd.Series) -> bool:
    return bool(matching(answers, "accept|reject|ignore|").all())


def _is_ignore_a_class(labels: pd.Series, reading: Reading) -> bool:
    return "ignore" in map(value_key, [*reading.positive, *reading.negative, *reading.order])


# In a binary task `reject` is a class. `ignore` is one only if a flag says so.
MARKS = [
    Mark("ignored in Prodigy", "answer", "ignore", _is_prodigy, is_a_class=_is_ignore_a_class),
    Mark(
        "rejected in Prodigy",
        "answer",
        "reject",
        _is_prodigy,
        is_a_class=lambda labels, _: _are_verdicts(labels),
    ),
]


def adapt(table: pd.DataFrame, reading: Reading, notes: Notes) -> Shape | None:
    if not (_is_prodigy(table.columns) and _are_verdicts(table["answer"])):
        return None
    given = {name for name in {"accept", "spans", "label"} & set(table) if has_answers(table[name])}
    if "accept" in given:
        questions = {"accept": table["accept"]}
    elif given == {"spans"} and not reading.label:
        raise InputError(
            f"{PLATFORM} has spans of text or regions of images, and pairflow reads one class per "
            "annotation. To read whether each task was accepted, add --label answer."
        )
    else:
        questions = _verdicts(table, reading, notes)
    shape = with_label(table, questions, PLATFORM, reading, notes)
    has_text = reading.text or usual("text", table) or "id" in table
    return shape.unless_usual(annotator="_session_id", item=None if has_text else "_input_hash")


def _verdicts(table: pd.DataFrame, reading: Reading, notes: Notes) -> Questions:
    """Annotators accept or reject a proposed `label`. Each distinct label is its own question."""
    if "label" not in table or len(names := set(asked := per_value(table["label"])) - {""}) < 2:
        return {"answer": table["answer"]}
    if reading.label == "answer":
        notes.warnings.append(
            f"'answer' mixes the verdicts on {some(sorted(names))}. Name one with --label."
        )
    verdicts = per_value(table["answer"]).astype("str")
    return {
        free_name(table, name, "answer.") if name in table else name: verdicts.where(
            asked == name, ""
        )
        for name in sorted(names)
    }
