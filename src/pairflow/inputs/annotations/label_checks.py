"""Check that the label column behaves like annotators' own labels."""

import re

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, some
from pairflow.inputs.annotations.columns import ROWS_LOOKED_AT, Roles, like_labels
from pairflow.inputs.tables.cells import column_key, per_value, value_key

# With fewer cases than these, labels could all agree by chance.
FEWEST_ITEMS, FEWEST_ITEMS_TO_REFUSE, FEWEST_REPEATS_OF_ANNOTATORS = 2, 10, 10
# Columns that vary as labels do, but say how or when the work was done.
ABOUT_THE_WORK = re.compile(
    "time|second|duration|date|day|confiden|certain|sure|difficult|order|position|index|batch|"
    "round|trial|page|session|status|condition|version|device|weight|comment|note|created|updated|id$"
)


def check_label(
    rows: pd.DataFrame, tidy: pd.DataFrame, roles: Roles, name: str, is_guess: bool, notes: Notes
) -> None:
    """A column that never varies within an item may be a gold label, or a platform's own."""
    ids = [tidy["item"], tidy["annotator"]]
    if name == roles["label"] and all(varies_within(groups, tidy["label"]) for groups in ids):
        return
    labels = per_value(rows[name], value_key)  # before --positive merged any
    has_one_class = labels.nunique() == 1
    if varies_within(tidy["item"], labels):
        has_repeats = len(tidy) - tidy["annotator"].nunique() >= FEWEST_REPEATS_OF_ANNOTATORS
        if has_repeats and not varies_within(tidy["annotator"], labels):
            notes.warnings.append(
                f"{name!r} never varies within an annotator, so it may describe the person and not "
                "be a label. Check --label."
            )
        return
    people = tidy[["item", "annotator"]].drop_duplicates()["item"]
    if (shared := people[people.duplicated()].nunique()) < FEWEST_ITEMS:
        return
    fact = f"{name!r} never varies within an item, though {counted(shared, 'item')} have several "
    fact += "annotators"
    rivals = _rivals(rows, tidy, roles)
    if is_guess and rivals and (has_one_class or shared >= FEWEST_ITEMS_TO_REFUSE):
        raise InputError(
            f"{fact}, so it may be a majority or gold label. The annotators' own labels could be "
            f"in {some(rivals)}. Name the right column with --label, even if it is {name!r}."
        )
    if not has_one_class:  # each command has its own message for a single class
        instead = f" They could be in {some(rivals)}." if rivals else ""
        notes.warnings.append(
            f"{fact}. If it is a majority or gold label, name the column of the annotators' own "
            f"labels with --label.{instead}"
        )


def varies_within(groups: pd.Series, labels: pd.Series) -> bool:
    places, codes = groups.cat.codes.to_numpy(), labels.cat.codes.to_numpy()
    last = np.zeros(len(groups.cat.categories), codes.dtype)
    last[places] = codes
    return bool((last[places] != codes).any())


def _rivals(rows: pd.DataFrame, tidy: pd.DataFrame, roles: Roles) -> list[str]:
    """Other columns that could hold the labels, judged on a sample of whole items."""
    if not roles["annotator"]:
        return []  # without ids, a trait such as age would look like a label too
    items = tidy["item"].cat.codes.to_numpy(np.int64)
    chosen = (items - items[0]) % (len(rows) // ROWS_LOOKED_AT + 1) == 0
    names = [
        name
        for name in rows
        if name not in roles.values() and not ABOUT_THE_WORK.search(column_key(name))
    ]
    ids = {f"\0{role}": tidy[role][chosen] for role in ("item", "annotator")}
    sample = rows.loc[chosen, names].assign(**ids)
    return [
        name
        for name in like_labels(sample, ids)
        if 2 * per_value(sample[name]).nunique() <= len(sample)
    ]
