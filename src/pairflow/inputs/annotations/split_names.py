"""Recognise train, dev and test in cells and file names, however they are spelt."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import and_
from pathlib import Path

from pairflow.inputs.tables.cells import column_key
from pairflow.inputs.tables.read import Table

NO_SPLIT = ""
SPELLINGS = {
    "train": ["train", "training"],
    "dev": ["dev", "development", "val", "valid", "validation"],
    "test": ["test", "testing"],
}
SPLIT_OF_WORD = {
    word + ending: split
    for split, words in SPELLINGS.items()
    for word in words
    for ending in ("", "set", "data")
}
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # `myTrain_v2` has `my`, `Train` and `v`
PATH_PARTS_LOOKED_AT = 3


def split_of_value(value: str) -> str:
    return SPLIT_OF_WORD.get(column_key(value), NO_SPLIT)


def splits_of_files(sources: Sequence[Table]) -> tuple[str, ...]:
    """Each file's split, from its name or else its folder's. Empty unless two splits are found."""
    paths = [Path(source).absolute() for source in sources if isinstance(source, Path | str)]
    if len(paths) < max(len(sources), 2):
        return ()
    for depth in range(1, min(PATH_PARTS_LOOKED_AT, *(len(path.parts) for path in paths)) + 1):
        words = [Counter(map(str.lower, WORD.findall(path.parts[-depth]))) for path in paths]
        # Ignore words that all the names share, like `test` in `test_run_train` and `test_run_dev`.
        shared = reduce(and_, words)
        splits = tuple(_split_of_words(list(found - shared)) for found in words)
        if len(set(splits) - {NO_SPLIT}) > 1:
            return splits
    return ()


def is_named_as_a_split(file: Path) -> bool:
    return any(map(split_of_value, WORD.findall(file.name)))


def _split_of_words(words: list[str]) -> str:
    named = set(map(split_of_value, words)) - {NO_SPLIT}
    if named == {"train", "dev"} or "trainval" in words:
        return "train"
    return named.pop() if len(named) == 1 else NO_SPLIT
