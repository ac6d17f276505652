"""Find and count the rows that are marked as rejected, withdrawn or unfinished."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import or_

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import listed
from pairflow.inputs.annotations.classes import NO_LABEL
from pairflow.inputs.tables.cells import column_key, per_value, value_key
from pairflow.settings.reading import Reading

# A merge of two tables leaves `Status_x` and `Status_y`, or `Status.1`.
OF_A_REVIEW = (
    "((review(er)?|qa|qc|annotation)(status|state|result|decision|outcome|verdict)|lastaction)"
    "[xy1]?"
)
STATUS = f"(prolific|submission|approval|worker)?status[xy1]?|{OF_A_REVIEW}"
WITHDRAWN = "returned|rejected|withdrawn"
UNFINISHED = "timed out|screened out"
STATUS_WORDS = (
    f"{WITHDRAWN}|{UNFINISHED}|(partially )?approved|awaiting review|active|reserved"
    "|accepted|submitted|completed?|pending|fixed and accepted|updated|(un|not )?reviewed"
)
ROWS_LOOKED_AT = 1_000
MOST_STATUSES = 20


def has_any(keys: str) -> Callable[[Collection[str]], bool]:
    """A test of a table's column names. `keys` are separated by spaces."""
    return lambda names: not set(keys.split()).isdisjoint(map(column_key, names))


@dataclass(frozen=True)
class Mark:
    meaning: str  # describes the marked rows in a message
    column: str  # a pattern of column keys
    values: str  # a pattern of values, in lower case with spaces between the words
    # Tests a table's column names, for marks whose own column name is not specific to the platform.
    applies: Callable[[Collection[str]], bool] = lambda _: True
    rejects: bool = True  # if False, the rows are kept, with a warning
    # If True, the mark also counts where `applies` fails, provided that the column holds only
    # statuses of the work.
    may_stand_alone: bool = False
    others: str = ".*"  # a pattern that the column's other values must fit
    # Given the labels, tells whether the marked value is really a class, and so rejects nothing.
    is_a_class: Callable[[pd.Series, Reading], bool] | None = None


OF_ANY_TABLE = Mark(
    "marked as rejected, withdrawn or cancelled",
    "(is|was)?(rejected|withdrawn|cancell?ed)",
    "true|yes|1",
    rejects=False,
    others="false|no|0",
)


@dataclass(frozen=True)
class Marked:
    mark: Mark
    column: str
    rows: pd.Series  # a mask


def marked_rows(
    table: pd.DataFrame, known: list[Mark], is_about_work: Callable[[str], bool] = lambda _: False
) -> Iterator[Marked]:
    """Find the `known` marks in `table`.

    `is_about_work` decides on a status column in a table that shows no sign of its platform.
    """
    names = list(table)
    any_column = re.compile("|".join(mark.column for mark in known))
    for name in (name for name in names if any_column.fullmatch(column_key(name))):
        marks = [mark for mark in known if re.fullmatch(mark.column, column_key(name))]
        marks = [mark for mark in marks if mark.applies(names) or mark.may_stand_alone]
        if not marks or (marks[0].column == STATUS and _has_many_values(table[name])):
            continue
        words = per_value(table[name], _words)
        for mark in marks:
            found = _fitting(words, mark.values)
            if not (found and _all_fit(words, f"{mark.values}|{mark.others}")):
                continue
            if mark.applies(names) or (_all_fit(words, STATUS_WORDS) and is_about_work(name)):
                yield Marked(mark, name, words.isin(found))


def any_of(found: Iterable[Marked], index: pd.Index) -> pd.Series:
    return reduce(or_, (marked.rows for marked in found), pd.Series(False, index))


def kept_rows(found: list[Marked], index: pd.Index, reading: Reading, notes: Notes) -> pd.Series:
    """A row with several marks is counted once, under the first."""
    keep, causes = pd.Series(True, index), []
    for meaning, rows in _by_meaning(marked for marked in found if marked.mark.rejects).items():
        if count := (rows & keep).sum():
            causes.append(f"{count:,} {meaning}")
            keep &= ~rows
    fact = f"{(~keep).sum():,} of {len(keep):,} rows: {listed(causes)}."
    if causes and reading.keep_rejected:
        notes.remarks.append(f"As asked, kept {fact}")
    elif causes and not keep.any():
        raise InputError(f"No row is left: {listed(causes)}. To use them, add --keep-rejected.")
    elif causes:
        notes.warnings.append(f"Left out {fact} To keep them, add --keep-rejected.")
    for meaning, rows in _by_meaning(marked for marked in found if not marked.mark.rejects).items():
        if count := (rows & keep).sum():
            notes.warnings.append(
                f"{count:,} rows are {meaning}. They were kept, so remove any that should not "
                "count."
            )
    return keep | reading.keep_rejected


def _by_meaning(found: Iterable[Marked]) -> dict[str, pd.Series]:
    masks: dict[str, pd.Series] = {}
    for marked in found:
        masks[marked.mark.meaning] = marked.rows | masks.get(marked.mark.meaning, False)
    return masks


def _has_many_values(column: pd.Series) -> bool:
    """A column named `status` may hold the text of a post, and is then not worth searching."""
    return bool(per_value(column.head(ROWS_LOOKED_AT)).nunique() > MOST_STATUSES)


def _words(value: str) -> str:
    return value_key(value).replace("-", " ")


def matching(column: pd.Series, pattern: str) -> pd.Series:
    words = per_value(column, _words)
    return words.isin(_fitting(words, pattern))


def _all_fit(words: pd.Series, pattern: str) -> bool:
    return all(re.fullmatch(pattern, word) for word in set(words.cat.categories) - NO_LABEL)


def _fitting(words: pd.Series, pattern: str) -> list[str]:
    return [word for word in words.cat.categories if re.fullmatch(pattern, word)]
