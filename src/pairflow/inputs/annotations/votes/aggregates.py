"""Whether values behave as votes do, and which column sums them up."""

from collections import Counter
from statistics import fmean, median

import pandas as pd

from pairflow.inputs.annotations.classes import BINARY, NO_LABEL
from pairflow.inputs.annotations.columns import MOST_GUESSED_CLASSES
from pairflow.inputs.tables.cells import as_text, value_key

AGREEMENT = 0.9  # of the rows, for a column to be the votes' aggregate


def _key(label: str) -> str:
    return BINARY.get(key := value_key(label), key)


def keys_of(votes: list[str]) -> list[str]:
    return [key for key in map(_key, votes) if key not in NO_LABEL]


def are_few(votes: list[list[str]]) -> bool:
    distinct = {vote for row in votes for vote in row}
    is_flat = not any(vote.startswith(("{", "[")) for vote in distinct)
    return is_flat and 0 < len(set(keys_of(list(distinct)))) <= MOST_GUESSED_CLASSES


def are_like(votes: list[list[str]], top: pd.DataFrame, names: list[str]) -> bool:
    """Whether they are spelt as the labels in `names` are, and are no counts of each class."""
    keys = list(map(keys_of, votes))
    if labels := {_key(cell) for name in names for cell in top[name].map(as_text)}:
        return all(labels.issuperset(row) for row in keys)
    are_counts = all(vote.isdecimal() for row in keys for vote in row)
    return not (are_counts and len({sum(map(int, row)) for row in keys}) == 1)


def ever_agree(votes: list[list[str]]) -> bool:
    """Unlike one person's choice of several classes, or the parts of `Yes, very`."""
    return any(len(set(row)) < len(row) for row in map(keys_of, votes))


def aggregate_of(votes: list[list[str]], top: pd.DataFrame, names: list[str]) -> str | None:
    """The first of `names` that holds each row's majority, mean or median."""
    keys = list(map(keys_of, votes))
    if not ever_agree(votes):
        return None  # one vote for each class would fit any label
    for name in names:
        fits: dict[str, list[bool]] = {}  # by label, since a rare class must fit too
        for row, label in zip(keys, map(_key, map(as_text, top[name])), strict=True):
            if row and label not in NO_LABEL:
                fits.setdefault(label, []).append(_sums_up(row, label))
        if len(fits) > 1 and fmean(map(fmean, fits.values())) >= AGREEMENT:
            return name
    return None


def _sums_up(votes: list[str], label: str) -> bool:
    counts = Counter(votes)
    if counts[label] == max(counts.values()):
        return True
    try:
        numbers, number = list(map(float, votes)), float(label)
    except ValueError:
        return False
    rounding = 0.5 * 10 ** -len(label.partition(".")[2])
    return number == median(numbers) or abs(number - fmean(numbers)) <= rounding + 1e-9
