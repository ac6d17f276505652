"""A row per item that holds several annotators' votes, in numbered columns or in a list."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean, median

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.formats.cells import as_text, column_key, per_value, value_key
from pairflow.formats.limits import MAX_ROWS, require_within
from pairflow.reading.classes import BINARY, NO_LABEL
from pairflow.reading.columns import (
    MOST_GUESSED_CLASSES,
    PEOPLE,
    USUAL_NAMES,
    find_column,
    free_name,
)
from pairflow.settings.options import Reading

ROWS_LOOKED_AT = 500
AGREEMENT = 0.9  # of the rows, for a column to be the votes' aggregate
FEWEST_UNNAMED_ROWS = 6  # on fewer, columns could match a label's majority by chance
PERSON = "|".join([*PEOPLE.split(), "judge", "ann", "annot", "expert", "reviewer", "turker"])
VOTE = "|".join([*sorted(USUAL_NAMES["label"]), "response"])
OF_PERSON = re.compile(f"({PERSON})s?(ids?)?")
OF_VOTE = re.compile(f"({PERSON})?s?({VOTE})s?({PERSON})?|[ar]")
OF_ANNOTATOR = re.compile("annot|rater|coder|label+er|judge")
ONLY_VOTES = re.compile(f"({PERSON})s?({VOTE})s|votes|ratings|annotations|judge?ments")
AGGREGATE = re.compile("majority|gold|final|consensus|aggregat|mean|average|median")
SUMMARIES = {"total", "totals", "sum", "average"}
NUMBERING = re.compile(r"\d+|(?<=[_ .])[A-Za-z]$|(?<=[a-z])[A-Z]$")


@dataclass(frozen=True)
class Votes:
    columns: list[str]  # one per annotator, or a single one of lists
    aggregate: str | None
    ids: list[str]  # likewise, of their annotators, if the file has them


def with_a_row_per_vote(
    rows: pd.DataFrame, reading: Reading, needs_ids: bool, notes: Notes
) -> tuple[pd.DataFrame, Reading]:
    """Unchanged, unless the rows hold votes. Each new row has the index of the row it came from."""
    top = rows.head(ROWS_LOOKED_AT)
    people = [name for name in top if column_key(name) in USUAL_NAMES["annotator"]]
    if reading.annotator:
        people = [find_column(top, reading.annotator) or ""]
    if not all(name and _lists_in(top[name]) is not None for name in people):
        return rows, reading
    aggregates = [
        name
        for name in top
        if column_key(name) in {*USUAL_NAMES["label"], column_key(reading.label)}
        or AGGREGATE.search(column_key(name))
    ]
    found = [*_in_lists(top, aggregates, people), *([] if people else _in_columns(top, aggregates))]
    found = [votes for votes in found if votes.ids or not needs_ids]
    named = reading.label and column_key(reading.label)
    wanted = [votes for votes in found if named in (None, column_key(_label_name(rows, votes)))]
    if len(wanted) != 1:
        if not needs_ids:
            _warn_of_unread(top, found, aggregates, reading, notes)
        return rows, reading
    votes, label = wanted[0], _label_name(rows, wanted[0])
    beside = f", and not their aggregate {votes.aggregate!r}" if votes.aggregate else ""
    notes.remarks.append(f"Read the votes in {some(votes.columns)}{beside}, as a row for each.")
    if SUMMARIES & {value_key(as_text(cell)) for cell in rows.iloc[-1]}:
        notes.warnings.append("The last row may sum up the others. If so, remove it.")
    if len(votes.columns) == 1:
        rows, annotator = _exploded(rows, votes), next(iter(votes.ids), None)
    else:
        rows, annotator = _melted(rows, votes, label, notes), "annotator"
    return rows, reading.model_copy(update={"label": label, "annotator": annotator})


def _label_name(rows: pd.DataFrame, votes: Votes) -> str:
    if len(votes.columns) == 1:
        return votes.columns[0]
    return free_name(rows, "vote", "each_") if find_column(rows, "vote") else "vote"


def _in_columns(top: pd.DataFrame, aggregates: list[str]) -> Iterator[Votes]:
    families: dict[str, list[str]] = {}
    for name in top:
        if len(NUMBERING.findall(name)) == 1:
            families.setdefault(column_key(NUMBERING.sub("", name)), []).append(name)
    families = {stem: names for stem, names in families.items() if len(names) > 1}
    of_votes = [stem for stem in families if OF_VOTE.fullmatch(stem)]
    of_people = [stem for stem in families if OF_PERSON.fullmatch(stem)]
    for stem in of_votes or of_people:
        names = families[stem]
        if not _are_few(votes := top[names].map(as_text).to_numpy().tolist()):
            continue
        numbers = list(map(NUMBERING.findall, names))
        others = (families[other] for other in of_people if other != stem)
        ids = next((ids for ids in others if list(map(NUMBERING.findall, ids)) == numbers), [])
        aggregate = _aggregate_of(votes, top, aggregates)
        # `label_1, label_2` alone could be a column per class, and `user_1, user_2` two ids.
        if aggregate or ids or (OF_ANNOTATOR.search(stem) and _are_like(votes, top, aggregates)):
            yield Votes(names, aggregate, ids)


def _in_lists(top: pd.DataFrame, aggregates: list[str], people: list[str]) -> Iterator[Votes]:
    lists = {name: found for name in top if (found := _lists_in(top[name])) is not None}
    of_people = people or [name for name in lists if OF_PERSON.fullmatch(_last_key(name))]
    aggregates = [name for name in aggregates if name not in lists]
    for name, votes in lists.items():
        if name in of_people or not _are_few(votes):
            continue
        sizes = list(map(len, votes))
        ids = [other for other in of_people if list(map(len, lists[other])) == sizes][:1]
        aggregate, key = _aggregate_of(votes, top, aggregates), _last_key(name)
        # A list named `labels` could be one annotator's choice of several.
        is_plain = ONLY_VOTES.fullmatch(key) and _are_like(votes, top, aggregates)
        if (ids and OF_VOTE.fullmatch(key)) or (not people and (aggregate or is_plain)):
            yield Votes([name], aggregate, ids)


def _last_key(name: str) -> str:
    return column_key(name.rpartition(".")[2])


def _members(cell: str) -> list[str]:
    """Of a list as JSON, Python or NumPy write it, or with commas, semicolons or bars."""
    if not (cell := cell.strip()).startswith("["):
        return [part.strip() for part in re.split("[,;|]", cell)] if cell else []
    with suppress(ValueError, RecursionError):
        return list(map(as_text, json.loads(cell)))
    parts = re.findall(r"""'([^']*)'|"([^"]*)"|([^\s,\[\]]+)""", cell)
    return [single or double or ("" if bare == "None" else bare) for single, double, bare in parts]


