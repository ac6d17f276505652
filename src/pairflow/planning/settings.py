"""Read the site's settings and the study that they choose, with the command line's changes."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pairflow.base.errors import InputError
from pairflow.base.slugs import slug
from pairflow.planning.yaml_files import read_yaml
from pairflow.settings.recipes import RECIPES, NeuralRecipe, Recipe, TransformerRecipe
from pairflow.settings.site import Config
from pairflow.settings.study import Dataset, Study
from pairflow.settings.validation import parse, unknown
from pairflow.sources import SOURCES


@dataclass(frozen=True)
class Settings:
    config: Config
    name: str
    folder: Path  # of the study file, which its paths are relative to
    study: Study
    recipes: dict[str, Recipe]
    all_datasets: dict[str, Dataset]  # the file's own, before --config chose among them

    @property
    def results(self) -> Path:
        return Path(self.config.results).expanduser() / slug(self.name)

    @property
    def mirror(self) -> str | None:
        return self.config.mirror or os.environ.get("PAIRFLOW_MIRROR") or None


def load_settings(given: Mapping[str, Any], config_folder: Path) -> Settings:
    config = parse(Config, dict(given), "--config or config.yaml")
    path = _study_file(config.study, config_folder / "studies")
    content = read_yaml(path)
    if isinstance(source := content.get("source"), str):
        if source not in SOURCES:
            raise InputError(f"In {path}: source: " + unknown("source", source, SOURCES))
        source = {"name": source}
    if isinstance(source, dict) and source.get("name") in list(SOURCES):
        content["source"] = SOURCES[source["name"]].model_dump() | source
    as_written = parse(Study, content, path)

    changed = as_written.model_dump() | config.model_dump(
        include={"models", "keep_models", "tasks", "seeds", "replicates"}, exclude_none=True
    )
    if config.beta:
        if not as_written.simulation:
            raise InputError(f"In --config: beta: {path} simulates nothing. Leave beta out.")
        changed["simulation"]["beta"] = config.beta
    for key, names in [("subsets", config.subsets), ("datasets", config.datasets)]:
        for name in names or ():
            if name not in changed[key]:
                raise InputError(f"In --config: {key}: " + unknown(key[:-1], name, changed[key]))
        changed[key] = {name: changed[key][name] for name in names or changed[key]}
    study = parse(Study, changed, "--config")

    for name in study.keep_models:
        if name not in [*as_written.models, *study.models]:
            raise InputError("keep_models: " + unknown("model", name, study.models))

    named = read_yaml(config_folder / "models.yaml")
    for name, changes in study.recipes.items():
        named[name] = _overlay(named.get(name, {}), changes)
    for name in study.recipes:  # a slip in a recipe is reported even while it is not in use
        _recipe(name, named, path.parent)
    recipes = {name: _recipe(name, named, path.parent) for name in study.models}
    for name, recipe in recipes.items():
        of_recipe = study.recipes.get(name, {}).get("precision")
        precision = config.precision or of_recipe or study.precision
        if precision and isinstance(recipe, NeuralRecipe):
            recipes[name] = recipe.model_copy(update={"precision": precision})
    return Settings(config, path.stem, path.parent, study, recipes, as_written.datasets)


def _overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Apply `changes`. A new `encoder` drops `revision`; a `warmup_share` drops `warmup_steps`."""
    outdated = {"encoder": "revision", "warmup_share": "warmup_steps"}
    dropped = {outdated.get(key) for key in changes}
    return {key: value for key, value in base.items() if key not in dropped} | changes


def _study_file(study: str, studies: Path) -> Path:
    for path in (studies / f"{study}.yaml", Path(study).expanduser()):
        if path.is_file():
            return path
    names = sorted(path.stem for path in studies.glob("*.yaml"))
    raise InputError(f"study: {unknown('study', study, names)} Or give the path of a study file.")


def _recipe(name: str, named: dict[str, Any], folder: Path) -> Recipe:
    if name not in named and "/" not in name:
        raise InputError(
            f"models: {unknown('model', name, named)} Or name a Hugging Face encoder as "
            "owner/name, or a folder as ./folder."
        )
    given = named.get(name, {"encoder": name})
    kind = given.get("kind", "transformer")
    if kind not in RECIPES:
        raise InputError(f"In the recipe of {name!r}: kind: " + unknown("kind", kind, RECIPES))
    recipe = parse(RECIPES[kind], given, f"the recipe of {name!r}")
    if isinstance(recipe, TransformerRecipe):
        local = (folder / Path(recipe.encoder).expanduser()).resolve()
        if (local / "config.json").is_file():
            return recipe.model_copy(update={"encoder": str(local)})
        if recipe.encoder.startswith((".", "/", "~")):
            raise InputError(f"models: the encoder of {name!r}, {local}, holds no config.json.")
    return recipe
