"""Several models' predictions: files or columns of probabilities, labels or ratings."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.places import errors_headed
from pairflow.base.prose import some
from pairflow.data.crowd import Crowd
from pairflow.data.labels import Classes, Predictions
from pairflow.inputs.annotations.classes import NO_LABEL
from pairflow.inputs.annotations.columns import find_column
from pairflow.inputs.predictions import reader as read
from pairflow.inputs.predictions.confidences import labels_named_after
from pairflow.inputs.predictions.per_annotator import (
    PerAnnotator,
    differ_by_annotator,
    ids_in,
    per_annotator,
)
from pairflow.inputs.predictions.scales import Scale, as_distributions, usual_scale
from pairflow.inputs.tables.cells import per_value, value_key
from pairflow.inputs.tables.read import Table, name_of
from pairflow.settings.validation import unknown

MAX_MODELS = 40
ANNOTATIONS = "the annotations"
Files = Table | Sequence[Table] | Mapping[str, Table]
Result = TypeVar("Result")


@dataclass(frozen=True)
class Judge:
    """Where one model's predictions are."""

    origin: str
    table: pd.DataFrame
    ids: pd.DataFrame  # each row's `item`, and any `annotator`
    column: str | None  # None if the table has `score`, `prediction` or `p_<class>`


def files_by_name(given: Files | None) -> dict[str, Table]:
    if isinstance(given, Mapping):
        return {str(name): table for name, table in given.items()}
    if given is None:
        return {}
    return _named_after_files(given if isinstance(given, list | tuple) else [given])


def _named_after_files(sources: Sequence[Table]) -> dict[str, Table]:
    """Name each model after its file, with as much of the path as tells it from the others.

    A DataFrame has no name, and is numbered. So is a Series, unless it has a name of its own.
    """
    paths = [
        Path(source if isinstance(source, Path | str) else f"model {number}")
        for number, source in enumerate(sources, 1)
    ]
    stems = [path.name.removesuffix(".gz").rsplit(".", 1)[0] for path in paths]
    own = [
        source.name if isinstance(source, pd.Series) and isinstance(source.name, str) else ""
        for source in sources
    ]
    ways = [[name or stem for name, stem in zip(own, stems, strict=True)], stems]
    for depth in range(1, max((len(path.parts) for path in paths), default=0) + 1):
        ways.append(["/".join(path.parts[-depth:]) for path in paths])
    for names in ways:
        if len(set(names)) == len(names):
            return dict(zip(names, sources, strict=True))
    raise InputError("--predictions names a file twice. Name each once.")


def read_judges(
    files: Mapping[str, Table],
    columns: Sequence[str],
    scales: dict[str, Scale],
    crowd: Crowd,
    notes: Notes,
) -> dict[str, Predictions | PerAnnotator]:
    """Each model's predictions for the annotated items."""

    def of_annotated(values: pd.DataFrame, said: Notes) -> Predictions | PerAnnotator:
        if differ_by_annotator(values):
            return per_annotator(values, crowd, said)
        return read.predictions_in(values.drop(columns="annotator", errors="ignore"), crowd, said)

    return read_each(files, columns, scales, crowd, notes, of_annotated)


def read_each(
    files: Mapping[str, Table],
    columns: Sequence[str],
    scales: dict[str, Scale],
    crowd: Crowd,
    notes: Notes,
    finish: Callable[[pd.DataFrame, Notes], Result],
) -> dict[str, Result]:
    """Pass each model's rows to `finish`: their ids, and `p_<class>`, `call` or both.

    `scales` has each model's scale. The one under "" holds for the models that have none.
    A scale that is guessed is added to `scales`.
    `columns` are looked for in the annotations too, if the crowd has kept its raw rows.
    """
    found = list(islice(_judges(files, columns, crowd, notes), MAX_MODELS + 1))
    if len(found) > MAX_MODELS:
        raise InputError(f"There are more models than the limit of {MAX_MODELS}. Score fewer.")
    counts = Counter(name for name, _, _ in found)
    judges = {
        f"{file}: {name}" if counts[name] > 1 and judge.column else name: judge
        for name, file, judge in found
    }
    for name in scales.keys() - {"", *judges}:
        raise InputError(f"--scale: {unknown('model', name, judges)}")
    models = {}
    for name, judge in judges.items():
        with errors_headed(f"For the model {name!r}, in {judge.origin}"):
            values = _values(judge, scales.get(name, scales.get("")), crowd, said := Notes())
            if "scale" in values.attrs:  # it may be a guess, and thresholds are on it
                scales[name] = values.attrs.pop("scale")
            values = values.join(judge.ids)
            if judge.origin == ANNOTATIONS:
                values = _once_per_item(values)
            models[name] = finish(values, said)
        notes.remarks.append(f"{name}: {' '.join(said.remarks)}")
        notes.warnings += [f"{name}: {text}" for text in said.warnings]
    return models


