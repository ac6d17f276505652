"""Which columns of a new table make the text that a kept model was trained on."""

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, some
from pairflow.inputs.annotations.columns import find_column, text_columns
from pairflow.inputs.tables.cells import column_key
from pairflow.settings.reading import Reading

USUAL_PARTS = {"context", "reply", "response", "parent", "prompt", "premise", "hypothesis"}


def columns_to_score(
    rows: pd.DataFrame, reading: Reading, trained_on: list[str], notes: Notes
) -> list[str]:
    """`trained_on` has the parts of the model's texts, if they had several."""
    if trained_on:
        return _as_in_training(rows, reading, trained_on, notes)
    # A LeWiDi file with no annotations has its text's parts as `text.post` and `text.reply`.
    nested = [name for name in rows if name.startswith("text.")]
    if len(nested) > 1 and not reading.texts and not find_column(rows, "text"):
        notes.remarks.append(f"Joined the text's parts, {some(nested)}.")
        return nested
    if not (columns := text_columns(rows, reading, notes)):
        # A lone column with no usual name may be a file with no header, and lose its first text.
        raise InputError(
            f"Name the column of texts with --text, or put a line `text` at the top. "
            f"There are {some(rows, 60)}."
        )
    others = nested if set(columns) & set(nested) else []
    if column_key(columns[0]) != "text" and not reading.texts:
        others += [name for name in rows if column_key(name) in USUAL_PARTS]
    if unread := [name for name in others if name not in columns]:
        notes.warnings.append(
            f"Scored {some(columns)} without {some(unread)}. If the model's texts had parts, as "
            "LeWiDi's do, name each with --text, in their order."
        )
    return columns


def _as_in_training(
    rows: pd.DataFrame, reading: Reading, parts: list[str], notes: Notes
) -> list[str]:
    fact = f"The model was trained on {some(parts)}, joined by line breaks"
    own = [find_column(rows, name) for name in parts]
    named = text_columns(rows, reading, notes) if reading.texts else []
    if not named and None in own:
        raise InputError(
            f"{fact}, and there is no column {parts[own.index(None)]!r}. Name each part with "
            f"--text, in that order, or the one column that has them joined. "
            f"There are {some(rows, 60)}."
        )
    if not named or set(named) == set(own):
        notes.remarks.append(f"{fact}. These texts are joined alike.")
        return list(filter(None, own))
    if len(named) != len(parts):
        notes.warnings.append(
            f"{fact}, but --text names {counted(len(named), 'column')}. Unless the whole text is "
            "there, the scores are off: name each part."
        )
    return named
