"""From labels as they were written to classes."""

import re

import pandas as pd

from pairflow.errors import InputError
from pairflow.notes import Notes
from pairflow.spelling import per_value, some, value_key

NO_LABEL = {"", "na", "n/a", "#n/a", "nan", "null"}
BINARY = {"0": "0", "no": "0", "false": "0", "1": "1", "yes": "1", "true": "1"}
NUMBER = re.compile(r"-?\d+(\.\d+)?")
MAX_CLASSES = 100


def classes_of(column: pd.Series, positive: list[str], notes: Notes) -> pd.Series:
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
    if positive:
        wanted = set(map(value_key, positive))
        if absent := sorted(wanted.difference(found)):
            raise InputError(
                f"--positive names {absent[0]!r}, which is not in {column.name!r}. "
                f"Choose from its labels: {some(found, 20)}."
            )
        negative = [label for label in found if label not in wanted]
        notes.remarks.append(f"These labels count as negative: {some(negative, 20)}.")
        class_of, classes = {label: str(int(label in wanted)) for label in found}, ["0", "1"]
    elif BINARY.keys() >= set(found):
        class_of, classes = BINARY, ["0", "1"]
    elif all(map(NUMBER.fullmatch, found)):
        class_of, classes = {label: label for label in found}, sorted(found, key=float)
    else:
        class_of = {label: spellings[label] for label in found}
        classes = list(class_of.values())
    if classes != ["0", "1"]:
        notes.remarks.append(f"The labels are {len(classes)} classes: {some(classes, 20)}.")
    return per_value(typed, lambda label: class_of.get(value_key(label), "")).cat.set_categories(
        classes
    )