def _judges(
    files: Mapping[str, Table], columns: Sequence[str], crowd: Crowd, notes: Notes
) -> Iterator[tuple[str, str, Judge]]:
    """Each model, with its name and its file's. Look in the files, then in the annotations."""
    unplaced, seen = list(columns), []
    for file, source in files.items():
        with errors_headed(f"For the predictions {file!r}"):
            table, items = read.read_with_items(source, crowd, notes, columns)
            ids = ids_in(table, items, crowd)
        if isinstance(source, pd.Series):  # like any one column: labels, probabilities or ratings
            yield file, file, Judge("the Series", table, ids, table.columns[-1])
            continue
        present = [name for name in columns if _has(table, name, crowd)]
        for name in present:
            yield name, file, Judge(name_of(source), table, ids, name)
        if not present:
            yield file, file, Judge(name_of(source), table, ids, None)
        unplaced = [name for name in unplaced if name not in present]
        seen += list(table)
    rows = pd.DataFrame() if crowd.raw is None else crowd.raw
    roles = [role for role in ("item", "annotator") if crowd.columns[role]]
    for name in unplaced:
        if find_column(rows, name) == crowd.columns["label"]:
            raise InputError(
                f"--score: {name!r} was read as the annotators' labels. Name theirs with --label."
            )
        if not _has(rows, name, crowd):
            raise InputError(f"--score: {unknown('column', name, [*seen, *rows][:60])}")
        yield name, ANNOTATIONS, Judge(ANNOTATIONS, rows, crowd.rows[roles].astype("str"), name)


def _by_class(column: str, crowd: Crowd) -> list[str]:
    return [f"{column}_{name}" for name in crowd.rows["label"].cat.categories]


def _has(table: pd.DataFrame, column: str, crowd: Crowd) -> bool:
    by_class = (find_column(table, name) for name in _by_class(column, crowd))
    return bool(
        find_column(table, column) or all(by_class) or read.label_columns(table, column, crowd)
    )


def _values(judge: Judge, scale: Scale | None, crowd: Crowd, notes: Notes) -> pd.DataFrame:
    table, classes = judge.table, crowd.classes
    column = find_column(table, judge.column or "score")
    if column and classes.binary and not scale:
        if not judge.column:
            read.require_one_answer(table, column, crowd)
        beside = table
        if judge.origin == ANNOTATIONS:  # most of their columns are not the model's
            beside = table[[column, *labels_named_after(column, table)]]
        read.require_chances(beside, column, judge.ids, crowd, notes)
    if column and (judge.column or scale or _holds_ratings(table, column, classes)):
        return _one_column(table[column], scale, crowd, notes)
    if scale:
        raise InputError("--scale needs one column of ratings. Name it with --score.")
    prefix = judge.column or "p"
    if not column and (by_label := read.label_columns(table, prefix, crowd)):
        if by_label.keys() == {find_column(table, name) for name in _by_class(prefix, crowd)}:
            raise InputError(read.swapped(by_label))
        positive = [name for name, code in by_label.items() if code]
        notes.remarks.append(f"Read as probabilities, the positive class's from {some(positive)}.")
        return read.of_labels(table, by_label)
    try:
        if judge.column:
            found = read.of_each_class(table, _by_class(judge.column, crowd), classes)
        else:
            found = read.usual_columns(table, crowd)
    except InputError as error:
        raise InputError(f"{error} Or name another column with --score.") from None
    notes.remarks.append("Read as labels." if list(found) == ["call"] else "Read as probabilities.")
    return found


def _holds_ratings(table: pd.DataFrame, column: str, classes: Classes) -> bool:
    """Whether a file's `score` is something other than the probability of the positive class."""
    if not classes.binary:
        return not any(find_column(table, name) for name in ["prediction", *classes.columns])
    return not read.as_numbers(table[column])[0].dropna().between(0, 1).all()


def _one_column(column: pd.Series, scale: Scale | None, crowd: Crowd, notes: Notes) -> pd.DataFrame:
    classes = crowd.classes
    numbers, cells = read.as_numbers(column)
    if not scale:
        used = per_value(column).cat.categories
        is_labels = any(
            all(key in words or key in NO_LABEL for key in map(value_key, used))
            for words in read.spellings(crowd)
        )
        if is_labels or not numbers.count():
            notes.remarks.append("Read as labels.")
            return read.as_calls(column, crowd)
    if (words := cells[~np.isfinite(numbers[cells.index])]).size:
        raise InputError(
            f"{column.name!r} holds {some(words.unique(), 3)} among its numbers. "
            "Leave a cell blank where the model gave no answer."
        )
    if numbers.dropna().between(0, 1).all() and not (scale and scale.is_named):
        if not classes.binary:
            raise InputError(
                f"{column.name!r} runs from 0 to 1, but no class is the positive one. Name it with "
                "--positive, give a column per class, or give ratings a --scale MODEL=0,1."
            )
        if not scale:
            notes.remarks.append("Read as probabilities.")
            return read.of_two_classes(column)
        if (scale.low, scale.high) != (0, 1):
            raise InputError(
                "Its values look like probabilities or labels, not ratings. Name the models that "
                "the scale is for, as in --scale MODEL=1,10."
            )
    scale = scale or usual_scale(numbers, notes)
    found = as_distributions(numbers, scale, classes, notes)
    found.attrs["scale"] = scale
    return found


def _once_per_item(values: pd.DataFrame) -> pd.DataFrame:
    """A column of the annotations may be filled in on only one of an item's rows."""
    is_blank = values.isna().any(axis=1)
    return values[~(is_blank & values["item"].isin(values["item"][~is_blank].unique()))]
