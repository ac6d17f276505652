"""Rows of `prompt, chosen, rejected`, in which the order of the two answers is the label."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted
from pairflow.inputs.annotations.classes import BINARY, labels_in
from pairflow.inputs.annotations.columns import PAIR, ROWS_LOOKED_AT, USUAL_NAMES, Roles, columns_of
from pairflow.inputs.annotations.texts import joined_texts
from pairflow.inputs.tables.cells import column_key, per_value, plain_text

PROMPTS = {"prompt", "question", "instruction", "input", "context", "system", *USUAL_NAMES["text"]}
CHARACTERS_SHOWN = 30  # of a prompt, in the name of a comparison


def columns_under(table: pd.DataFrame, keys: set[str]) -> list[str]:
    """The columns named in `keys`, and those nested under them, such as `chosen.content`."""
    return [name for name in table if column_key(name.partition(".")[0]) in keys]


def holds_preferences(table: pd.DataFrame) -> bool:
    """Whether `chosen` and `rejected` hold answers, and not a platform's yes/no marks."""
    top = table.head(ROWS_LOOKED_AT)
    return all(
        any(labels_in(top[name]) - BINARY.keys() for name in columns_under(top, {side}))
        for side in PAIR
    )


def comparisons(rows: pd.DataFrame, roles: Roles, notes: Notes) -> pd.DataFrame:
    """Each row's `text`, `item` and `label`. An item is a prompt with its two answers.

    The label only says which of the two was chosen, so it cannot be compared across items.
    """
    prompts = joined_texts(rows, columns_of("text", roles))
    sides = [joined_texts(rows, columns_of(side, roles)) for side in PAIR]
    chosen, rejected = map(_hashes, sides)
    ids = [per_value(rows[name], plain_text) for name in columns_of("item", roles)]
    parts = [*map(_hashes, [prompts, *ids]), np.minimum(chosen, rejected), chosen ^ rejected]
    keys = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(parts))), index=False)
    keys, first, places = np.unique(keys, return_index=True, return_inverse=True)
    names = [
        f"{prompt[:CHARACTERS_SHOWN]} #{key:x}".lstrip()
        for prompt, key in zip(prompts.take(first), keys.tolist(), strict=True)
    ]
    items = pd.Series(pd.Categorical(names).take(places), rows.index)
    blanks = sum(side == "" for side in sides)
    if unclear := ((blanks == 1) | ((chosen == rejected) & (blanks == 0))).sum():
        notes.warnings.append(
            f"In {counted(unclear, 'row')}, one answer is blank or both are the same. Such rows "
            "were kept."
        )
    labels = pd.Categorical.from_codes(np.where(blanks == 2, -1, chosen < rejected), ["0", "1"])
    return pd.DataFrame(
        {"text": prompts if roles["text"] else items, "item": items, "label": labels}
    )


def _hashes(texts: pd.Series) -> NDArray[np.uint64]:
    return np.asarray(pd.util.hash_pandas_object(texts, index=False))


def needs_a_label(what: str) -> InputError:
    return InputError(
        f"These rows are preferences (`chosen` and `rejected`), but {what} needs labels. Name a "
        "column of labels with --label, or weigh the rows as they are with `pairflow adjust "
        "--labels individual`."
    )
