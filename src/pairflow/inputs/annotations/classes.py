"""Turn the labels, as they were written, into classes."""

import re
from collections.abc import Sequence

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.stray_labels import warn_of_strays
from pairflow.inputs.tables.cells import per_value, value_key
from pairflow.settings.reading import Reading

NO_LABEL = {"", "na", "n/a", "#n/a", "nan", "null"}
BINARY = {"0": "0", "no": "0", "false": "0", "1": "1", "yes": "1", "true": "1"}
NUMBER = re.compile(r"-?\d+(\.\d+)?")
MAX_CLASSES = 100
NO_ORDER = "none"
LISTS_OF_LABELS = ("positive", "negative", "order")


def classes_of(written: pd.Series, reading: Reading, notes: Notes) -> pd.Series:
    """Each row's class, or NaN if it has no label. Two-class labels become `0` and `1`.

    `written` is a categorical Series of the labels, named after their column.
    """
    found = list(_spellings(written))
    if not found:
        raise InputError(f"The column {written.name!r} holds no labels. Check --label.")
    if nested := [label for label in written.cat.categories if label.startswith(("[", "{"))]:
        raise InputError(
            f"The column {written.name!r} holds values such as {nested[0][:60]!r}, but pairflow "
            "reads one class per row. It cannot read spans, regions, rankings or several answers "
            "at once. Name another column with --label. In a platform's export, --label "
            f"'{written.name}.OPTION' reads whether that one option was chosen."
        )
    if len(found) > MAX_CLASSES:
        raise InputError(
            f"The column {written.name!r} holds {len(found):,} different values, such as "
            f"{some(found[-3:])}, but labels can have at most {MAX_CLASSES} classes. Name the "
            "column of labels with --label. `pairflow rank` takes ratings on any scale."
        )

    given = {flag: _rejoined(getattr(reading, flag), found) for flag in LISTS_OF_LABELS}
    if not (reading.negative or set(found) <= set(map(value_key, given["order"]))):
        counts = written.value_counts().groupby(value_key).sum()[found]
        unnamed = set(found) - set(map(value_key, given["positive"]))
        warn_of_strays(counts, unnamed, str(written.name), notes)

    def named(flag: str) -> list[str]:
        wanted = list(dict.fromkeys(map(value_key, given[flag])))
        if absent := [label for label in wanted if label not in found]:
            raise InputError(
                f"--{flag} names {absent[0]!r}, which is not in {written.name!r}. "
                f"Choose from its labels: {some(found, 20)}."
            )
        return wanted

    if not reading.positive:
        labels = own_classes(written, reading.order)
        if (classes := list(labels.cat.categories)) != ["0", "1"]:
            kind = "ordered" if labels.cat.ordered else "unordered"
            notes.remarks.append(
                f"The labels are {len(classes)} classes, {kind}: {some(classes, 20)}."
            )
        return labels
    positive = named("positive")
    negative = named("negative") or [label for label in found if label not in positive]
    if both := set(positive) & set(negative):
        raise InputError(f"{some(both)} is in both --positive and --negative. Keep it in one.")
    notes.remarks.append(f"These labels count as negative: {some(negative, 20)}.")
    if neither := [label for label in found if label not in positive + negative]:
        notes.remarks.append(
            "These labels are neither positive nor negative, and are left out: "
            f"{some(neither, 20)}."
        )
    class_of = dict.fromkeys(negative, "0") | dict.fromkeys(positive, "1")
    labels = _as_classes(written, class_of, _may_be_ordered(reading.order))
    return labels.cat.set_categories(["0", "1"])  # even if no label is negative


def own_classes(written: pd.Series, order: Sequence[str]) -> pd.Series:
    """Make each distinct label a class, without merging any into positive and negative."""
    spellings, ordered = _spellings(written), _may_be_ordered(order)
    if order and ordered:
        class_of = {value_key(label): label for label in _rejoined(order, list(spellings))}
        if unlisted := [label for label in spellings if label not in class_of]:
            raise InputError(
                f"--order lacks {some(unlisted, 20)}. It must list every label in {written.name!r}."
            )
    elif BINARY.keys() >= spellings.keys():
        class_of = BINARY
    elif all(map(NUMBER.fullmatch, spellings)):
        class_of = {label: label for label in sorted(spellings, key=float)}
    else:
        class_of, ordered = spellings, False
    return _as_classes(written, class_of, ordered)


def labels_in(column: pd.Series) -> set[str]:
    """The `value_key`s found in a column, except those that mean "no label"."""
    return set(per_value(column, value_key).cat.categories) - NO_LABEL


def _spellings(written: pd.Series) -> dict[str, str]:
    """Map each label's key to its first spelling. The keys are sorted."""
    spellings = {value_key(label): label for label in reversed(written.cat.categories)}
    return {key: spellings[key] for key in sorted(spellings.keys() - NO_LABEL)}


def _may_be_ordered(order: Sequence[str]) -> bool:
    return [value_key(label) for label in order] != [NO_ORDER]


def _as_classes(written: pd.Series, class_of: dict[str, str], ordered: bool) -> pd.Series:
    labels = per_value(written, lambda label: class_of.get(value_key(label), ""))
    return labels.cat.set_categories(list(dict.fromkeys(class_of.values())), ordered)


def _rejoined(parts: Sequence[str], labels: Sequence[str]) -> list[str]:
    """A flag's value is split at commas, so put a label that contains commas back together.

    Parts that are all labels by themselves stay separate.
    """
    with_commas = {
        tuple(map(value_key, label.split(","))): label for label in labels if "," in label
    }
    whole: list[str] = []
    while parts:
        runs = (parts[:size] for size in range(len(parts), 1, -1))
        for run in runs:
            keys = tuple(map(value_key, run))
            label = with_commas.get(keys) or value_key(",".join(run))  # `0,5` is 0.5
            if label in labels and not set(keys) <= set(labels):
                spaced = ", ".join(run)
                whole.append(spaced if value_key(spaced) == label else label)
                break
        else:
            whole += (run := parts[:1])
        parts = parts[len(run) :]
    return whole
