"""The annotation platforms' own shapes, each brought into the one long table."""

import pandas as pd

from pairflow.base.notes import Notes
from pairflow.reading.platforms import (
    argilla,
    boxes,
    label_studio,
    mturk,
    potato,
    prodigy,
    qualtrics,
    toloka,
    unread,
)
from pairflow.reading.platforms.shape import Shape
from pairflow.settings.options import Reading

# Each gives None for a table that is not of its shape. The first that gives more is used.
ADAPTERS = [
    label_studio.of_json,
    label_studio.of_table,
    argilla.adapt,
    prodigy.adapt,
    potato.adapt,
    qualtrics.adapt,
    mturk.adapt,
    toloka.adapt,
    boxes.adapt,
]


def long_tables(
    tables: list[pd.DataFrame],
    reading: Reading,
    notes: Notes,
    annotators: pd.DataFrame | None = None,
) -> tuple[list[pd.DataFrame], Reading]:
    """Each table with a row per annotation, and `reading` with the columns that its shape gives."""
    tables = label_studio.with_ids_of(annotators, tables, notes)
    shapes = [_shape_of(table, reading, notes) for table in tables]
    roles: dict[str, str] = {}
    for shape in reversed(shapes):
        roles |= {role: name for role, name in shape.hints.items() if not getattr(reading, role)}
        roles |= shape.named
    if roles:
        reading = Reading.model_validate(reading.model_dump() | roles)
    return [shape.rows for shape in shapes], reading


def _shape_of(table: pd.DataFrame, reading: Reading, notes: Notes) -> Shape:
    for adapt in ADAPTERS:
        if shape := adapt(table, reading, notes):
            return shape
    unread.refuse_by_name(table, reading)
    return Shape(table)
