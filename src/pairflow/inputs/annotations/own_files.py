"""A file per annotator, as when each person exports from a tool of their own."""

import os
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, some
from pairflow.inputs.annotations.columns import Roles, columns_of
from pairflow.inputs.annotations.joins import ids_of
from pairflow.inputs.annotations.missed_ids import NO_IDS
from pairflow.inputs.annotations.split_names import NO_SPLIT, splits_of_files
from pairflow.inputs.annotations.texts import joined_texts, without_spaces
from pairflow.inputs.annotations.wide import making_way
from pairflow.inputs.tables.cells import per_value
from pairflow.inputs.tables.read import Table


def named_after_files(
    tables: list[pd.DataFrame], sources: Sequence[Table], people: pd.DataFrame | None, notes: Notes
) -> list[pd.DataFrame]:
    """Add an `annotator` column with each file's name, in the form that `people` uses."""
    ways = _ways_to_name(sources)
    listed = set() if people is None else {text for name in people for text in ids_of(people[name])}
    names = max(ways, key=lambda way: len(listed.intersection(way)))
    notes.remarks.append(f"Each file is one annotator: {some(names)}.")
    return [
        making_way(table, ["annotator"], []).assign(annotator=name)
        for table, name in zip(tables, names, strict=True)
    ]


def _ways_to_name(sources: Sequence[Table]) -> list[list[str]]:
    """The namings that tell all files apart, shortest first. DataFrames are numbered from 1."""
    paths = [
        Path(str(number) if isinstance(source, pd.DataFrame) else source).absolute()
        for number, source in enumerate(sources, 1)
    ]
    paths = [Path(os.path.normpath(path)) for path in paths]  # a symlink keeps its own name
    shared = os.path.commonpath([path.parent for path in paths])
    paths = [path.relative_to(shared) for path in paths]
    ways = [
        [Path(path.name.removesuffix(".gz")).stem for path in paths],
        [path.name for path in paths],
        [path.parts[0] for path in paths],
        [path.as_posix() for path in paths],
    ]
    return [way for way in ways if len(set(way)) == len(way)]


def _people_by_file(rows: pd.DataFrame, column: str, files: pd.Series) -> pd.Series:
    """For each file that has exactly one annotator id, that id."""
    pairs = pd.DataFrame({"file": files, "id": ids_of(rows[column])}).drop_duplicates()
    pairs = pairs[pairs["id"] != ""].drop_duplicates("file", keep=False)
    return pairs.set_index("file")["id"].astype("str")


def refuse_unnamed_people(
    rows: pd.DataFrame, roles: Roles, files: pd.Series, sources: Sequence[Table]
) -> None:
    """Refuse files that each look like one person's work, if no ids tell those people apart."""
    if person := roles["annotator"]:
        people = _people_by_file(rows, person, files)
    else:
        people = pd.Series("", files.unique())
    splits = splits_of_files(sources) or [NO_SPLIT] * len(sources)
    alike = [
        (first, second)
        for _, group in people.groupby([people, [splits[file] for file in people.index]])
        for first, second in combinations(group.index, 2)
    ]
    if not alike:
        return
    is_everyone = person and len(people) == len(sources) and people.nunique() == 1
    if not (is_everyone or _share_their_items(alike, rows, roles, files)):
        return
    fact, otherwise = (
        (
            f"have the same annotator id in {person!r}",
            "If it is all one person's, combine the files into one",
        )
        if person
        else ("have the same items, and no annotator ids", f"If not, give --annotator {NO_IDS}")
    )
    raise InputError(
        f"Several files {fact}. If each file is a different person's work, add --annotator-from "
        f"file. {otherwise}."
    )


def _share_their_items(
    pairs: list[tuple[int, int]], rows: pd.DataFrame, roles: Roles, files: pd.Series
) -> bool:
    """Whether, in any of the `pairs`, most items of the smaller file are also in the other."""
    if roles["label"] is None:  # with preferences, each file may give a prompt other answers
        return False
    keys = joined_texts(rows, columns_of("text", roles) or columns_of("item", roles))
    codes = keys.cat.codes[keys != ""]
    items = {file: set(own) for file, own in codes.groupby(files)}
    if not roles["annotator"]:  # a file with several labels per item is not one person's work
        items = {
            file: own for file, own in items.items() if len(own) > (files == file).sum() * 0.75
        }
    return any(
        len(items[a] & items[b]) > min(len(items[a]), len(items[b])) / 2
        for a, b in pairs
        if a in items and b in items
    )


def item_across_files(
    rows: pd.DataFrame, roles: Roles, files: pd.Series, is_named: bool, notes: Notes
) -> str | None:
    """The column that matches items across files. It is the text, if the files' ids disagree."""
    item, person, texts = roles["item"], roles["annotator"], columns_of("text", roles)
    if not (item and person and roles["label"]) or item in texts:
        return item
    if len(_people_by_file(rows, person, files)) < files.nunique():
        return item
    if not texts:
        if not is_named and item.lower() in ("id", "item"):
            notes.warnings.append(
                f"Items were matched across the files by {item!r}, with no texts to confirm it. If "
                "each file numbers its items differently, name a column that they share with "
                "--item."
            )
        return item
    text = per_value(joined_texts(rows, texts), without_spaces)
    seen = pd.DataFrame({"file": files, "id": ids_of(rows[item]), "text": text})[text != ""]
    shared = seen.groupby("text").nunique().query("file > 1")
    is_renumbered = (shared["id"] > 1).mean() > 0.5
    if not (is_renumbered or (seen.groupby("id").nunique() > 1).all(axis=1).any()):
        return item
    fact = f"The files number their items differently in {item!r}"
    if is_named:
        notes.warnings.append(f"{fact}. To match them by their texts, leave out --item.")
        return item
    notes.remarks.append(f"{fact}, so each distinct text is one item.")
    if alone := (files.groupby(joined_texts(rows, texts)).nunique() == 1).sum():
        notes.warnings.append(
            f"Found {counted(alone, 'text')} in one file only. If another file has such a text in "
            "a different spelling, it counts as two items."
        )
    return texts[0]
