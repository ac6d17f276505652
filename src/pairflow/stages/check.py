"""The last step before training: refuse what cannot be trained, and record facts for runs' keys."""

from collections.abc import Iterator
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.files import read_json, whole_folder, write_json
from pairflow.base.prose import listed
from pairflow.base.revisions import encoder_revision
from pairflow.base.slugs import table_name
from pairflow.data.examples import class_columns, distributions
from pairflow.data.tables import load_table
from pairflow.settings.recipes import BiLstmRecipe, LinearRecipe, Recipe
from pairflow.settings.study import Cell


def check(
    output: Path,
    examples: list[Path],
    encoders: list[Path],
    tables: list[dict[str, str]],
    encoder_keys: list[str],
    users_encoders: dict[str, Path],
    cells: list[Cell],
    datasets: list[str],
    replicates: list[int],
    models: dict[str, tuple[Recipe, str | None]],
) -> None:
    """Check each dataset against each model, and write facts.json.

    For each folder of `examples`, `tables` maps the datasets' keys to their files. `models` has
    each model's recipe and the key of its encoder.
    """
    folders = dict(zip(encoder_keys, encoders, strict=True)) | users_encoders
    texts: set[str] = set()
    places: dict[str, dict[str, None]] = {}  # for each fault, the datasets that have it
    for (cell, folder), name in product(zip(cells, examples, strict=True), datasets):
        place = ", ".join(str(part) for part in cell if part is not None)
        for replicate in replicates:
            rows = load_table(folder / table_name(name, replicate))
            if folders:
                texts.update(rows["text"].unique())
            for fault in _faults_in(rows, models):
                places.setdefault(fault, {})[f"dataset {name!r} ({place})"] = None
    faults = [f"In {listed(where)}: {fault}" for fault, where in places.items()]
    faults += [
        f"The model {name!r} cannot use the encoder in {folders[key]}. {fault}"
        for name, (recipe, key) in models.items()
        if key and (fault := _vetting(recipe).fault_in_encoder(recipe, folders[key], texts))
    ]
    if faults:
        raise InputError("\n".join(faults))

    facts: dict[str, dict[str, Any]] = {}
    for folder, names in zip(examples, tables, strict=True):
        recorded = read_json(folder / "record.json")["tables"]
        facts |= {key: recorded[name] for key, name in names.items()}
    for key, folder in folders.items():
        size = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
        facts[key] = {"revision": encoder_revision(folder), "encoder_bytes": size}
    with whole_folder(output) as folder:
        write_json(folder / "facts.json", facts)


def _faults_in(rows: pd.DataFrame, models: dict[str, tuple[Recipe, str | None]]) -> Iterator[str]:
    is_train = (rows["split"] == "train").to_numpy()
    train = rows[is_train]
    mass = train["weight"].to_numpy() @ distributions(train)
    if (mass > 0).sum() < 2:
        only = class_columns(rows)[mass.argmax()].removeprefix("p_")
        yield (
            f"Every training label is the same, {only!r}. Widen the subset, check the task, "
            "or take soft labels in place of hard ones."
        )
    for name, (recipe, _) in models.items():
        fault = None
        if isinstance(recipe, LinearRecipe):
            fault = _vetting(recipe).fault_in_texts(
                recipe, train["text"][~train["item"].duplicated()]
            )
        elif isinstance(recipe, BiLstmRecipe):
            asked = rows["text"][~is_train].unique()
            fault = _vetting(recipe).fault_in_texts(recipe, train["text"].unique(), asked)
        if fault:
            yield f"The model {name!r} cannot be trained. {fault}"


def _vetting(recipe: Recipe) -> Any:
    """Import a model's checks on demand, so that a study loads only the libraries it needs."""
    return import_module(f"pairflow.models.vetting.{recipe.kind}")
