"""What pairflow knows of annotation platforms. Each has one module, and this one lists them."""

from collections.abc import Iterable
from functools import partial

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.inputs.annotations.columns import find_column, other_labels
from pairflow.inputs.platforms import (
    appen,
    argilla,
    boxes,
    item_columns,
    label_studio,
    lewidi,
    marks,
    mturk,
    potato,
    prodigy,
    prolific,
    qualtrics,
    toloka,
)
from pairflow.inputs.platforms.shape import Shape
from pairflow.inputs.tables.cells import column_key
from pairflow.inputs.tables.flat_records import Record
from pairflow.inputs.tables.habits import Habits
from pairflow.settings.reading import Reading, ReadingOfLabels

# An adapter returns None if the table is not its platform's. The first that returns a Shape wins.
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
MARKS = [
    *mturk.MARKS,
    *toloka.MARKS,
    *label_studio.MARKS,
    *prolific.MARKS,
    *qualtrics.MARKS,
    *prodigy.MARKS,
    *argilla.MARKS,
    *appen.MARKS,
    marks.OF_ANY_TABLE,
]


def _rows_of(records: Iterable[Record], notes: Notes, with_work: bool) -> Iterable[Record]:
    return lewidi.rows_of(label_studio.rows_of(records, notes, with_work))


_habits = partial(Habits, qualtrics.header_of, mturk.unwritten_columns)
OF_ANNOTATIONS = _habits(partial(_rows_of, with_work=True))  # must be followed by `long_tables`
OF_OTHER_TABLES = _habits(partial(_rows_of, with_work=False))


def long_tables(
    tables: list[pd.DataFrame],
    reading: Reading,
    notes: Notes,
    annotators: pd.DataFrame | None = None,
) -> tuple[list[pd.DataFrame], Reading]:
    """Reshape each table to a row per annotation, and add the columns found to `reading`."""
    tables = label_studio.with_ids_of(annotators, tables, notes)
    tables = lewidi.with_distinct_ids(tables, notes)
    if not (others := other_labels(reading)):
        return _for_one_label(tables, reading, notes)
    # An adapter handles one label, and needs the table as it was exported. So reshape a fresh copy
    # for each label, and then combine the label columns.
    settings, each = reading.model_dump(exclude={"other_labels"}), []
    for name in [reading.label, *others]:
        fresh = [table.copy(deep=False) for table in tables]
        of_one = Reading.model_validate(settings | {"label": name})
        each.append(_for_one_label(fresh, of_one, said := Notes()))
        notes.remarks += [line for line in said.remarks if line not in notes.remarks]
        notes.warnings += [line for line in said.warnings if line not in notes.warnings]
    labels = [str(shaped.label) for _, shaped in each]
    versions = zip(*(long for long, _ in each), strict=True)
    tables = [_with_every_label(of_file, labels) for of_file in versions]
    return tables, ReadingOfLabels(**dict(each[0][1]), other_labels=labels[1:])


def _with_every_label(versions: tuple[pd.DataFrame, ...], labels: list[str]) -> pd.DataFrame:
    """Combine `versions`, which are the same export reshaped once for each of `labels`."""
    table = versions[0]
    shared = [name for name in table if column_key(name) not in map(column_key, labels)]
    for label, other in zip(labels[1:], versions[1:], strict=True):
        if column := find_column(other, label):
            if not all(table[name].equals(other[name]) for name in shared if name in other):
                raise InputError(
                    f"{label!r} and {labels[0]!r} are about different items, so they cannot share "
                    "rows. Give each alone as --label."
                )
            table = table.assign(**{column: other[column]})
    return table


def _for_one_label(
    tables: list[pd.DataFrame], reading: Reading, notes: Notes
) -> tuple[list[pd.DataFrame], Reading]:
    shapes = [_shape_of(table, reading, notes) for table in tables]
    roles: dict[str, str] = {}
    for shape in reversed(shapes):
        roles |= {role: name for role, name in shape.hints.items() if not getattr(reading, role)}
        roles |= shape.named
    if roles:
        reading = reading.model_validate(reading.model_dump() | roles)
    return [shape.rows for shape in shapes], reading


def _shape_of(table: pd.DataFrame, reading: Reading, notes: Notes) -> Shape:
    if reading.item_columns:
        return item_columns.adapt(table, reading, notes)
    for adapt in [] if reading.annotator_columns else ADAPTERS:
        if shape := adapt(table, reading, notes):
            return shape
    return Shape(table)
