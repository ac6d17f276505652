"""Join a table of annotators or of items to the annotations."""

import re

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import some
from pairflow.formats.cells import column_key, per_value
from pairflow.reading.columns import USUAL_NAMES, find_column

WHOLE_FLOAT = re.compile(r"-?\d+\.0")


def ids_of(column: pd.Series) -> pd.Series:
    """`007` and `7` are two ids. `7.0`, as pandas writes a 7 beside a blank, is `7`."""

    def plain(text: str) -> str:
        return text[:-2] if WHOLE_FLOAT.fullmatch(text := text.strip()) else text

    return per_value(column, plain)


def key_column(table: pd.DataFrame, role: str, name: str, ids: pd.Index) -> str | None:
    """The column of `table` that holds the most of `ids`, if any holds one."""
    tiers = [
        [column for column in table if column_key(column) in keys]
        for keys in ({column_key(name)}, USUAL_NAMES[role], {"id"})
    ]
    if not ids.str.fullmatch(r"\d{1,6}").all():  # small numbers would match an age by chance
        tiers.append(list(table))
    for tier in tiers:
        values = {column: ids_of(table[column]) for column in tier}
        found = {
            column: ids.isin(column_ids.cat.categories).sum()
            for column, column_ids in values.items()
        }
        if best := [column for column in tier if 0 < found[column] == max(found.values())]:
            if not all(values[column].equals(values[best[0]]) for column in best):
                raise InputError(f"The {role} ids could be in {some(best)}. Name one {name!r}.")
            return str(best[0])
    return None


def join(
    rows: pd.DataFrame, column: str, table: pd.DataFrame, role: str, origin: str, notes: Notes
) -> pd.DataFrame:
    """`rows`, with the columns of `table` for the id in `column`. No row is added or lost."""
    ids = ids_of(rows[column])
    wanted = ids.cat.categories
    if (key := key_column(table, role, column, wanted)) is None:
        usual = (name for name in table if column_key(name) in {"id", *USUAL_NAMES[role]})
        likely = find_column(table, column) or next(usual, table.columns[0])
        raise InputError(
            f"No {role} of the annotations is in {origin}. Theirs are {some(wanted)}; its column "
            f"{likely!r} has {some(table[likely])}. Put the same ids in a column named {column!r}."
        )
    notes.remarks.append(f"Joined {origin} on its column {key!r}.")
    if both := [name for name in table if name != key and find_column(rows, name)]:
        notes.warnings.append(
            f"{some(both)} of {origin} went unused: the annotations have their own."
        )
    keys = ids_of(table[key]).astype("str")
    facts = table.drop(columns=[key, *both]).set_axis(keys)[keys.isin(wanted).to_numpy()]
    facts = _one_row_each(facts, role, origin, notes)
    if absent := len(wanted.difference(facts.index)):
        notes.warnings.append(f"{absent:,} of the {len(wanted):,} {role}s are not in {origin}.")
    # Whole numbers beside a missing row would otherwise become floats.
    whole = {
        name: facts[name].convert_dtypes() for name in facts.select_dtypes(["integer", "bool"])
    }
    facts = facts.assign(**whole).reindex(wanted)
    return rows.join(facts.take(ids.cat.codes).set_axis(rows.index))


def _one_row_each(facts: pd.DataFrame, role: str, origin: str, notes: Notes) -> pd.DataFrame:
    if facts.index.is_unique or facts.columns.empty:
        return facts[~facts.index.duplicated()]
    texts = facts.apply(per_value).astype("str")
    by_id = texts.where(texts != "").groupby(level=0)
    disagree = by_id.nunique() > 1
    notes.warnings.append(
        f"{facts.index[facts.index.duplicated()].nunique():,} {role}s are in {origin} more than "
        f"once. Where their rows disagree ({disagree.sum(axis=None):,} values), a value is missing."
    )
    return by_id.first().mask(disagree)
