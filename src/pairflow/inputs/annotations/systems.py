"""Rows that rate a system's output, or that say which of two systems' outputs won."""

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, some
from pairflow.data.pool import cells_of
from pairflow.inputs.annotations import columns as guess
from pairflow.inputs.annotations.columns import Roles, columns_of
from pairflow.inputs.annotations.joins import ids_of
from pairflow.inputs.annotations.verdicts import ratings_in, winners_in
from pairflow.inputs.tables.cells import column_key, per_value
from pairflow.settings.reading import ReadingOfSystems

MOST_SYSTEMS = 1_000
FEW_LABELS, RARE = 5, 0.1  # a system is left out with fewer labels, and this share of the usual
# These are guessed where no column has one of the usual names.
OTHER_NAMES = {"item": ["prompt"], "label": ["winner", "score"], "annotator": ["judge"]}
PROMPT_ID = "prompt_id"  # this wins over the usual names: beside it, `item` is a single output
CHARACTERS_SHOWN = 60  # of a prompt, in the name of an item


def with_guesses(rows: pd.DataFrame, reading: ReadingOfSystems, notes: Notes) -> ReadingOfSystems:
    """Name the columns that are usual in files of prompts and votes."""
    named = [*reading.systems, reading.item, reading.label, reading.annotator]
    taken, found = set(map(column_key, named)), {}
    for role, others in OTHER_NAMES.items():
        names = [PROMPT_ID] * (role == "item") + others * (not guess.usual(role, rows))
        columns = (guess.find_column(rows, name) for name in names if column_key(name) not in taken)
        if not getattr(reading, role) and (column := next(filter(None, columns), None)):
            found[role] = guess.guessed(role, column, notes)
    return reading.model_copy(update=found)


def roles_of_systems(rows: pd.DataFrame, reading: ReadingOfSystems, notes: Notes) -> Roles:
    flag = "--pair" if reading.pair else "--system"
    systems = [guess.require_column(rows, name, flag) for name in reading.systems]
    if not (label := guess.column_for("label", rows, reading, notes)):
        what = "winners" if reading.pair else "ratings"
        raise InputError(
            f"Name the column of {what} with --label. The columns are {some(rows, 60)}."
        )
    return {"label": label, "text": None} | guess.numbered("system", systems)


def tidy_systems(
    rows: pd.DataFrame, roles: Roles, reading: ReadingOfSystems, notes: Notes
) -> pd.DataFrame:
    """Each row's `label`, `prompt` and `system`, and of a pair also `system 2`.

    Its `item` is what was judged: a system's output for a prompt, or a pair of those in any order.
    """
    shown = _systems(rows, columns_of("system", roles), notes)
    written = rows[str(roles["label"])]
    if reading.pair:
        labels = winners_in(written, shown, reading, notes)
        first, second = (shown[name] for name in shown)
        if (same := labels.notna() & (first == second) & (first != "")).any():
            notes.warnings.append(f"Left out {counted(same.sum(), 'vote')} of a system on itself.")
            labels = labels.mask(same)
    else:
        labels = ratings_in(written, reading, notes)
    labels = _less_rare_systems(labels, shown, notes)
    if labels.isna().all():
        raise InputError(f"No row has a label to rank by in {written.name!r}. Check --label.")
    if roles["item"]:
        prompts = ids_of(rows[roles["item"]])
    else:
        prompts = pd.Series(pd.Categorical(np.arange(len(rows)).astype(str)))
        if not reading.item:
            notes.warnings.append(
                "No column of prompts was read. If a prompt was used more than once, the intervals "
                "may be too narrow. Name the column with --item, or give --item none."
            )
    for name, ids in shown.items():
        if blank := ((ids == "") & labels.notna()).sum():
            raise InputError(f"{blank:,} labelled rows have no system in {name!r}. Fill them in.")
    tidy = shown.set_axis(["system", "system 2"][: shown.shape[1]], axis=1)
    items = _items(prompts, shown) if roles["item"] else prompts
    return tidy.assign(label=labels, written=per_value(written), prompt=prompts, item=items)


def _systems(rows: pd.DataFrame, columns: list[str], notes: Notes) -> pd.DataFrame:
    """The columns as categories that they share."""
    shown = {name: ids_of(rows[name]) for name in columns}
    names = pd.Index(sorted({name for ids in shown.values() for name in ids.cat.categories}))
    if len(names) > MOST_SYSTEMS:
        raise InputError(
            f"There are {len(names):,} systems in {some(columns)}, and the limit is "
            f"{MOST_SYSTEMS:,}. Name the columns that hold the systems' names, not their outputs."
        )
    if (alike := names[names.str.casefold().duplicated(keep=False)]).size:
        notes.warnings.append(
            f"{some(sorted(alike, key=str.casefold))} differ only in case, and count as different "
            "systems. If they are the same, spell them alike."
        )
    return pd.DataFrame({name: ids.cat.set_categories(names) for name, ids in shown.items()})


def _less_rare_systems(labels: pd.Series, shown: pd.DataFrame, notes: Notes) -> pd.Series:
    """A stray row would take the lead by luck, and as an opponent would blur every other value."""
    counts = pd.concat(ids[labels.notna()] for _, ids in shown.items()).value_counts()
    counts = counts[(counts > 0) & (counts.index != "")]
    if (rare := counts.index[counts < min(FEW_LABELS, RARE * counts.median())]).empty:
        return labels
    notes.warnings.append(
        f"Left out {some(rare, 10)}: with fewer than {FEW_LABELS} labels, and far fewer than the "
        "others, a system cannot be ranked. If a name is misspelt, correct it."
    )
    return labels.mask(shown.isin(rare.tolist()).any(axis=1))


def _items(prompts: pd.Series, shown: pd.DataFrame) -> pd.Series:
    names = shown.iloc[:, 0].cat.categories
    codes = np.sort(np.column_stack([ids.cat.codes for _, ids in shown.items()]), axis=1)
    parts = [prompts, *(pd.Series(pd.Categorical.from_codes(part, names)) for part in codes.T)]
    items, first = cells_of(pd.concat(parts, axis=1, ignore_index=True))
    # Messages quote an item's name. Its number keeps apart the prompts that begin alike.
    texts = prompts.cat.categories.str[:CHARACTERS_SHOWN][prompts.cat.codes.to_numpy()[first]]
    numbers = pd.Index(np.arange(1, len(first) + 1)).astype("str")
    return pd.Series(pd.Categorical.from_codes(items, texts + " #" + numbers))
