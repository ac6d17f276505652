"""Propose a `split` setting with which a new study keeps the split that came with its data."""

from pathlib import Path

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.data.examples import SPLITS
from pairflow.inputs.annotations.reader import Annotations
from pairflow.inputs.annotations.split_checks import (
    describe_split,
    split_fault,
    split_sizes,
    warn_of_shared_texts,
)
from pairflow.inputs.annotations.split_names import is_named_as_a_split, splits_of_files
from pairflow.settings.reading import SplitOrigin
from pairflow.settings.split import DEV_SHARE, Split


def propose_split(annotations: Annotations, files: list[Path], notes: Notes) -> Split:
    """The study's `split`. A random one, if the data has none that a study can use."""
    if (origin := annotations.split_origin) is None:
        if 0 < sum(map(is_named_as_a_split, files)) < len(files):
            notes.warnings.append(
                "Only some file names say train, dev or test, so all items are split at random. "
                "If each file is a split, write `split: {train: FILE, test: FILE}` in the study."
            )
        return Split()
    if fault := split_fault(annotations, files):
        renamed = "that column's values" if origin.column else "the files"
        raise InputError(f"{fault} For a random split, rename {renamed}.")
    sizes, found = split_sizes(annotations), describe_split(annotations)
    by_file = _splits_by_file(origin, files, sizes)
    split: dict[str, object]
    if origin.column and {"train", "test"} <= sizes.keys():
        split = {"column": origin.column}
    elif by_file and len(sizes) > 1:
        split = {name: by_file[name] for name in sizes}
    else:
        lacking = "train" if "train" not in sizes else "test"
        notes.warnings.append(
            f"{found} It has no labelled {lacking} items, so the study splits all the items at "
            f"random instead. To keep it, add {lacking} items, or mark the dev items as {lacking}."
        )
        return Split()
    notes.remarks.append(f"{found} The study keeps it.")
    for name, use in [("train", "trained on"), ("test", "the test set")]:
        if name not in sizes:
            split[name] = split.pop("dev")
            notes.warnings.append(
                f"There are no labelled {name} items, so the dev file's items are {use}."
            )
    if len(sizes) < len(SPLITS):
        split["dev"] = DEV_SHARE
        notes.remarks.append(
            f"{DEV_SHARE:.0%} of the train items are drawn at random as dev items. The test items "
            "stay as they are."
        )
    warn_of_shared_texts(annotations, notes)
    return Split.model_validate(split)


def _splits_by_file(
    origin: SplitOrigin, files: list[Path], sizes: dict[str, int]
) -> dict[str, list[Path]]:
    """The files of each split. Empty, unless their names account for every file and split."""
    names = origin.files or splits_of_files(files)
    if not (all(names) and sizes.keys() <= set(names)):
        return {}
    pairs = list(zip(files, names, strict=True))
    return {name: [file for file, its in pairs if its == name] for name in sizes}
