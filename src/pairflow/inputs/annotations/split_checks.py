"""Whether a given split is sound, and whether a study can use it."""

from collections.abc import Sequence

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, listed, some
from pairflow.data.examples import SPLITS
from pairflow.inputs.annotations.given_split import notice_split
from pairflow.inputs.annotations.reader import Annotations
from pairflow.inputs.annotations.split_names import NO_SPLIT
from pairflow.inputs.tables.cells import per_value
from pairflow.inputs.tables.read import Table, name_of
from pairflow.settings.reading import Task
from pairflow.settings.split import DEV_SHARE


def split_sizes(annotations: Annotations) -> dict[str, int]:
    """The number of items in each split that has any."""
    sizes = annotations.tidy.groupby("given_split")["item"].nunique()
    return {name: int(sizes[name]) for name in SPLITS if sizes.get(name)}


def describe_split(annotations: Annotations) -> str:
    origin = annotations.split_origin
    place = str(origin) if origin and origin.column else "the files' names"
    sizes = listed(f"{size:,} {name}" for name, size in split_sizes(annotations).items())
    return f"Found a split in {place}: {sizes} items."


def split_fault(annotations: Annotations, sources: Sequence[Table]) -> str | None:
    """If some item is not in exactly one split, a message that says why and how to fix it."""
    origin, tidy = annotations.split_origin, annotations.tidy
    if origin is None:
        return None
    unplaced = tidy["given_split"] == NO_SPLIT
    if unplaced.any() and origin.column:
        values = per_value(annotations.rows[origin.column][unplaced]).cat.categories
        unknown = [value for value in values if value]
        found = [some(unknown)] * bool(unknown) + ["a blank"] * ("" in values)
        return (
            f"In {counted(unplaced.sum(), 'labelled row')}, such as one of item "
            f"{tidy['item'][unplaced].iloc[0][:60]!r}, {origin} holds {' or '.join(found)}. Write "
            "train, dev (or val, validation) or test there, or remove those rows."
        )
    if unplaced.any():
        return (
            f"The name of {name_of(sources[origin.files.index(NO_SPLIT)])} does not say which "
            "split it is, unlike the other files' names. Put train, dev or test in its name, or "
            "leave the file out."
        )
    pairs = tidy[["item", "given_split"]].drop_duplicates()
    if (twice := pairs["item"][pairs["item"].duplicated()].unique()).size:
        splits = set(pairs["given_split"][pairs["item"] == twice[0]])
        columns = annotations.columns
        has_ids = annotations.are_preferences or columns["item"] != columns["text"]
        return (
            f"According to {origin}, item {twice[0][:60]!r} is in "
            f"{listed(name for name in SPLITS if name in splits)} ({counted(twice.size, 'item')} "
            "in more than one split). Move all of an item's rows to one split"
            + ("." if has_ids else ", or name a column of item ids with --item.")
        )
    return None


def warn_of_shared_texts(annotations: Annotations, notes: Notes) -> None:
    items = annotations.tidy[["item", "text", "given_split"]].drop_duplicates()
    items = items[(items["text"] != "") & ~items["item"].duplicated(keep=False)]
    test = items[items["given_split"] == "test"]
    seen = items["text"][items["given_split"].isin(["train", "dev"])]
    if shared := test["text"].isin(seen).sum():
        notes.warnings.append(
            f"{shared:,} of the {len(test):,} test items have the same text as a train or dev "
            "item, which makes the scores look too good. Remove those texts from one side."
        )


def report_split(annotations: Annotations, sources: Sequence[Table], notes: Notes) -> None:
    """For `adjust`, which only passes the split on. A faulty split is therefore just a warning."""
    if annotations.split_origin:
        notes.remarks.append(describe_split(annotations))
        if fault := split_fault(annotations, sources):
            notes.warnings.append(fault)
        warn_of_shared_texts(annotations, notes)


def check_split_of_study(
    annotations: Annotations, sources: Sequence[Table], task: Task, notes: Notes
) -> None:
    if not task.given_split:
        told = notes.warnings if task.warns_of_ignored_split else notes.remarks
        told += _ignored_split(annotations, sources)
        return
    if fault := split_fault(annotations, sources):
        raise InputError(f"split: {fault}")
    origin, sizes = annotations.split_origin, split_sizes(annotations)
    for name in dict.fromkeys(["train", "test", *(origin.files if origin else ())]):
        if name not in sizes:
            raise InputError(
                f"split: according to {origin}, no labelled item is in {name}. Add some, or name a "
                f"file for each part, as in `split: {{train: dev.csv, test: test.csv}}`. For a "
                "random split, leave out `split`."
            )
    if task.asks_to_draw_dev and "dev" in sizes:
        raise InputError(
            f"split: {origin} already has dev items, so none can be drawn. Leave out `dev`."
        )
    if not task.asks_to_draw_dev and "dev" not in sizes:
        notes.warnings.append(
            f"The given split has no dev items, so {DEV_SHARE:.0%} of its train items are drawn at "
            f"random as dev items. To confirm this, add `dev: {DEV_SHARE}` to `split`."
        )
    warn_of_shared_texts(annotations, notes)


def _ignored_split(annotations: Annotations, sources: Sequence[Table]) -> list[str]:
    """The note for a study that ignores the split that came with its data."""
    origin = notice_split(annotations.rows, sources, annotations.columns.values(), Notes())
    if origin is None:
        return []
    place = str(origin) if origin.column else "the files' names"
    setting = f"column: {origin.column}" if origin.column else "train: FILE, dev: FILE, test: FILE"
    return [
        f"The data has its own split in {place}, which this study ignores, so models may train on "
        f"its test items. To keep it, write `split: {{{setting}}}`."
    ]
