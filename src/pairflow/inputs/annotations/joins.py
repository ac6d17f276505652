"""Join a table of annotators or of items to the annotations."""

import re
from os.path import commonprefix
from typing import NamedTuple

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, some
from pairflow.inputs.annotations.columns import USUAL_NAMES, find_column, usual
from pairflow.inputs.tables.cells import column_key, per_value
from pairflow.inputs.tables.json_cells import is_structured

WHOLE_FLOAT = re.compile(r"-?\d+\.0")


def ids_of(column: pd.Series) -> pd.Series:
    """Read a column as ids. `007` and `7` differ, but `7.0` is `7`: pandas often writes it so."""

    def plain(text: str) -> str:
        text = text.strip()
        return text[:-2] if text.endswith(".0") and WHOLE_FLOAT.fullmatch(text) else text

    return per_value(column, plain)


def key_column(table: pd.DataFrame, role: str, name: str, ids: pd.Index) -> str | None:
    """The column of `table` that contains the most `ids`, or None. Likely names are tried first."""
    tiers = [
        [column for column in table if column_key(column) in keys]
        for keys in ({column_key(name)}, USUAL_NAMES[role], {"id"})
    ]
    if not ids.str.fullmatch(r"\d{1,6}").all():  # small numbers would match an age by chance
        tiers.append(list(table))
    for tier in tiers:
        values = {column: ids_of(table[column]) for column in tier}
        found = {
            column: column_ids.cat.categories.isin(ids).sum()
            for column, column_ids in values.items()
        }
        if best := [column for column in tier if 0 < found[column] == max(found.values())]:
            if not all(values[column].equals(values[best[0]]) for column in best):
                raise InputError(
                    f"The {role} ids could be in any of {some(best)}. Rename the right column to "
                    f"{name!r}."
                )
            return str(best[0])
    return None


class Match(NamedTuple):
    key: str  # the table's column of ids
    ids: pd.Series  # that column, spelt as in the annotations
    prefix: str = ""  # a prefix that the ids have in only one of the two tables


def matched_ids(table: pd.DataFrame, role: str, name: str, wanted: pd.Index) -> Match | None:
    if key := key_column(table, role, name, wanted):
        return Match(key, ids_of(table[key]).astype("str"))
    if role != "annotator":  # never ignore a prefix here: `test-1` and `1` may be two items
        return None
    # `id` comes last: beside a column of annotators, it only numbers the rows.
    names = [find_column(table, name), *usual(role, table), find_column(table, "id")]
    key = next(filter(None, names), None)
    return _but_for_a_prefix(key, ids_of(table[key]).astype("str"), wanted) if key else None


def _but_for_a_prefix(key: str, ids: pd.Series, wanted: pd.Index) -> Match | None:
    """Match ids that differ by a prefix, such as `Ann0` and `0`, if most of `wanted` then match."""
    options = [Match(key, prefix + ids, prefix) for prefix in _prefixes(wanted)]
    options += [Match(key, ids.str.removeprefix(prefix), prefix) for prefix in _prefixes(ids)]
    found = [wanted.isin(option.ids).sum() for option in options]
    return options[found.index(max(found))] if max(found, default=0) > len(wanted) / 2 else None


def _prefixes(ids: pd.Index | pd.Series) -> list[str]:
    """The prefixes that all ids share. None ends in a digit, so that `11` never matches `1`."""
    shared = commonprefix([text for text in ids if text])
    return [shared[: end + 1] for end, last in enumerate(shared) if not last.isdigit()]


def join(
    rows: pd.DataFrame, column: str, table: pd.DataFrame, role: str, origin: str, notes: Notes
) -> pd.DataFrame:
    """Add the columns of `table` to `rows`, matching on the ids in `column`. No row is lost."""
    ids = ids_of(rows[column])
    wanted = ids.cat.categories
    if (match := matched_ids(table, role, column, wanted)) is None:
        of_ids = (name for name in table if column_key(name) in {"id", *USUAL_NAMES[role]})
        likely = find_column(table, column) or next(of_ids, table.columns[0])
        raise InputError(
            f"No {role} of the annotations is in {origin}. The annotations have ids such as "
            f"{some(wanted)}, but that table's column {likely!r} has {some(table[likely])}. Add a "
            f"column named {column!r} to it, with the annotations' ids."
        )
    key, keys, prefix = match
    aside = f", ignoring the prefix {prefix!r} of the ids" * bool(prefix)
    notes.remarks.append(f"Joined {origin} on its column {key!r}{aside}.")
    if both := [name for name in table if name != key and find_column(rows, name)]:
        notes.warnings.append(
            f"Ignored {some(both)} in {origin}, because the annotations have a column of the same "
            "name."
        )
    used = keys.isin(wanted)
    facts = table.drop(columns=[key, *both]).set_axis(keys)[used.to_numpy()]
    facts = _one_row_each(facts, role, origin, notes)
    if absent := len((named := wanted[wanted != ""]).difference(facts.index)):
        notes.warnings.append(f"{absent:,} of the {len(named):,} {role}s are not in {origin}.")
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
    repeated = facts.index[facts.index.duplicated()].nunique()
    fact = f"Found {counted(repeated, role)} more than once in {origin}"
    if conflicts := disagree.sum(axis=None):
        notes.warnings.append(
            f"{fact}. Where their rows disagree ({counted(conflicts, 'value')}), the value "
            "counts as missing."
        )
    else:
        notes.remarks.append(f"{fact}. Their rows agree, and were merged.")
    merged = by_id.first()
    for name in facts:
        if is_structured(facts[name]):  # keep lists and dicts as they are, not as text
            given = facts[name][(texts[name] != "").to_numpy()]
            merged[name] = given[~given.index.duplicated()].astype(object)
    return merged.mask(disagree)
