"""From a source's files to the items and the annotations of one task."""

import logging
from dataclasses import asdict
from pathlib import Path

from pairflow.errors import InputError
from pairflow.files import sha256, whole_folder, write_json
from pairflow.notes import Notes
from pairflow.options import Reading, Weighting
from pairflow.pools import read_pool, save_pool
from pairflow.reading.annotations import Annotations
from pairflow.spelling import some

log = logging.getLogger(__name__)

File = tuple[Path, str, str | None]  # a path, a name within it if it is a folder, a checksum


def ingest(
    output: Path, files: list[File], tables: dict[str, File], reading: Reading, weighting: Weighting
) -> None:
    """`tables` may hold `annotators`, `items`, `recode` and `population`."""
    notes, paths = Notes(), {role: _intact(*file) for role, file in tables.items()}
    sources, population = [_intact(*file) for file in files], paths.pop("population", None)
    annotations, pool = read_pool(sources, population, reading, weighting, notes, **paths)
    require_trainable(annotations)
    for line in notes.remarks + notes.warnings:
        log.info("%s", line)
    tidy = annotations.tidy
    items = tidy[["item", "text"]].drop_duplicates().astype("str").sort_values("item")
    rows = tidy[["item", "annotator", "label"]].astype({"item": "str", "annotator": "str"})
    with whole_folder(output) as folder:
        shares = (rows["label"] == "1").groupby(rows["item"]).mean().rename("p")
        items.join(shares, on="item").to_parquet(folder / "items.parquet", index=False)
        save_pool(folder, rows, pool)
        write_json(folder / "record.json", asdict(notes))


def require_trainable(annotations: Annotations) -> None:
    if (classes := list(annotations.tidy["label"].cat.categories)) != ["0", "1"]:
        raise InputError(
            f"A study needs two classes, and {annotations.columns['label']!r} holds "
            f"{some(classes, 10)}. List those that count as positive with --positive."
        )
    if (annotations.tidy["text"] == "").all():
        raise InputError("There are no texts to train on. Name them with --text, or join --items.")


def _intact(place: Path, name: str, checksum: str | None) -> Path:
    if checksum and sha256(place / name) != checksum:
        raise InputError(f"{place / name} changed after the study was planned. Start it again.")
    return place / name
