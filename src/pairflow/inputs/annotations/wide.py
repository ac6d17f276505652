"""Wide tables have a column per annotator or per item. Find those, and make a row per cell."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.classes import MAX_CLASSES, labels_in
from pairflow.inputs.annotations.columns import USUAL_NAMES, find_column, free_name
from pairflow.inputs.annotations.demographics import is_demographic
from pairflow.inputs.annotations.label_checks import ABOUT_THE_WORK
from pairflow.inputs.tables.cells import as_text, column_key, per_value, value_key
from pairflow.inputs.tables.limits import MAX_ROWS, require_within
from pairflow.settings.reading import Reading

VOTE = "vote"  # the new column of labels, unless --label names it
ROWS_LOOKED_AT = 500
AGGREGATE = re.compile("majority|gold|final|consensus|aggregat|mean|average|median")
SUMMARIES = {"total", "totals", "sum", "average", "mean"}
NO_ANSWER = re.compile(f"{ABOUT_THE_WORK.pattern}|finished|progress|consent|attention")
IDS_AND_TEXTS = {"id", *USUAL_NAMES["item"], *USUAL_NAMES["annotator"], *USUAL_NAMES["text"]}


def require_matches(globs: Sequence[str], names: Collection[str], flag: str) -> None:
    for glob in globs:
        if not any(_fits(name, glob) for name in names):
            raise InputError(f"{flag}: no column fits {glob!r}. The columns are {some(names, 60)}.")


def columns_named(table: pd.DataFrame, reading: Reading, notes: Notes) -> list[str]:
    """The columns that --annotator-columns or --item-columns names.

    A wildcard skips ids, texts, summaries and demographics.
    """
    globs = reading.annotator_columns or reading.item_columns
    whole = {glob.casefold() for glob in globs}
    taken = {*map(column_key, filter(None, [reading.item, reading.annotator, *reading.texts]))}
    fitting = [
        name
        for name in table
        if column_key(name) not in taken and any(_fits(name, glob) for glob in globs)
        if name.casefold() in whole or column_key(name) not in IDS_AND_TEXTS
    ]
    columns = [name for name in fitting if name.casefold() in whole or not _is_no_vote(name)]
    columns = columns or fitting
    if not columns:
        raise InputError(
            f"No column of labels fits {some(globs)}. The columns are {some(table, 60)}."
        )
    if left_out := [name for name in fitting if name not in set(columns)]:
        notes.warnings.append(
            f"Read no labels from {some(left_out)}, whose names suggest summaries or demographics. "
            "To read such a column, add its full name after the pattern."
        )
    values = {name: labels_in(table[name]) for name in columns}
    counts = Counter(label for labels in values.values() for label in labels)
    odd = [name for name in columns if {counts[label] for label in values[name]} == {1}]
    if odd and len(odd) < len(columns):
        notes.warnings.append(
            f"Read labels from {some(odd)}, though no other column has any of those values. If "
            f"they are not labels, use a narrower pattern than {some(globs)}."
        )
    return columns


def _fits(name: str, glob: str) -> bool:
    """Match `name` to `glob`, whose brackets may also be literal, as in `Rude? [*]`."""
    name, glob = name.casefold(), glob.casefold()
    return name == glob or fnmatchcase(name, glob) or fnmatchcase(name, glob.replace("[", "[[]"))


def is_aggregate(name: str) -> bool:
    return column_key(name) in USUAL_NAMES["label"] or bool(AGGREGATE.search(column_key(name)))


def _is_no_vote(name: str) -> bool:
    return is_demographic(name) or (_is_short(name) and is_aggregate(name))


def _is_short(name: str) -> bool:
    """A heading that is a whole sentence may hold a word such as `mean` by chance."""
    return len(name.split()) < 4


def alike_columns(table: pd.DataFrame) -> list[str]:
    """The columns that hold the same few values, if there are several."""
    top = table.head(ROWS_LOOKED_AT)
    values = {
        name: labels_in(top[name])
        for name in top
        if not (column_key(name) in IDS_AND_TEXTS or _is_no_vote(name))
        and not (_is_short(name) and any(map(NO_ANSWER.match, words_of(name))))
    }
    values = {name: labels for name, labels in values.items() if len(labels) <= MAX_CLASSES}
    counts = Counter(label for labels in values.values() if len(labels) > 1 for label in labels)
    least = max(2, max(counts.values(), default=0) / 2)
    common = {label for label, count in counts.items() if count >= least}
    alike = [name for name, labels in values.items() if 2 * len(labels & common) > len(labels)]
    return alike if len(alike) > 1 else []


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def warn_of_totals(table: pd.DataFrame, of_labels: list[str], notes: Notes) -> None:
    last = table.iloc[-1].drop(of_labels)  # `average` may also be a label
    if SUMMARIES & {value_key(as_text(cell)) for cell in last}:
        notes.warnings.append("The last row may sum up the others. If so, remove it.")


def row_per_cell(
    table: pd.DataFrame,
    names: Mapping[str, Sequence[str]],
    blocks: Mapping[str, Sequence[str]],
    blank: str = "",
) -> pd.DataFrame:
    """Stack each block of columns into one column, with a row for each cell that is filled in.

    The blocks are equally wide. Each entry of `names` becomes a column too, and has a value for
    each position in a block. A new row has the index of the row that it came from.
    """
    cells = {name: cells_in(table, columns, blank) for name, columns in blocks.items()}
    is_filled = np.any([(found != "").to_numpy() for found in cells.values()], axis=0)
    rows, places = np.nonzero(is_filled.reshape(-1, len(table)).T)
    require_within(len(rows), MAX_ROWS, "cells of labels")
    if not len(rows):
        raise InputError(
            f"The columns {some([*blocks.values()][0])} are blank. Name those that hold the labels."
        )
    made = {name: pd.array(values, "str").take(places) for name, values in names.items()}
    at = places * len(table) + rows
    made |= {name: found.array.take(at).astype("str") for name, found in cells.items()}
    others = table.drop(columns=[name for columns in blocks.values() for name in columns])
    others = others.take(rows)
    return pd.concat([others, pd.DataFrame(made, others.index, dtype="str")], axis=1)


def cells_in(table: pd.DataFrame, columns: Sequence[str], blank: str = "") -> pd.Series:
    """The cells of `columns` as text, column after column. The code `blank` becomes empty."""
    texts = (
        column if column.dtype == "str" else per_value(column).astype("str")
        for _, column in table[list(columns)].items()
    )
    cells = pd.concat(texts, ignore_index=True)
    return per_value(cells, lambda text: "" if text.strip() == blank else text.strip())


def making_way(table: pd.DataFrame, names: Sequence[str], kept: Collection[str]) -> pd.DataFrame:
    """Rename any of `names` to `input_…`, so that a new column can take its name."""
    others = table.drop(columns=list(kept)).head(0)
    taken = filter(None, (find_column(others, name) for name in names))
    return table.rename(columns={name: free_name(table, name, "input_") for name in taken})
