"""Exports that pairflow knows and does not read."""

import re

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.inputs.annotations.columns import find_column, usual
from pairflow.inputs.platforms.wrapped import STRUCTURES, structure_of, unwrapped
from pairflow.inputs.tables.cells import per_value
from pairflow.settings.reading import Reading

ROWS_LOOKED_AT = 100
AS_A_TABLE = "Save a table with a row per annotation, and columns for item, annotator and label."
# What each is, the patterns that some column must match, and the way out.
EXPORTS = [
    ("a Labelbox export", [r"data_row\.id", r"projects\..+"], AS_A_TABLE),
    ("a Labelbox export", ["Labeled Data", "Created By", "DataRow ID"], AS_A_TABLE),
    (
        "a SageMaker Ground Truth manifest, whose labels are already merged across workers",
        ["source(-ref)?", r".+-metadata\.(job-name|human-annotated)"],
        AS_A_TABLE,
    ),
    ("a COCO file of regions of images", ["images", "annotations", "categories"], AS_A_TABLE),
    ("a doccano export of spans and relations", ["text", "entities", "relations"], AS_A_TABLE),
    (
        "the design of a Qualtrics survey (QSF)",
        [r"SurveyEntry\..+", "SurveyElements"],
        "Export its responses as CSV.",
    ),
    ("Qualtrics' JSON export", ["responseId", r"values\..+"], "Export the responses as CSV."),
    (
        "Prolific's table of participants",
        ["Submission id", "Participant id", "Completion code"],
        "Give it as --annotators, beside the annotations.",
    ),
]


def refuse_by_name(table: pd.DataFrame, reading: Reading) -> None:
    """Where `--label` names a column of classes, any table is read."""
    labels = [find_column(table, reading.label)] if reading.label else usual("label", table)
    top = table.head(ROWS_LOOKED_AT)
    structures = [_structure(top[name]) for name in labels if name]
    if structures and not all(structures):
        return
    has_items = reading.item or reading.text or usual("item", table) or usual("text", table)
    is_long = has_items and (reading.annotator or usual("annotator", table))
    for what, patterns, way_out in [] if is_long else EXPORTS:
        if all(any(re.fullmatch(pattern, name) for name in table) for pattern in patterns):
            raise InputError(f"It is {what}, and is not read as annotations. {way_out}")
    if "answers" in top and "answerContent" in per_value(top["answers"]).iloc[0]:
        raise InputError(f"It is a SageMaker Ground Truth file of workers' responses. {AS_A_TABLE}")
    if structures and structures[0] in STRUCTURES:
        raise InputError(
            f"The column {labels[0]!r} holds {structures[0]}, as doccano and others export them, "
            "and pairflow reads one class per annotation. Name a column of classes with --label."
        )


def _structure(column: pd.Series) -> str | None:
    found = map(structure_of, per_value(column, unwrapped).cat.categories)
    return next(filter(None, found), None)
