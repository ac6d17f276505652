"""What a study file may say."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from pairflow.settings.options import Adjustment, Grouping, Method, Weighting
from pairflow.settings.recipes import Precision, Recipe
from pairflow.settings.source import Download, Place, Source, as_place
from pairflow.settings.validation import Names, Several, Strict, unknown

OWN_POOL = "pool"  # as a population: all the annotators, of whom a dataset may keep some
DEV_SHARE = 0.15  # of the train items, where a given split has no dev items
RANDOM_SHARES = {"train": 0.7, "dev": 0.15, "test": 0.15}

Cell = tuple[str, str, float | None]  # task, subset, and β if the study simulates
RunName = tuple[str, int, int | None]  # dataset, replicate, and seed if the model takes one
Sweep = dict[str, dict[str, int | float]]  # by each member's name, its values of the swept keys

Probability = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Values = Annotated[
    Names, Field(min_length=1), WithJsonSchema({"type": ["array", "string", "number", "boolean"]})
]


def spelt(number: float) -> str:
    """The shortest text that reads back as a swept value: 3e-5, 0.01, 10."""
    return re.sub(r"(?<=e)\+|(?<=e-)0|\.0$", "", repr(number + 0))  # -0.0 + 0 is 0.0


def _require_whole(shares: list[float]) -> None:
    if abs(sum(shares) - 1) > 0.01 + 1e-9:
        raise ValueError(f"the shares sum to {sum(shares):g}. Make them sum to 1.")


def _files_in(part: Any) -> list[Any]:
    """The files that one part of a split names, as they were written. None, if it holds numbers."""
    entries = part if isinstance(part, list) else [part]
    are_files = all(
        isinstance(entry, dict | Path | Download)
        or (isinstance(entry, str) and not re.fullmatch(r"[\d\s.,%+\-–e]*", entry))
        for entry in entries
    )
    return entries if are_files else []


Part = Probability | tuple[int, int] | list[Place] | None


class Split(Strict):
    """Shares of a random split, inclusive ranges of whole-number item ids, files, or a column."""

    column: Annotated[str, Field(min_length=1)] | None = None
    """The column that gives each item's split: train, dev (also val, validation) or test."""
    train: Part = None
    """A share of the items (0.7 by default), `[first, last]` of whole-number ids, or files."""
    dev: Part = None
    """Likewise (0.15; of train, in a given split). They choose the epoch and matched threshold."""
    test: Part = None
    """Likewise (0.15)."""

    @model_validator(mode="before")
    @classmethod
    def _random_by_default(cls, given: Any) -> Any:
        if isinstance(given, str):
            raise ValueError(f"for a column of that name, write `split: {{column: {given}}}`.")
        if not isinstance(given, dict) or any(_files_in(given.get(name)) for name in RANDOM_SHARES):
            return given
        if "column" in given and given["column"] is None and len(given) == 1:
            raise ValueError("name the `column`, or leave out `split` for a random one.")
        return given if given.get("column") is not None else RANDOM_SHARES | given

    @field_validator("train", "dev", "test", mode="wrap")
    @classmethod
    def _one_form(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        files = [as_place(file) for file in _files_in(given)]
        try:
            return validate(files or given)
        except ValidationError:
            raise ValueError(
                f"give a share from 0 to 1, [first, last] ids, or a file, not {given!r}."
            ) from None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        parts = [self.train, self.dev, self.test]
        shares = [part for part in parts if isinstance(part, float)]
        ranges = sorted(part for part in parts if isinstance(part, tuple))
        if self.is_given:
            self._require_one_origin()
        elif len(shares) == len(parts):
            _require_whole(shares)
        elif len(ranges) < len(parts):
            raise ValueError("give train, dev and test all as shares or all as [first, last] ids.")
        elif any(a[1] >= b[0] for a, b in zip(ranges, ranges[1:], strict=False)):
            raise ValueError("the ranges overlap, and an item may be in one split only.")
        return self

    def _require_one_origin(self) -> None:
        if self.column and (self.files or self.train is not None or self.test is not None):
            raise ValueError("a `column` gives the split. Leave out `train`, `test` and any files.")
        if self.files and not (self.files.get("train") and self.files.get("test")):
            raise ValueError(
                "name the files of both `train` and `test`. If one is lacking, name the dev file "
                "in its place and leave out `dev`, which is then drawn from the train items."
            )
        is_share = isinstance(self.dev, float) and 0 < self.dev < 1
        if not (self.dev is None or is_share or self.files.get("dev")):
            raise ValueError("`dev` is here a file, or a share of the train items between 0 and 1.")

    @property
    def files(self) -> dict[str, list[Download | Path]]:
        parts = {"train": self.train, "dev": self.dev, "test": self.test}
        return {name: part for name, part in parts.items() if isinstance(part, list)}

    @property
    def is_given(self) -> bool:
        """Whether the data states it, in a column or by its files."""
        return bool(self.column or self.files)

    @property
    def is_random(self) -> bool:
        """Whether the test items are drawn anew in each replicate."""
        return isinstance(self.test, float)

    @property
    def dev_share(self) -> float:
        """Of a given split's train items, if it has no dev items."""
        return self.dev if isinstance(self.dev, float) else DEV_SHARE

    def of_files(self, files: list[Download | Path]) -> list[str]:
        """The split of each of a source's files. Empty, unless the split is by files."""
        splits: dict[Download | Path, str] = {}
        for name, places in self.files.items():
            for place in places:
                if (file := _file_meant(place, files, f"split.{name}")) in splits:
                    raise ValueError(f"split: {_spelling(file)} is named twice. Name it once.")
                splits[file] = name
        if splits and (unplaced := [file for file in files if file not in splits]):
            raise ValueError(
                f"split: {_spelling(unplaced[0])} is in no split. Add it to train, dev or test, "
                "or take it out of source.files."
            )
        return [splits[file] for file in files if splits]


def _spelling(place: Download | Path) -> str:
    return place.url if isinstance(place, Download) else str(place)


def _file_meant(place: Download | Path, files: list[Download | Path], key: str) -> Download | Path:
    """The file with this path or address, or else the only one with this name."""
    wanted = _spelling(place)
    found = [file for file in files if _spelling(file) == wanted]
    found = found or [file for file in files if file.name == wanted]
    if len(found) != 1:
        known = list(map(_spelling, files))
        raise ValueError(f"{key}: {unknown('file', wanted, known)} Or add it to source.files.")
    return found[0]


class AnnotatorType(Strict):
    share: Annotated[float, Field(gt=0, le=1)]
    """Of the population."""
    shift: float
    """How far the type leans, in multiples of β."""


class Simulation(Strict):
    annotations_sampled: PositiveInt = 12
    """How many of an item's annotations give its `p`."""
    beta: Several[NonNegativeFloat]
    """The strengths of the shift."""
    scale: Literal["probability", "logit", "ambiguity"] = "probability"
    """On which scale `p` is shifted."""
    types: dict[str, AnnotatorType]
    """The population's types of annotator."""

    @field_validator("types")
    @classmethod
    def _whole(cls, types: dict[str, AnnotatorType]) -> dict[str, AnnotatorType]:
        _require_whole([kind.share for kind in types.values()])
        return types

    @model_validator(mode="after")
    def _beta_fits_its_scale(self) -> Self:
        if self.scale != "logit" and max(self.beta) > 1:
            raise ValueError(f"beta is a probability, so at most 1, not {max(self.beta):g}.")
        return self

    @property
    def population(self) -> dict[str, float]:
        total = sum(kind.share for kind in self.types.values())
        return {name: kind.share / total for name, kind in self.types.items()}


class Population(Weighting):
    file: Place
    """A path, an address, a name such as `gb-adults`, or `pool` for all the annotators."""

    @property
    def is_the_pool(self) -> bool:
        return str(self.file) == OWN_POOL

    @model_validator(mode="after")
    def _pool_has_variables(self) -> Self:
        if self.is_the_pool and not self.on:
            raise ValueError("name the pool's variables to weigh `on`.")
        if self.is_the_pool and (self.where or self.amount):
            raise ValueError("`where` and `amount` are about a file, and the pool has none.")
        return self


class Dataset(Adjustment):
    """A pool, an adjustment and a kind of label. A simulated pool is so many labels per type."""

    adjust: Method | Literal["mix"] | None = None  # type: ignore[assignment]
    """How to align the pool with the population."""
    recalibrate: bool = False
    """Shift the trained model's logits to the population's rate. It costs no run of its own."""
    on: Names = []
    """This dataset's variables to weigh on, in place of the population's."""
    pool: dict[str, Annotated[int, Field(ge=1, le=1000)]] = {}
    """In a simulation: the labels per item of each type."""
    keep_annotators: dict[str, dict[str, Probability]] = {}
    """With real annotators: by variable and level, the share of them to draw. Others stay."""
    item_weights: Literal["total", "equal"] = "total"
    """Of `soft` or `hard` labels: an item weighs as its annotations do, or all the same."""

    @model_validator(mode="after")
    def _equal_weights_undo_nothing(self) -> Self:
        if self.item_weights == "equal" and self.labels == "individual":
            raise ValueError("`item_weights` needs `soft` or `hard` labels.")
        if self.item_weights == "equal" and self.adjust not in (None, "mix"):
            raise ValueError("equal `item_weights` would undo much of `adjust`. Leave one out.")
        if self.on and not self.is_aligned:
            raise ValueError("`on` needs `adjust` or `recalibrate`.")
        return self

    @property
    def is_aligned(self) -> bool:
        return bool(self.adjust or self.recalibrate)

    @property
    def as_trained(self) -> Self:
        """Less the settings that act only after training."""
        return self.model_copy(update={"recalibrate": False, "on": self.on if self.adjust else []})


class Subset(Strict):
    p: tuple[Probability, Probability] = (0, 1)
    """The lowest and highest unweighted positive share of an item."""
    where: dict[str, Values] = {}
    """By column, the values to keep. An item must fit every column, and `p`."""

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if self.p[0] > self.p[1]:
            raise ValueError("p is [lowest, highest].")
        return self

    @property
    def is_by_share(self) -> bool:
        return self.p != (0, 1)

    @property
    def is_whole(self) -> bool:
        """Whether it asks for every item."""
        return not (self.is_by_share or self.where)


class Study(Strict):
    source: Source
    """The annotations: crehate, kern2023, mhs, popquorn, sap2019, synthetic, or a table of keys."""
    tasks: Several[str]
    """Columns of labels, each with models of its own."""
    split: Split = Split()
    """How the items are divided: at random, by their ids, or as the data gives it."""
    simulation: Simulation | None = None
    """Simulated annotators, in place of the real ones and a `population`."""
    population: Population | None = None
    """What to adjust to: a file, or a table of keys."""
    groups: Grouping | None = None
    """The groups of the audit and the fairness tables: a list, or a table of keys."""
    datasets: Annotated[dict[str, Dataset], Field(min_length=1)]
    """By name. A model is trained on each."""
    subsets: Annotated[dict[str, Subset], Field(min_length=1)] = {"all": Subset()}
    """By name. Models are trained and tested on each."""
    models: Several[str] = ["linear"]
    """Recipes, members of sweeps, Hugging Face encoders as `owner/name`, or `./folder`."""
    keep_models: Names = []
    """The models whose weights are kept, for `pairflow predict`."""
    recipes: dict[str, dict[str, Any]] = {}
    """By name: changes to a named model or to a `base`, or a new one. A list of numbers sweeps."""
    precision: Precision | None = None
    """Of every neural model whose entry in `recipes` names none."""
    seeds: Several[Seed] = [10]
    """Of the neural models' training."""
    replicates: Annotated[int, Field(ge=1, le=1000)] = 1
    """How often the data is drawn."""

    @model_validator(mode="before")
    @classmethod
    def _files_of_the_split(cls, given: Any) -> Any:
        """Files that `split` names need not be listed again in `source`."""
        if not isinstance(given, dict) or not isinstance(split := given.get("split"), dict):
            return given
        files: list[Any] = []
        for name in RANDOM_SHARES:
            files += [file for file in _files_in(split.get(name)) if file not in files]
        source = given.get("source") or {}
        if files and isinstance(source, dict) and not source.keys() & {"files", "synthetic"}:
            return given | {"source": source | {"files": files}}
        return given

    @field_validator("population", mode="before")
    @classmethod
    def _file_alone(cls, given: Any) -> Any:
        return {"file": given} if isinstance(given, str) else given

    @field_validator("groups", mode="before")
    @classmethod
    def _variables_alone(cls, given: Any) -> Any:
        return {"by": given} if isinstance(given, str | list) else given

    @property
    def grouping(self) -> Grouping | None:
        """Real annotators are always audited; those behind a simulation, only on request."""
        return self.groups or (None if self.simulation else Grouping())

    def redraws(self, dataset: str) -> bool:
        """Whether each replicate gives the dataset other test items or other annotations."""
        return bool(
            self.split.is_random or self.simulation or self.datasets[dataset].keep_annotators
        )

    @property
    def rivals(self) -> list[list[str]]:
        """The datasets that treat one pool in different ways, where there is a population."""
        by_pool: dict[str, list[str]] = {}
        for name, dataset in self.datasets.items():
            pool = json.dumps([dataset.pool, dataset.keep_annotators], sort_keys=True)
            by_pool.setdefault(pool, []).append(name)
        has_population = self.simulation or self.population
        return [names for names in by_pool.values() if len(names) > 1 and has_population]

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        self.split.of_files(self.source.files)
        for task in self.tasks:
            if self.source.labels and task not in self.source.labels:
                raise ValueError("tasks: " + unknown("task", task, self.source.labels))
        if self.simulation and self.population:
            raise ValueError("give a `population` or a `simulation`, whose types are its own.")
        has_file = self.population and not self.population.is_the_pool
        for plan in ("recruit", "margin"):
            if getattr(self.groups, plan, None) and not has_file:
                raise ValueError(f"groups.{plan}: name the file of a `population` to recruit for.")
        types = self.simulation.types if self.simulation else {}
        for name, dataset in self.datasets.items():
            if bool(dataset.pool) != bool(types):
                raise ValueError(f"datasets.{name}.pool: give one if, and only if, you simulate.")
            if dataset.keep_annotators and types:
                raise ValueError(
                    f"datasets.{name}.keep_annotators: it draws from real annotators. Use `pool`."
                )
            if dataset.on and types:
                raise ValueError(f"datasets.{name}.on: a simulation is weighed on its types.")
            if dataset.is_aligned and not (types or self.population):
                key = "adjust" if dataset.adjust else "recalibrate"
                raise ValueError(f"datasets.{name}.{key}: name a `population` to {key} to.")
            for kind in sorted(dataset.pool.keys() - types.keys()):
                raise ValueError(f"datasets.{name}.pool: " + unknown("type", kind, types))
            if dataset.is_aligned and (absent := sorted(types.keys() - dataset.pool.keys())):
                raise ValueError(
                    f"datasets.{name}.pool: nobody stands for {', '.join(absent)}, so no weights "
                    "can reach the population. Add that type to the pool."
                )
        return self


class About(Strict):
    """What a report or a model card tells of its study."""

    name: str
    study: Study
    recipes: dict[str, Recipe]
    datasets: list[str]  # the study file's own, so that a dataset keeps its colour in any selection
    sweeps: dict[str, Sweep] = {}  # those with members to compare
    planned_runs: int | None = None  # where some are not finished
