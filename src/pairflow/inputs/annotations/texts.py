"""Give each item a single text, though it may span several columns and repeat over rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted
from pairflow.inputs.tables.cells import per_value, plain_text


def joined_texts(table: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """Each row's text as every model sees it, in training and in `predict`: a line per part."""
    parts = [per_value(table[name], plain_text) for name in columns]
    return _joined(parts) if parts else per_value(pd.Series("", table.index))


def _joined(parts: list[pd.Series]) -> pd.Series:
    if len(parts) == 1:
        return parts[0]
    table = pd.concat(parts, axis=1, ignore_index=True)
    places = table.groupby(list(table), sort=False).ngroup().to_numpy()
    distinct = table.take(np.unique(places, return_index=True)[1])
    texts = pd.Categorical(["\n".join(row).strip() for row in distinct.to_numpy()])
    return pd.Series(texts.take(places), table.index)


def without_spaces(text: str) -> str:
    return "".join(text.split())


def one_text_each(
    tidy: pd.DataFrame, rows: pd.DataFrame, columns: Sequence[str], notes: Notes
) -> pd.DataFrame:
    """Give all rows of an item the same text, where they differ in white space or are blank."""
    items = tidy[["item", "text"]].drop_duplicates()
    if uneven := items["item"][items["item"].duplicated()].nunique():
        parts = [_usual_text(tidy["item"], rows[name]) for name in columns]
        tidy = tidy.assign(text=_joined(parts))
        items = tidy[["item", "text"]].drop_duplicates()
        notes.remarks.append(
            f"The texts of {counted(uneven, 'item')} differ in white space, or are blank in some "
            "rows. The most frequent version was used."
        )
    if empty := (items["text"] == "").sum():
        notes.warnings.append(f"{empty:,} of the {len(items):,} items have an empty text.")
    return tidy


def _usual_text(items: pd.Series, column: pd.Series) -> pd.Series:
    pairs = pd.DataFrame({"item": items, "text": per_value(column, plain_text)})
    # `groupby` sorts by text, so a tie does not depend on the order of the rows.
    counts = pairs.groupby(["item", "text"]).size().sort_values(ascending=False, kind="stable")
    given = counts.index.to_frame(index=False).query("text != ''")
    distinct = given.assign(text=per_value(given["text"], without_spaces)).drop_duplicates()
    if (twice := distinct["item"][distinct["item"].duplicated()]).size:
        raise InputError(
            f"Item {twice.iloc[0]!r} has more than one text in {column.name!r}. "
            "Give each text an id of its own, or check --item and --text."
        )
    usual = given.drop_duplicates("item").astype("str").set_index("item")["text"]
    texts = pd.Categorical(usual.reindex(items.cat.categories, fill_value=""))
    return pd.Series(texts.take(items.cat.codes), items.index)
