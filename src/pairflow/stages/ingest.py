"""From a source's files to the items and the annotations of one task."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.files import sha256, whole_folder, write_json
from pairflow.base.notes import Notes
from pairflow.data.crowd import save_crowd
from pairflow.data.pool import Pool
from pairflow.inputs.annotations.given_split import SplitOrigin
from pairflow.inputs.annotations.reader import require_trainable
from pairflow.inputs.annotations.split_checks import ignored_split, require_usable_split
from pairflow.inputs.annotations.subsets import chosen_items
from pairflow.inputs.matching.export import Export, check_labels_per_item, naming, read_export
from pairflow.inputs.matching.groups import crowd_of
from pairflow.inputs.matching.population import Population, margins_of
from pairflow.inputs.matching.strata import stratify
from pairflow.settings.options import Weighting
from pairflow.settings.reading import Reading

log = logging.getLogger(__name__)

SourceFile = tuple[str, str, Path, str | None]  # role, origin, path, checksum


def ingest(
    output: Path,
    downloaded: Path | None,
    generated: Path | None,
    files: list[SourceFile],
    reading: Reading,
    weighting: Weighting,
    other_variables: list[str],
    by: list[str] | None,
    needs_two_classes: bool,
    given_split: SplitOrigin | None,
    asks_to_draw_dev: bool,
    warns_of_ignored_split: bool,
    subsets: dict[str, dict[str, list[str]]],
    source_groups: list[str],
) -> None:
    """Each of `files` holds `annotations`, `annotators`, `items`, a `recode` or the `population`.

    With no population file, the pool is its own population, on the variables in `weighting.on`.
    `other_variables` are those that datasets weigh on in place of these.
    `subsets` has the `where` of each subset that is chosen by columns.
    """
    folders = {"download": downloaded, "generate": generated}
    found = [
        (role, _intact((folders.get(origin) or Path()) / path, checksum))
        for role, origin, path, checksum in files
    ]
    sources = [path for role, path in found if role == "annotations"]
    paths = {role: path for role, path in found if role != "annotations"}
    notes, population = Notes(), paths.pop("population", None)
    export = read_export(sources, population, reading, weighting, notes, given_split, **paths)
    with naming(sources):
        require_trainable(export.annotations, needs_two_classes)
        check_labels_per_item(export, reading)
        if given_split:
            require_usable_split(export.annotations, sources, asks_to_draw_dev, notes)
        else:
            told = notes.warnings if warns_of_ignored_split else notes.remarks
            told += ignored_split(export.annotations, sources)
        chosen = {
            name: chosen_items(export.annotations, where, f"subsets.{name}.where")
            for name, where in subsets.items()
        }
        crowd = crowd_of(export, by, reading, notes, source_groups)
        if weighting.on and not population:
            crowd = replace(crowd, pool=_own_population(export, weighting.on, reading, notes))
        if other_variables:
            others = (
                _matched(export, export.population, other_variables, reading, weighting, notes)
                if export.population
                else _own_population(export, other_variables, reading, notes)
            )
            crowd = replace(crowd, other_margins=others)
    for line in dict.fromkeys(notes.remarks + notes.warnings):
        log.info("%s", line)
    tidy = export.annotations.tidy
    items = tidy.filter(["item", "text", "given_split"]).drop_duplicates()
    items = items.astype("str").sort_values("item")
    with whole_folder(output) as folder:
        shares = (tidy["label"] == "1").groupby(tidy["item"].astype("str")).mean().rename("p")
        items = items.join(shares.where([crowd.classes.binary] * len(shares)), on="item")
        items.to_parquet(folder / "items.parquet", index=False)
        if chosen:
            pd.DataFrame(chosen).to_parquet(folder / "subsets.parquet")
        save_crowd(folder, crowd)
        used = [*sources, *paths.values(), *filter(None, [population])]
        warnings, checksums = notes.for_others(used), [(path.name, sha256(path)) for path in used]
        write_json(folder / "record.json", {"warnings": warnings, "checksums": checksums})


def _own_population(export: Export, names: list[str], reading: Reading, notes: Notes) -> Pool:
    """The targets stay empty, since they are the shares in each replicate's training items."""
    strata = crowd_of(export, names, reading, notes).groups
    return replace(export.pool, strata=strata, targets={name: {} for name in strata})


def _matched(
    export: Export,
    population: Population,
    names: list[str],
    reading: Reading,
    weighting: Weighting,
    notes: Notes,
) -> Pool:
    """A margin under each of `names`. Rows that it drops stay, for the other datasets."""
    choices = weighting.model_dump(include={"missing", "unmatched"})
    kept = weighting.model_copy(update={key: "keep" for key in choices if choices[key] == "drop"})
    strata, targets = {}, {}
    for name in names:
        rows, said = export.annotations.rows, Notes()
        margins = margins_of(population, [name], rows, export.recodes, reading.missing_values, said)
        match = partial(
            stratify, export.annotations, margins, export.recodes, reading.missing_values
        )
        match(weighting, said)
        notes.warnings += [
            f"Where a dataset is weighed on {name}: {text}" for text in said.warnings
        ]
        _, pool = match(kept, Notes())
        ((found, targets[name]),) = pool.targets.items()
        strata[name] = pool.strata[found]
    return replace(export.pool, strata=pd.DataFrame(strata), targets=targets)


def _intact(path: Path, checksum: str | None) -> Path:
    if checksum and sha256(path) != checksum:
        raise InputError(f"{path} changed after the study was planned. Start it again.")
    return path
