"""From a source's files to the items and the annotations of one task."""

import logging
from dataclasses import replace
from pathlib import Path

from pairflow.crowds import save_crowd
from pairflow.errors import InputError
from pairflow.files import sha256, whole_folder, write_json
from pairflow.groups import crowd_of
from pairflow.labels import Classes
from pairflow.notes import Notes
from pairflow.options import Reading, Weighting
from pairflow.pools import naming, read_export
from pairflow.reading.annotations import Annotations
from pairflow.spelling import some

log = logging.getLogger(__name__)

File = tuple[Path, str, str | None]  # a path, a name within it if it is a folder, a checksum


def ingest(
    output: Path,
    files: list[File],
    tables: dict[str, File],
    reading: Reading,
    weighting: Weighting,
    by: list[str] | None,
    needs_two_classes: bool,
) -> None:
    """`tables` may hold `annotators`, `items`, `recode` and `population`.

    Without the last, `weighting.on` names the variables of a pool that is its own population.
    """
    notes, paths = Notes(), {role: _intact(*file) for role, file in tables.items()}
    sources, population = [_intact(*file) for file in files], paths.pop("population", None)
    export = read_export(sources, population, reading, weighting, notes, **paths)
    with naming(sources):
        require_trainable(export.annotations, needs_two_classes)
        crowd = crowd_of(export, by, reading, notes)
        if weighting.on and not population:
            strata = crowd_of(export, weighting.on, reading, notes).groups
            own = replace(crowd.pool, strata=strata, targets={name: {} for name in strata})
            crowd = replace(crowd, pool=own)
    for line in dict.fromkeys(notes.remarks + notes.warnings):
        log.info("%s", line)
    tidy = export.annotations.tidy
    items = tidy[["item", "text"]].drop_duplicates().astype("str").sort_values("item")
    with whole_folder(output) as folder:
        shares = (tidy["label"] == "1").groupby(tidy["item"].astype("str")).mean().rename("p")
        items = items.join(shares.where([crowd.classes.binary] * len(shares)), on="item")
        items.to_parquet(folder / "items.parquet", index=False)
        save_crowd(folder, crowd)
        used = [*sources, *paths.values(), *filter(None, [population])]
        warnings, checksums = notes.for_others(used), [(path.name, sha256(path)) for path in used]
        write_json(folder / "record.json", {"warnings": warnings, "checksums": checksums})


def require_trainable(annotations: Annotations, needs_two_classes: bool = False) -> None:
    labels, column = annotations.tidy["label"], annotations.columns["label"]
    if labels.nunique() < 2:
        raise InputError(f"Every label in {column!r} is the same. Check --label and --positive.")
    if needs_two_classes and not Classes.of(labels).binary:
        raise InputError(
            f"A simulation, and a subset by `p`, need a positive and a negative class. {column!r} "
            f"holds {some(labels.cat.categories, 10)}. List the positive ones with --positive."
        )
    if (annotations.tidy["text"] == "").all():
        raise InputError("There are no texts to train on. Name them with --text, or join --items.")


def _intact(place: Path, name: str, checksum: str | None) -> Path:
    if checksum and sha256(place / name) != checksum:
        raise InputError(f"{place / name} changed after the study was planned. Start it again.")
    return place / name
