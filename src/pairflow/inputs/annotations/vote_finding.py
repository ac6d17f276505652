"""Detect votes in numbered columns or in lists, when both names and values point to them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean, median

import pandas as pd

from pairflow.inputs.annotations.classes import BINARY, NO_LABEL
from pairflow.inputs.annotations.columns import MOST_GUESSED_CLASSES, PEOPLE, USUAL_NAMES
from pairflow.inputs.annotations.vote_lists import lists_in, objects_in
from pairflow.inputs.tables.cells import as_text, column_key, per_value, value_key

PERSON = "|".join([*PEOPLE.split(), "judge", "ann", "annot", "expert", "reviewer", "turker"])
VOTE = "|".join([*sorted(USUAL_NAMES["label"]), "response"])
OF_PERSON = re.compile(f"({PERSON})s?(ids?)?")
OF_VOTE = re.compile(f"({PERSON})?s?({VOTE})s?({PERSON})?|[ar]")
OF_ANNOTATOR = re.compile("annot|rater|coder|label+er|judge")
ONLY_VOTES = re.compile(f"({PERSON})s?({VOTE})s|votes|ratings|annotations|judge?ments")
NUMBERING = re.compile(r"\d+|(?<=[_ .])[A-Za-z](?=_*$)|(?<=[a-z])[A-Z](?=_*$)")
AGREEMENT = 0.9  # a column is the votes' aggregate if it matches them in this share of rows


@dataclass(frozen=True)
class Votes:
    columns: list[str]  # one per annotator, or a single one of lists
    aggregate: str | None
    ids: list[str]  # the matching columns of annotator ids, if the file has them


def in_columns(top: pd.DataFrame, aggregates: list[str]) -> Iterator[Votes]:
    families = _numbered(top)
    of_votes = [stem for stem in families if OF_VOTE.fullmatch(stem)]
    for stem in of_votes or filter(OF_PERSON.fullmatch, families):
        names = families[stem]
        if not _are_few(votes := top[names].map(as_text).to_numpy().tolist()):
            continue
        aggregate, ids = _aggregate_of(votes, top, aggregates), ids_beside(names, top)
        # `label_1, label_2` alone could be a column per class, and `user_1, user_2` two ids.
        if aggregate or ids or (OF_ANNOTATOR.search(stem) and _are_like(votes, top, aggregates)):
            yield Votes(names, aggregate, ids)


def ids_beside(columns: list[str], table: pd.DataFrame) -> list[str]:
    """The id columns that go with `columns`, as `worker_1, worker_2` do with `label_1, label_2`."""
    numbers = list(map(NUMBERING.findall, columns))
    for stem, ids in _numbered(table).items():
        are_numbered_alike = list(map(NUMBERING.findall, ids)) == numbers
        if OF_PERSON.fullmatch(stem) and ids != columns and are_numbered_alike:
            return ids
    return []


def _numbered(table: pd.DataFrame) -> dict[str, list[str]]:
    """Group the columns whose names differ only in a number or a letter, by the shared part."""
    families: dict[str, list[str]] = {}
    for name in table:
        if len(NUMBERING.findall(name)) == 1:
            families.setdefault(column_key(NUMBERING.sub("", name)), []).append(name)
    return {stem: names for stem, names in families.items() if len(names) > 1}


def in_lists(
    top: pd.DataFrame, aggregates: list[str], people: list[str], named: str | None
) -> Iterator[Votes]:
    """`named` is the column that --label names."""
    lists = {name: found for name in top if (found := lists_in(top[name])) is not None}
    of_people = people or [name for name in lists if OF_PERSON.fullmatch(_last_key(name))]
    aggregates = [name for name in aggregates if name not in lists]
    for name, votes in lists.items():
        if name in of_people or not (_are_few(votes) and _ever_agree(votes)):
            continue
        sizes = list(map(len, votes))
        ids = [other for other in of_people if list(map(len, lists[other])) == sizes][:1]
        aggregate, key = _aggregate_of(votes, top, aggregates), _last_key(name)
        # A list named `labels` could be one annotator's choice of several.
        is_plain = ONLY_VOTES.fullmatch(key) and _are_like(votes, top, aggregates)
        is_label = name == named or OF_VOTE.fullmatch(key)
        if (ids and is_label) or (not people and (aggregate or is_plain)):
            yield Votes([name], aggregate, ids)


def _last_key(name: str) -> str:
    return column_key(name.rpartition(".")[2])


def holds_votes_as_objects(column: pd.Series) -> bool:
    """Such as `[{"annotator": 7, "label": 1}, …]`."""
    rows = map(objects_in, per_value(column).cat.categories)
    keys = [column_key(key) for key in next((row[0] for row in rows if len(row) > 1), {})]
    return any(map(OF_PERSON.fullmatch, keys))


def _key(label: str) -> str:
    return BINARY.get(key := value_key(label), key)


def _keys_of(votes: list[str]) -> list[str]:
    return [key for key in map(_key, votes) if key not in NO_LABEL]


def _are_few(votes: list[list[str]]) -> bool:
    distinct = {vote for row in votes for vote in row}
    is_flat = not any(vote.startswith(("{", "[")) for vote in distinct)
    return is_flat and 0 < len(set(_keys_of(list(distinct)))) <= MOST_GUESSED_CLASSES


def _are_like(votes: list[list[str]], top: pd.DataFrame, names: list[str]) -> bool:
    """Whether the votes use the same labels as the columns `names`.

    If there are no such columns, the votes must at least not look like a count for each class.
    """
    keys = list(map(_keys_of, votes))
    if labels := {_key(cell) for name in names for cell in top[name].map(as_text)}:
        return all(labels.issuperset(row) for row in keys)
    are_counts = all(vote.isdecimal() for row in keys for vote in row)
    return not (are_counts and len({sum(map(int, row)) for row in keys}) == 1)


def _ever_agree(votes: list[list[str]]) -> bool:
    """Whether any row repeats a value. Votes do; one person's choices, or `Yes, very`, do not."""
    return any(len(set(row)) < len(row) for row in map(_keys_of, votes))


def _aggregate_of(votes: list[list[str]], top: pd.DataFrame, names: list[str]) -> str | None:
    """The first of `names` that holds each row's majority, mean or median."""
    keys = list(map(_keys_of, votes))
    if not _ever_agree(votes):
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
