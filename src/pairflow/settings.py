"""Read the site's settings and the study that they choose, with the command line's changes."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, NonNegativeFloat, PositiveInt, field_validator

from pairflow.errors import InputError
from pairflow.models.recipes import RECIPES, Recipe, TransformerRecipe
from pairflow.names import slug
from pairflow.sources import SOURCES
from pairflow.strict import Names, Several, Strict, parse, unknown
from pairflow.study import Seed, Study

SlurmName = Annotated[str, Field(pattern=r"^[\w.,@+-]+$")]


class Slurm(Strict):
    gpu_partition: SlurmName | None = "gpu"
    """For neural runs. `null` leaves the choice to the cluster."""
    cpu_partition: SlurmName | None = None
    """For the other jobs."""
    account: SlurmName | None = None
    """Slurm's account."""
    gpu_type: str | None = None
    """Such as `a100`."""
    constraint: str | None = None
    """Features that a GPU node must have."""
    qos: SlurmName | None = None
    """Slurm's quality of service."""
    max_minutes: PositiveInt = 1440
    """No job asks for more time than this."""

    @field_validator("gpu_type")
    @classmethod
    def _plugin_takes_it(cls, name: str | None) -> str | None:
        if name and not re.fullmatch(r"[\w.]+", name, re.ASCII):
            raise ValueError(
                f"Snakemake's Slurm plugin takes letters, digits, _ and . alone, not {name!r}. "
                "Choose those nodes by `gpu_partition` or `constraint`."
            )
        return name

    def placement(self, gpu: bool) -> dict[str, str | int]:
        """Where a job goes, in the executor plugin's names for resources."""
        resources: dict[str, str | int | None] = {
            "slurm_partition": self.gpu_partition if gpu else self.cpu_partition,
            "slurm_account": self.account,
            "qos": self.qos,
        }
        if gpu:
            resources |= {"gpu": 1, "gpu_model": self.gpu_type, "constraint": self.constraint}
        return {name: value for name, value in resources.items() if value}


class Config(Strict):
    study: str = "pair"
    """The name of a study that comes with pairflow, or the path of a study file."""
    results: str = "results"
    """The output folder."""
    device: Literal["auto", "cpu", "any"] = "auto"
    """`auto`: on Slurm a working GPU, elsewhere one if there is one. `any`: the CPU will do."""
    mirror: str | None = None
    """A folder or URL that holds `<source>/<file>`. `PAIRFLOW_MIRROR` sets it too."""
    checkpoint_minutes: NonNegativeFloat = 10
    """How often a neural run saves its progress."""
    slurm: Slurm = Slurm()
    """Where `--profile slurm` sends jobs."""

    models: Several[str] | None = None
    """Takes the place of the study's own."""
    keep_models: Names | None = None
    """Takes the place of the study's own."""
    tasks: Several[str] | None = None
    """Takes the place of the study's own."""
    subsets: Several[str] | None = None
    """Chooses among the study's own."""
    datasets: Several[str] | None = None
    """Chooses among the study's own."""
    beta: Several[NonNegativeFloat] | None = None
    """Takes the place of the study's own."""
    seeds: Several[Seed] | None = None
    """Takes the place of the study's own."""
    replicates: PositiveInt | None = None
    """Takes the place of the study's own."""

    @field_validator("study", "results", "mirror", mode="before")
    @classmethod
    def _spelt_as_typed(cls, path: Any) -> Any:
        if isinstance(path, int | float):  # Snakemake reads 2024_01 as 202401
            raise ValueError("this name was read as a number. Put ./ before it.")
        return path

    @field_validator("results")
    @classmethod
    def _no_wildcards(cls, path: str) -> str:
        if not path or {"{", "}"} & set(path):
            raise ValueError("name a folder without braces, which Snakemake takes for wildcards.")
        return path


@dataclass(frozen=True)
class Settings:
    config: Config
    name: str
    folder: Path  # of the study file, which its paths are relative to
    study: Study
    recipes: dict[str, Recipe]
    all_datasets: list[str]  # the file's own, so that a dataset keeps its colour in any selection

    @property
    def results(self) -> Path:
        return Path(self.config.results).expanduser() / slug(self.name)

    @property
    def mirror(self) -> str | None:
        return self.config.mirror or os.environ.get("PAIRFLOW_MIRROR") or None


def load_settings(given: Mapping[str, Any], config_folder: Path) -> Settings:
    config = parse(Config, dict(given), "--config or config.yaml")
    path = _study_file(config.study, config_folder / "studies")
    content = _read_yaml(path)
    if isinstance(source := content.get("source"), str):
        if source not in SOURCES:
            raise InputError(f"In {path}: source: " + unknown("source", source, SOURCES))
        source = {"name": source}
    if isinstance(source, dict) and source.get("name") in list(SOURCES):
        content["source"] = SOURCES[source["name"]].model_dump() | source
    own = parse(Study, content, path)

    changed = own.model_dump() | config.model_dump(
        include={"models", "keep_models", "tasks", "seeds", "replicates"}, exclude_none=True
    )
    if config.beta:
        if not own.simulation:
            raise InputError(f"In --config: beta: {path} simulates nothing. Leave beta out.")
        changed["simulation"]["beta"] = config.beta
    for key, names in [("subsets", config.subsets), ("datasets", config.datasets)]:
        for name in names or ():
            if name not in changed[key]:
                raise InputError(f"In --config: {key}: " + unknown(key[:-1], name, changed[key]))
        changed[key] = {name: changed[key][name] for name in names or changed[key]}
    study = parse(Study, changed, "--config")

    for name in study.keep_models:
        if name not in [*own.models, *study.models]:
            raise InputError("keep_models: " + unknown("model", name, study.models))

    named = _read_yaml(config_folder / "models.yaml")
    for name, recipe in study.recipes.items():
        named[name] = _overlay(named.get(name, {}), recipe)
    for name in study.recipes:  # a slip in a recipe is reported even while it is not in use
        _recipe(name, named, path.parent)
    recipes = {name: _recipe(name, named, path.parent) for name in study.models}
    return Settings(config, path.stem, path.parent, study, recipes, list(own.datasets))


def _overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A revision belongs to its encoder, and one way to give the warm-up replaces the other."""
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


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where PyYAML would let the last one win in silence."""

    # As in YAML 1.2, `on`, `yes` and `no` are words.
    yaml_implicit_resolvers = {
        first: [(tag, form) for tag, form in resolvers if "bool" not in tag or first in "tTfF"]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value!r} is repeated", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = yaml.load(file, _Loader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML in UTF-8: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    return content
