"""Warn of labels that look like typos or codes: `rude.` beside `rude`, or `inf` among ratings."""

import difflib
import math
import re
from collections.abc import Collection

import pandas as pd

from pairflow.base.notes import Notes
from pairflow.base.prose import some

RARE = 0.1  # a misspelling has at most this share of the correct label's rows
ALIKE = 0.75  # the least similarity between a misspelling and the correct label
PUNCTUATION = ".,;:!?'\"`* "
NO_RATING = re.compile(r"[+-]?inf(inity)?|#.+[!?]")  # the last are a spreadsheet's errors
USUAL_CODES = {"-9", "99", "-99", "999", "-999", "9999", "-9999"}  # for no answer
TOP_OF_SMALL_SCALES = 10
NEGATION = re.compile(r"(not|non|no|un|in|im|ir|dis|a)[ -]?")


def warn_of_strays(counts: pd.Series, suspects: Collection[str], column: str, notes: Notes) -> None:
    """`counts` has the number of rows for each label's key. Only `suspects` can get a warning."""
    odd = _out_of_scale(counts)
    strays = [
        label
        for label in counts.index
        if label in suspects and (label in odd or _is_misspelt(label, counts))
    ]
    if strays:
        notes.warnings.append(
            f"In {column!r}, {some(strays)} ({counts[strays].sum():,} of {counts.sum():,} rows) "
            "may be a typo or a code for no answer, but counts as a label. If it is not one, "
            "correct those cells, or list the real labels with --positive and --negative."
        )


def _out_of_scale(counts: pd.Series) -> set[str]:
    numbers = pd.to_numeric(counts.index.to_series(), errors="coerce")
    is_rating = (numbers.abs() < math.inf) | counts.index.isin(["yes", "no", "true", "false"])
    odd = set(filter(NO_RATING.fullmatch, counts.index))
    if is_rating.sum() > 1 and counts[~is_rating].sum() <= max(1, RARE * counts.sum()):
        odd |= set(counts.index[~is_rating])
    others = numbers[is_rating & ~counts.index.isin(USUAL_CODES)]
    if others.between(-TOP_OF_SMALL_SCALES / 2, TOP_OF_SMALL_SCALES).all():
        odd |= USUAL_CODES
    return odd


def _is_misspelt(label: str, counts: pd.Series) -> bool:
    if label != (bare := label.strip(PUNCTUATION)) and bare in counts:
        return True
    return any(
        difflib.SequenceMatcher(None, label, usual).ratio() >= ALIKE
        and re.findall(r"\d", label) == re.findall(r"\d", usual)
        and len(label.split()) == len(usual.split())
        and not NEGATION.fullmatch(
            label.removesuffix(usual) if len(label) > len(usual) else usual.removesuffix(label)
        )
        for usual in counts.index[RARE * counts >= counts[label]]
        if re.search(r"[^\W\d]", usual)
    )
