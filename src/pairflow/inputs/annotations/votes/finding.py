"""Find votes by their columns' names and values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from pairflow.inputs.annotations.columns import PEOPLE, USUAL_NAMES
from pairflow.inputs.annotations.votes.aggregates import aggregate_of, are_few, are_like, ever_agree
from pairflow.inputs.annotations.votes.lists import lists_in, objects_in
from pairflow.inputs.tables.cells import as_text, column_key, per_value

PERSON = "|".join([*PEOPLE.split(), "judge", "ann", "annot", "expert", "reviewer", "turker"])
VOTE = "|".join([*sorted(USUAL_NAMES["label"]), "response"])
OF_PERSON = re.compile(f"({PERSON})s?(ids?)?")
OF_VOTE = re.compile(f"({PERSON})?s?({VOTE})s?({PERSON})?|[ar]")
OF_ANNOTATOR = re.compile("annot|rater|coder|label+er|judge")
ONLY_VOTES = re.compile(f"({PERSON})s?({VOTE})s|votes|ratings|annotations|judge?ments")
NUMBERING = re.compile(r"\d+|(?<=[_ .])[A-Za-z]$|(?<=[a-z])[A-Z]$")


@dataclass(frozen=True)
class Votes:
    columns: list[str]  # one per annotator, or a single one of lists
    aggregate: str | None
    ids: list[str]  # likewise, of their annotators, if the file has them


def in_columns(top: pd.DataFrame, aggregates: list[str]) -> Iterator[Votes]:
    families: dict[str, list[str]] = {}
    for name in top:
        if len(NUMBERING.findall(name)) == 1:
            families.setdefault(column_key(NUMBERING.sub("", name)), []).append(name)
    families = {stem: names for stem, names in families.items() if len(names) > 1}
    of_votes = [stem for stem in families if OF_VOTE.fullmatch(stem)]
    of_people = [stem for stem in families if OF_PERSON.fullmatch(stem)]
    for stem in of_votes or of_people:
        names = families[stem]
        if not are_few(votes := top[names].map(as_text).to_numpy().tolist()):
            continue
        numbers = list(map(NUMBERING.findall, names))
        others = (families[other] for other in of_people if other != stem)
        ids = next((ids for ids in others if list(map(NUMBERING.findall, ids)) == numbers), [])
        aggregate = aggregate_of(votes, top, aggregates)
        # `label_1, label_2` alone could be a column per class, and `user_1, user_2` two ids.
        if aggregate or ids or (OF_ANNOTATOR.search(stem) and are_like(votes, top, aggregates)):
            yield Votes(names, aggregate, ids)


def in_lists(
    top: pd.DataFrame, aggregates: list[str], people: list[str], named: str | None
) -> Iterator[Votes]:
    """`named` is the column that --label names."""
    lists = {name: found for name in top if (found := lists_in(top[name])) is not None}
    of_people = people or [name for name in lists if OF_PERSON.fullmatch(_last_key(name))]
    aggregates = [name for name in aggregates if name not in lists]
    for name, votes in lists.items():
        if name in of_people or not (are_few(votes) and ever_agree(votes)):
            continue
        sizes = list(map(len, votes))
        ids = [other for other in of_people if list(map(len, lists[other])) == sizes][:1]
        aggregate, key = aggregate_of(votes, top, aggregates), _last_key(name)
        # A list named `labels` could be one annotator's choice of several.
        is_plain = ONLY_VOTES.fullmatch(key) and are_like(votes, top, aggregates)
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
