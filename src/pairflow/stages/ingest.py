"""From a source's files to the items and the annotations of one task."""

import logging
from pathlib import Path

from pairflow.base.errors import InputError
from pairflow.base.files import sha256, whole_folder, write_json
from pairflow.base.notes import Notes
from pairflow.data.crowd import save_crowd
from pairflow.inputs.door import Inputs, read_for_study
from pairflow.outputs.draft_files import drafts_written_in
from pairflow.settings.options import Weighting
from pairflow.settings.reading import Reading, Task
from pairflow.settings.wording import for_study

log = logging.getLogger(__name__)

SourceFile = tuple[str, str, Path, str | None]  # role, origin, path, checksum


def ingest(
    output: Path,
    downloaded: Path | None,
    generated: Path | None,
    files: list[SourceFile],
    reading: Reading,
    weighting: Weighting,
    task: Task,
) -> None:
    """Read one task's files, and store its items and annotations.

    The role of each file is `annotations`, `annotators`, `items`, `recode` or `population`. With no
    population file, the pool is its own population, on the variables in `weighting.on`.
    """
    folders = {"download": downloaded, "generate": generated}
    found = [
        (role, _intact((folders.get(origin) or Path()) / path, checksum))
        for role, origin, path, checksum in files
    ]
    sources = [path for role, path in found if role == "annotations"]
    tables = {role: path for role, path in found if role != "annotations"}
    inputs = Inputs(sources, reading=reading, weighting=weighting, **tables)
    with drafts_written_in(output.parents[2]):  # the study's results, above ingest/<task>/
        crowd, subsets = read_for_study(inputs, task, notes := Notes())
    for line in dict.fromkeys(notes.remarks + notes.warnings):
        log.info("%s", line)
    rows, used = crowd.rows, [*sources, *tables.values()]
    items = rows.filter(["item", "text", "given_split"]).drop_duplicates()
    items = items.astype("str").sort_values("item")
    with whole_folder(output) as folder:
        shares = (rows["label"] == "1").groupby(rows["item"].astype("str")).mean().rename("p")
        items = items.join(shares.where([crowd.classes.binary] * len(shares)), on="item")
        items.to_parquet(folder / "items.parquet", index=False)
        if task.subsets:
            subsets.to_parquet(folder / "subsets.parquet")
        save_crowd(folder, crowd)
        checksums = [(path.name, sha256(path)) for path in used]
        warnings = [for_study(text, dict(checksums)) for text in notes.for_others(used)]
        write_json(folder / "record.json", {"warnings": warnings, "checksums": checksums})


def _intact(path: Path, checksum: str | None) -> Path:
    if checksum and sha256(path) != checksum:
        raise InputError(f"{path} changed after the study was planned. Start it again.")
    return path