def _lists_in(column: pd.Series) -> list[list[str]] | None:
    cells = [as_text(cell) for cell in column]
    if all(re.fullmatch(r"-?\d+(,\d+)?|", cell) for cell in cells):
        return None  # numbers with a decimal comma
    lists = list(map(_members, cells))
    return lists if 2 * sum(len(members) > 1 for members in lists) >= len(lists) else None


def _key(label: str) -> str:
    return BINARY.get(key := value_key(label), key)


def _keys(votes: list[str]) -> list[str]:
    return [key for key in map(_key, votes) if key not in NO_LABEL]


def _are_few(votes: list[list[str]]) -> bool:
    distinct = {vote for row in votes for vote in row}
    is_flat = not any(vote.startswith(("{", "[")) for vote in distinct)
    return is_flat and 0 < len(set(_keys(list(distinct)))) <= MOST_GUESSED_CLASSES


def _are_like(votes: list[list[str]], top: pd.DataFrame, names: list[str]) -> bool:
    """Whether they are spelt as the labels in `names` are, and are no counts of each class."""
    keys = list(map(_keys, votes))
    if labels := {_key(cell) for name in names for cell in top[name].map(as_text)}:
        return all(labels.issuperset(row) for row in keys)
    are_counts = all(vote.isdecimal() for row in keys for vote in row)
    return not (are_counts and len({sum(map(int, row)) for row in keys}) == 1)


def _aggregate_of(votes: list[list[str]], top: pd.DataFrame, names: list[str]) -> str | None:
    """The first of `names` that holds each row's majority, mean or median."""
    keys = list(map(_keys, votes))
    if all(len(set(row)) == len(row) for row in keys):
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


def _warn_of_unread(
    top: pd.DataFrame, found: list[Votes], aggregates: list[str], reading: Reading, notes: Notes
) -> None:
    for votes in found:
        notes.warnings.append(
            f"The annotators' own votes seem to be in {some(votes.columns)}, which were not read. "
            f"To read them, give --label {_label_name(top, votes)}."
        )
    if found or len(top) < FEWEST_UNNAMED_ROWS:
        return
    values = {name: set(_keys(list(per_value(top[name]).cat.categories))) for name in top}
    for label in aggregates:
        alike = [name for name in top if name != label and set() < values[name] <= values[label]]
        if len(alike) > 2 and _aggregate_of(
            top[alike].map(as_text).to_numpy().tolist(), top, [label]
        ):
            notes.warnings.append(
                f"{label!r} looks like the majority of {some(alike)}, which were not read. If each "
                "is an annotator, list their names in a table for --annotators."
            )


def _melted(rows: pd.DataFrame, votes: Votes, label: str, notes: Notes) -> pd.DataFrame:
    require_within(len(rows) * len(votes.columns), MAX_ROWS, "cells of labels")
    if not votes.ids:
        notes.warnings.append(
            f"Each of {some(votes.columns)} was taken for one annotator. If people differ from "
            "row to row, counts of annotators and intervals are off: give a row per annotation."
        )

    def texts(name: str) -> pd.Series:
        return per_value(rows[name]).astype("str")

    others = rows.drop(columns=[*votes.columns, *votes.ids])
    people = list(map(texts, votes.ids)) or votes.columns
    parts = [
        others.assign(**{"annotator": person, label: texts(name)})
        for person, name in zip(people, votes.columns, strict=True)
    ]
    return pd.concat(parts).sort_index(kind="stable")


def _exploded(rows: pd.DataFrame, votes: Votes) -> pd.DataFrame:
    """Every list with an entry per vote, such as the annotators' ages, is divided too."""

    def lists(name: str) -> pd.Series:
        cells = per_value(rows[name])
        distinct = pd.Series(map(_members, cells.cat.categories), dtype=object)
        return distinct.take(cells.cat.codes).set_axis(rows.index)

    top = rows.head(ROWS_LOOKED_AT)
    sizes = lists(votes.columns[0]).map(len)
    require_within(sizes.sum(), MAX_ROWS, "votes")
    found = {name: lists(name) for name in rows if _lists_in(top[name]) is not None}
    alike = {name: cells for name, cells in found.items() if cells.map(len).equals(sizes)}
    if not alike.keys() >= set(votes.ids):
        raise InputError(
            f"In some rows, {votes.ids[0]!r} and {votes.columns[0]!r} differ in length. Mend them."
        )
    alike = {
        name: cells
        for name, cells in alike.items()
        if name in votes.columns + votes.ids or column_key(name) not in USUAL_NAMES["text"]
    }
    long = rows.assign(**alike).explode(list(alike))
    return long.assign(**{name: long[name].fillna("").astype("str") for name in alike})
