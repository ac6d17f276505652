"""Find the split that came with the data, in a column or as a file per split."""

from collections.abc import Iterable, Sequence

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, some
from pairflow.inputs.annotations.columns import find_column, require_column
from pairflow.inputs.annotations.split_names import NO_SPLIT, split_of_value, splits_of_files
from pairflow.inputs.platforms import lewidi
from pairflow.inputs.tables.cells import column_key, per_value
from pairflow.inputs.tables.read import Table
from pairflow.settings.reading import SplitOrigin

OTHER_USUAL_NAMES = {"set", "subset", "dataset", "partition", "part", "fold"}
ANY_SPLIT = SplitOrigin()


def notice_split(
    rows: pd.DataFrame, sources: Sequence[Table], roles: Iterable[str | None], notes: Notes
) -> SplitOrigin | None:
    """Look for a split in the columns, except those in `roles`, and then in the file names."""
    taken = set(roles)
    columns = [name for name in rows if name not in taken and _holds_splits(rows[name])]
    columns.sort(key=lambda name: (column_key(name) != "split", not _has_usual_name(name)))
    if len(columns) > 1:
        notes.warnings.append(
            f"The split could be in any of {some(columns)}, and was taken from the first. To use "
            "another, rename that column to 'split'."
        )
    if columns:
        return SplitOrigin(column=columns[0])
    files = splits_of_files(sources)
    return SplitOrigin(files=files) if files else None


def _has_usual_name(column: str) -> bool:
    return "split" in column_key(column) or column_key(column) in OTHER_USUAL_NAMES


def _holds_splits(column: pd.Series) -> bool:
    """Whether a column holds the split. The clearer its name, the less its values need to prove."""
    is_usual = _has_usual_name(column.name)
    if not is_usual and split_of_value(str(column.iloc[0])) == NO_SPLIT:
        return False  # so that a long column of texts is not read in full
    found = set(per_value(column, split_of_value).cat.categories)
    # This also catches `train` beside an unknown value, such as `holdout`.
    if "split" in column_key(column.name):
        return len(found) > 1
    return len(found - {NO_SPLIT}) > 1 and (is_usual or NO_SPLIT not in found)


def column_named(rows: pd.DataFrame, name: str, setting: str) -> str:
    """Find a column by name. `split` also finds `lewidi_split`, our name for LeWiDi's column."""
    if column_key(name) == "split" and lewidi.SPLIT in rows and not find_column(rows, name):
        return lewidi.SPLIT
    return require_column(rows, name, setting)


def splits_of_rows(origin: SplitOrigin, rows: pd.DataFrame, file_numbers: pd.Series) -> pd.Series:
    if origin.column:
        return per_value(rows[origin.column], split_of_value)
    return pd.Series(pd.Categorical(origin.files).take(file_numbers), rows.index)


def known_splits(
    origin: SplitOrigin | None, rows: pd.DataFrame, file_numbers: pd.Series
) -> pd.Series | None:
    """Each row's split, if `origin` says where it is and `rows` have it."""
    if origin and origin.column:
        column = find_column(rows, origin.column)
        return splits_of_rows(SplitOrigin(column), rows, file_numbers) if column else None
    return splits_of_rows(origin, rows, file_numbers) if origin and origin.files else None


def warn_if_names_disagree(
    splits: pd.Series, sources: Sequence[Table], file_numbers: pd.Series, notes: Notes
) -> None:
    tests = [number for number, name in enumerate(splits_of_files(sources)) if name == "test"]
    if misplaced := (file_numbers.isin(tests) & splits.isin(["train", "dev"])).sum():
        notes.warnings.append(
            f"The split column marks {counted(misplaced, 'row')} as train or dev, in a file whose "
            "name says test. The column was followed. Check that it is right."
        )


def with_distinct_ids(
    tidy: pd.DataFrame, origin: SplitOrigin, has_item_table: bool, notes: Notes
) -> pd.DataFrame:
    """Where ids restart in each split, they get the split as a prefix."""
    items = tidy[["item", "given_split", "text"]].drop_duplicates()
    has_texts = (items["text"] != "").any()
    by_id = items.groupby("item").nunique()
    shared = by_id[by_id["given_split"] > 1]
    if has_texts:
        restart = (shared["text"] > 1).sum() > len(shared) / 2
    else:
        outside_largest = len(items) - items["given_split"].value_counts().max()
        most_are_shared = len(items) - len(by_id) > outside_largest / 2
        restart = most_are_shared and bool(origin.files) and not has_item_table
    if not restart:
        return tidy
    if has_item_table:
        raise InputError(
            "Item ids restart in each split, so a row of the --items table could mean several "
            "items. Give each item a unique id, or move that table's columns into the annotation "
            "files."
        )
    notes.remarks.append("Item ids restart in each split, so each id gets its split as a prefix.")
    if not has_texts:
        notes.warnings.append(
            "The same id in two files was read as two different items, and there are no texts to "
            "confirm that. If it is one item, put all the annotations in one file."
        )
    prefixed = tidy["given_split"].astype("str") + "-" + per_value(tidy["item"]).astype("str")
    return tidy.assign(item=per_value(prefixed))
