"""From labels as they were written to classes."""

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


def classes_of(column: pd.Series, reading: Reading, notes: Notes) -> pd.Series:
    """A class per row, NaN where there is no label. Two-class labels become `0` and `1`."""
    typed = per_value(column)
    spellings = {value_key(label): label for label in reversed(typed.cat.categories)}
    found = sorted(spellings.keys() - NO_LABEL)
    if not found:
        raise InputError(f"The column {column.name!r} holds no labels. Check --label.")
    if len(found) > MAX_CLASSES or any(label.startswith(("[", "{")) for label in found):
        raise InputError(
            f"The column {column.name!r} holds {len(found):,} different values, such as "
            f"{some(found[-3:])}. It needs one class per row, out of at most {MAX_CLASSES}: "
            "check --label."
        )

    given = {flag: _rejoined(getattr(reading, flag), found) for flag in LISTS_OF_LABELS}
    if not (reading.negative or set(found) <= set(map(value_key, given["order"]))):
        counts = typed.value_counts().groupby(value_key).sum()[found]
        unnamed = set(found) - set(map(value_key, given["positive"]))
        warn_of_strays(counts, unnamed, str(column.name), notes)

    def named(flag: str) -> list[str]:
        wanted = list(dict.fromkeys(map(value_key, given[flag])))
        if absent := [label for label in wanted if label not in found]:
            raise InputError(
                f"--{flag} names {absent[0]!r}, which is not in {column.name!r}. "
                f"Choose from its labels: {some(found, 20)}."
            )
        return wanted

    ordered = [value_key(label) for label in reading.order] != [NO_ORDER]
    if reading.positive:
        positive = named("positive")
        negative = named("negative") or [label for label in found if label not in positive]
        if both := set(positive) & set(negative):
            raise InputError(f"{some(both)} is in both --positive and --negative. Keep it in one.")
        notes.remarks.append(f"These labels count as negative: {some(negative, 20)}.")
        if neither := [label for label in found if label not in positive + negative]:
            notes.remarks.append(f"These count as no label: {some(neither, 20)}.")
        class_of, classes = dict.fromkeys(negative, "0") | dict.fromkeys(positive, "1"), ["0", "1"]
    elif reading.order and ordered:
        class_of = {value_key(label): label for label in given["order"]}
        classes = list(class_of.values())
        if unlisted := [label for label in found if label not in class_of]:
            raise InputError(f"--order lacks {some(unlisted, 20)} of {column.name!r}. List all.")
    elif BINARY.keys() >= set(found):
        class_of, classes = BINARY, ["0", "1"]
    elif all(map(NUMBER.fullmatch, found)):
        class_of, classes = {label: label for label in found}, sorted(found, key=float)
    else:
        class_of, ordered = {label: spellings[label] for label in found}, False
        classes = list(class_of.values())
    if classes != ["0", "1"]:
        kind = "ordered" if ordered else "unordered"
        notes.remarks.append(f"The labels are {len(classes)} classes, {kind}: {some(classes, 20)}.")
    labels = per_value(typed, lambda label: class_of.get(value_key(label), ""))
    return labels.cat.set_categories(classes, ordered)


def _rejoined(parts: Sequence[str], labels: Sequence[str]) -> list[str]:
    """A flag is cut at each comma. Join the parts that are no labels unless they are one."""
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
