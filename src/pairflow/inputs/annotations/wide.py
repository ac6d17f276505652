"""A column per annotator, which the table of annotators names."""

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.classes import NO_LABEL
from pairflow.inputs.annotations.columns import known_names
from pairflow.inputs.annotations.joins import ids_of, key_column
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.inputs.tables.limits import MAX_ROWS, require_within
from pairflow.settings.reading import Reading


def from_wide(rows: pd.DataFrame, annotators: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """Reshape a column per annotator into a row per annotation.

    A column is an annotator's if the annotators' table names it, or if its name and its labels
    are like those of such a column. Each new row has the index of the row it came from.
    """
    if (key := key_column(annotators, "annotator", "annotator", rows.columns)) is None:
        raise InputError(
            f"Name the column of annotator ids with --annotator. There are {some(rows, 60)}."
        )
    values = {
        name: set(per_value(rows[name], value_key).cat.categories) - NO_LABEL for name in rows
    }
    listed = set(ids_of(annotators[key])) & set(rows)
    labels = set().union(*(values[name] for name in listed))
    roles = known_names(Reading())
    alike = [
        name
        for name in rows
        if name not in listed and values[name] <= labels and column_key(name) not in roles
    ]
    stems = {name.rstrip("0123456789") for name in listed}
    people = [name for name in rows if name in listed]
    people += [name for name in alike if name.rstrip("0123456789") in stems]
    notes.remarks.append(f"Read a column per annotator, {len(people)} in all: {some(people)}.")
    if unsure := [name for name in alike if name not in people]:
        notes.remarks.append(f"Not read as annotators: {some(unsure)}.")
        notes.warnings.append(
            f"{len(unsure)} columns hold labels but were not read as annotators. "
            "If they are, list them in the annotators' table."
        )
    require_within(len(rows) * len(people), MAX_ROWS, "cells of labels")
    rows = rows.assign(**{name: per_value(rows[name]).astype("str") for name in people})
    rows = rows.rename(columns=lambda name: f"input_{name}" if name.lower() == "label" else name)
    others = [name for name in rows if name not in people]
    long = rows.melt(others, people, "annotator", "label", ignore_index=False)
    return long.sort_index(kind="stable")
