"""From a row per item to a row per vote."""

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.inputs.annotations.columns import USUAL_NAMES
from pairflow.inputs.annotations.votes.finding import Votes
from pairflow.inputs.annotations.votes.lists import ROWS_LOOKED_AT, as_lists, lists_in
from pairflow.inputs.tables.cells import column_key, per_value
from pairflow.inputs.tables.limits import MAX_ROWS, require_within


def melted(rows: pd.DataFrame, votes: Votes, label: str, notes: Notes) -> pd.DataFrame:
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


def exploded(rows: pd.DataFrame, votes: Votes) -> pd.DataFrame:
    """Every list with an entry per vote, such as the annotators' ages, is divided too."""

    def lists(name: str) -> pd.Series:
        cells = per_value(rows[name])
        distinct = pd.Series(as_lists(list(cells.cat.categories)), dtype=object)
        return distinct.take(cells.cat.codes).set_axis(rows.index)

    top = rows.head(ROWS_LOOKED_AT)
    sizes = lists(votes.columns[0]).map(len)
    require_within(sizes.sum(), MAX_ROWS, "votes")
    found = {name: lists(name) for name in rows if lists_in(top[name]) is not None}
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
