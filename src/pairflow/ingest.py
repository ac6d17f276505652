"""From a source's files to the items and the annotations of one task."""

import logging
from pathlib import Path

import pandas as pd

from pairflow.errors import InputError
from pairflow.files import sha256, whole_folder
from pairflow.reading import read_columns

log = logging.getLogger(__name__)

NO_LABEL = {"", "na", "n/a", "#n/a", "nan", "null"}
BINARY = {"0": "0", "no": "0", "false": "0", "1": "1", "yes": "1", "true": "1"}


def ingest(
    output: Path,
    files: list[tuple[Path, str, str | None]],
    columns: dict[str, str],
    positive: list[str],
) -> None:
    tables = []
    for place, name, checksum in files:
        path = place / name
        if checksum and sha256(path) != checksum:
            raise InputError(f"{path} changed after the study was planned. Start it again.")
        tables.append(read_columns(path, columns))
    items, annotations = tidy(pd.concat(tables, ignore_index=True), columns, positive)
    with whole_folder(output) as folder:
        items.to_parquet(folder / "items.parquet")
        annotations.to_parquet(folder / "annotations.parquet")


def tidy(
    rows: pd.DataFrame, columns: dict[str, str], positive: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Items (`item, text`) and annotations (`item, annotator, label`), whatever the row order."""
    rows = rows.assign(
        item=rows["item"].str.strip(),
        annotator=rows["annotator"].str.strip(),
        label=_spelling(rows["label"]),
        text=rows["text"].str.replace("\r\n", "\n").str.strip(),
    )
    labelled = rows[~rows["label"].isin(NO_LABEL)]
    log.info("%d rows, of which %d have no label", len(rows), len(rows) - len(labelled))
    if labelled.empty:
        raise InputError(f"The column {columns['label']!r} holds no labels. Check `tasks`.")
    if nameless := (labelled["item"] == "").sum():
        raise InputError(
            f"{nameless} labelled rows have no item id in {columns['item']!r}. Fill them in."
        )
    items = labelled[["item", "text"]].drop_duplicates().sort_values("item", ignore_index=True)
    if (empty := (items["text"] == "").sum()) == len(items):
        raise InputError(f"The column {columns['text']!r} holds no texts. Check `source.text`.")
    log.info("%d items, of which %d have an empty text", len(items), empty)
    if (twice := items["item"][items["item"].duplicated()]).size:
        raise InputError(
            f"Item {twice.iloc[0]!r} has more than one text in {columns['text']!r}. "
            "Give each text an id of its own, or check `source.item`."
        )
    annotations = labelled[["item", "annotator"]].assign(
        label=_binary(labelled["label"], columns["label"], positive)
    )
    return items, annotations.sort_values(list(annotations.columns), ignore_index=True)


def _spelling(labels: pd.Series) -> pd.Series:
    """`Yes ` and `yes` are one label, as are `1.0` and `1`."""
    return labels.str.strip().str.lower().str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True)


def _binary(labels: pd.Series, column: str, positive: list[str]) -> pd.Categorical:
    found = sorted(labels.unique())
    shown = ", ".join(map(repr, found[:10]))
    if positive:
        wanted = set(_spelling(pd.Series(positive)))
        if absent := sorted(wanted - set(found)):
            raise InputError(
                f"source.positive names {absent[0]!r}, which is not in {column!r}. "
                f"Choose from its labels: {shown}."
            )
        log.info("these labels count as negative: %s", sorted(set(found) - wanted)[:20])
        labels = labels.isin(wanted).map({False: "0", True: "1"})
    elif not BINARY.keys() >= set(found):
        raise InputError(
            f"The labels in {column!r} are not 0/1, yes/no or true/false: it holds {shown}. "
            "List those that count as positive in `source.positive`."
        )
    return pd.Categorical(labels.map(BINARY), categories=["0", "1"])
