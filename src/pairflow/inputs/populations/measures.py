"""Choose the column that holds the amounts, and parse its numbers."""

import math
import re

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.populations.counts import Counts
from pairflow.inputs.tables.amounts import amounts_in
from pairflow.inputs.tables.cells import column_key, per_value, value_key

PLAIN_AMOUNTS = ["count", "share", "percent", "percentage", "pct", "proportion"]
WEIGHTS = re.compile(r"\w*(weight|wgt|wght|gewicht)|\w*wt|wt(ss|int|final)\w*|pwgtp")
SHARES = re.compile(r"%|.*(%|percent|prozent).*|share|pct?|proportion|anteil")
NAMES_OF_AMOUNTS = re.compile(
    rf"{'|'.join(PLAIN_AMOUNTS)}|%|n|obsvalue|observation(value)?|value|estimate|number|frequency"
    rf"|(total)?pop(ulation)?|persons|people|counts|.*anzahl|wert|bevölkerung|{WEIGHTS.pattern}"
)
NOTHING = re.compile(r"[-–—]")  # as Destatis and the ONS write a zero
UNPUBLISHED = re.compile(r"|:( [a-z]+)?|[./xX*]+|\(X\)|\[[a-z]\]")
SUM_TOLERANCE = 0.010001


def is_share(name: str) -> bool:
    return bool(SHARES.fullmatch(value_key(name)))


def numbers_of(counts: Counts, what: str) -> tuple[pd.Series, bool]:
    """The amounts, NaN where none is published, and whether they are shares."""
    is_filled = counts.amounts != ""
    name = is_filled.sum().idxmax() if counts.is_plain else is_filled.columns[0]
    return _parsed(counts, name, what)


def check_rivals(counts: Counts, numbers: pd.Series, what: str, notes: Notes) -> None:
    """Refuse or warn if another column of amounts gives different shares than `numbers`."""
    for other in counts.amounts.columns.drop(numbers.name):
        if not _disagree(numbers, counts, other):
            continue
        fact = f"The columns {some([numbers.name, other])} give different shares of {what}."
        if not counts.is_plain or column_key(other) in PLAIN_AMOUNTS:
            raise InputError(f"{fact} Choose one with --amount.")
        notes.warnings.append(
            f"{fact} The first was used for the population. To use the other, name it with "
            "--amount."
        )


def _parsed(counts: Counts, name: str, what: str) -> tuple[pd.Series, bool]:
    cells = per_value(counts.amounts[name], _figure)
    written = cells[cells != ""]
    units = (
        [] if counts.is_plain else [of.iloc[0] for _, of in counts.cells.items() if _is_unit(of)]
    )
    are_shares = any(map(is_share, [name, *units]))
    are_shares |= column_key(name) != "count" and cells.cat.categories.str.contains("%").any()
    numbers = amounts_in(written, what, are_counts=not (are_shares or counts.is_sample))
    return numbers.reindex(cells.index).rename(name), are_shares


def _is_unit(column: pd.Series) -> bool:
    return bool(re.search("unit|uom|measure|column", str(column.name).lower()))


def _figure(cell: str) -> str:
    if NOTHING.fullmatch(cell := cell.strip()):
        return "0"
    # Strip Eurostat's flags. Leave `5 m` and `5 k` alone, so that they are refused later.
    return "" if UNPUBLISHED.fullmatch(cell) else re.sub(r"(?<=\d) [bdeipsu]{1,3}$", "", cell)


def _disagree(numbers: pd.Series, counts: Counts, name: str) -> bool:
    try:
        other, are_shares = _parsed(counts, name, "")
    except InputError:
        return False
    other = other[numbers.index]
    if not (numbers.any() and other.any()) or (other.isna().any() and not counts.is_sample):
        return False
    gap = (numbers / numbers.sum() - other / other.sum()).abs().max()
    # Percentages that make no single whole, such as those within each sex, may differ from counts.
    is_rival = not are_shares or makes_a_whole(other.sum())
    rounding = max(min(step_of(of) / of.sum(), 0.01) for of in (numbers, other))
    return bool(is_rival and gap > (1e-9 if counts.is_sample else rounding))


def is_whole(total: float, whole: float) -> bool:
    return abs(total / whole - 1) < SUM_TOLERANCE


def makes_a_whole(total: float) -> bool:
    return is_whole(total, 1) or is_whole(total, 100)


def step_of(numbers: pd.Series) -> float:
    """What the numbers were rounded to: the largest step that divides them all."""
    known = numbers.dropna().to_numpy()
    millionths = np.round(known * 1e6).astype(np.int64) if known.max(initial=0) < 1e12 else [10**6]
    return (math.gcd(*map(int, np.unique(millionths))) or 1) / 1e6


def rounding_error(total: pd.Series, parts: pd.Series, step: float) -> pd.Series:
    """The most that a sum of `parts` numbers, each rounded to `step`, may differ from `total`.

    A little is added, because offices also blur small counts on purpose.
    """
    return np.minimum((parts + 1) * step / 2, total / 100) + total * 1e-4
