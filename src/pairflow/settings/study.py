"""What a study file may say."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from pairflow.settings.options import Adjustment, Grouping, Method, Weighting
from pairflow.settings.recipes import Precision, Recipe
from pairflow.settings.source import Place, Source
from pairflow.settings.validation import Names, Several, Strict, unknown

OWN_POOL = "pool"  # as a population: all the annotators, of whom a dataset may keep some

Cell = tuple[str, str, float | None]  # task, subset, and β if the study simulates
RunName = tuple[str, int, int | None]  # dataset, replicate, and seed if the model takes one

Probability = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


def _require_whole(shares: list[float]) -> None:
    if abs(sum(shares) - 1) > 0.01 + 1e-9:
        raise ValueError(f"the shares sum to {sum(shares):g}. Make them sum to 1.")


class Split(Strict):
    """Shares of a random split, or inclusive ranges of whole-number item ids."""

    train: Probability | tuple[int, int] = 0.7
    """A share of the items, or `[first, last]` of whole-number ids."""
    dev: Probability | tuple[int, int] = 0.15
    """Likewise. These items choose the epoch and the matched threshold."""
    test: Probability | tuple[int, int] = 0.15
    """Likewise."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        parts = [self.train, self.dev, self.test]
        ranges = sorted(part for part in parts if isinstance(part, tuple))
        if not ranges:
            _require_whole([part for part in parts if not isinstance(part, tuple)])
        elif len(ranges) < len(parts):
            raise ValueError("give train, dev and test all as shares or all as [first, last] ids.")
        elif any(a[1] >= b[0] for a, b in zip(ranges, ranges[1:], strict=False)):
            raise ValueError("the ranges overlap, and an item may be in one split only.")
        return self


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
    """A path, an address, `us-adults`, or `pool` for all of the source's annotators."""

    @property
    def is_the_pool(self) -> bool:
        return str(self.file) == OWN_POOL

    @model_validator(mode="after")
    def _pool_has_variables(self) -> Self:
        if self.is_the_pool and not self.on:
            raise ValueError("name the pool's variables to weigh `on`.")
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

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if self.p[0] > self.p[1]:
            raise ValueError("p is [lowest, highest].")
        return self


class Study(Strict):
    source: Source
    """The annotations: crehate, kern2023, mhs, popquorn, sap2019, synthetic, or a table of keys."""
    tasks: Several[str]
    """Columns of labels, each with models of its own."""
    split: Split = Split()
    """How the items are divided."""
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
    """Names of recipes, Hugging Face encoders as `owner/name`, or `./folder`."""
    keep_models: Names = []
    """The models whose weights are kept, for `pairflow predict`."""
    recipes: dict[str, dict[str, Any]] = {}
    """By name: changes to a named model, or a new one."""
    precision: Precision | None = None
    """Of every neural model whose entry in `recipes` names none."""
    seeds: Several[Seed] = [10]
    """Of the neural models' training."""
    replicates: Annotated[int, Field(ge=1, le=1000)] = 1
    """How often the data is drawn."""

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
        for task in self.tasks:
            if self.source.labels and task not in self.source.labels:
                raise ValueError("tasks: " + unknown("task", task, self.source.labels))
        if self.simulation and self.population:
            raise ValueError("give a `population` or a `simulation`, whose types are its own.")
        if (
            self.groups
            and self.groups.recruit
            and (not self.population or self.population.is_the_pool)
        ):
            raise ValueError("groups.recruit: name the file of a `population` to recruit for.")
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
    planned_runs: int | None = None  # where some are not finished
