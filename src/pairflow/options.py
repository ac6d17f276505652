"""How annotations are read, weighed and adjusted: the same for flags, arguments and study files."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from pairflow.errors import InputError
from pairflow.strict import Names, Strict, as_list, parse, unknown

NAMED_POPULATIONS = {
    path.stem: path for path in Path(__file__).with_name("populations").glob("*.csv")
}


class Reading(Strict):
    """A column that is not named is guessed."""

    item: str | None = None
    annotator: str | None = None
    label: str | None = None
    text: str | None = None
    positive: Names = []
    negative: Names = []  # if given, labels that are neither are left out
    order: Names = []  # of the classes, lowest first; `none` for numbers that are mere codes
    missing_values: Names = []
    duplicates: Literal["keep", "first", "error"] = "keep"

    @model_validator(mode="after")
    def _two_sides(self) -> Self:
        if self.negative and not self.positive:
            raise ValueError("`negative` needs `positive`.")
        return self


class Weighting(Strict):
    on: Names = []
    missing: Literal["keep", "drop", "error"] = "keep"
    unmatched: Literal["error", "keep", "drop"] = "error"
    basis: Literal["annotations", "annotators"] = "annotations"
    base_weight: str | None = None
    trim: tuple[float, float] | None = None

    @field_validator("trim", mode="before")
    @classmethod
    def _as_pair(cls, given: object) -> object:
        if given is not None and len(given := as_list(given)) != 2:
            raise ValueError("give two bounds, LOW,HIGH, such as 0.3,5.")
        return given

    @field_validator("trim")
    @classmethod
    def _around_one(cls, trim: tuple[float, float] | None) -> tuple[float, float] | None:
        if trim and not 0 <= trim[0] < 1 < trim[1]:
            raise ValueError("weights have mean 1, so the bounds need 0 ≤ LOW < 1 < HIGH.")
        return trim


Method = Literal["replicate", "weight", "resample", "downsample"]
Ties = Literal["drop", "negative", "positive"]


class Grouping(Strict):
    by: Names | None = None  # guessed
    min_annotations: PositiveInt = 1
    ties: Ties = "drop"
    truth: Literal["majority", "annotation"] = "majority"
    recruit: Annotated[int, Field(ge=1, le=100_000)] | None = None


class Adjustment(Strict):
    adjust: Method | None = None
    rounding: Literal["exact", "nearest"] = "exact"
    scale: PositiveFloat | None = None
    labels: Literal["individual", "soft", "hard"] = "individual"
    ties: Ties = "drop"

    @model_validator(mode="after")
    def _nothing_idle(self) -> Self:
        if self.adjust != "replicate" and (self.scale or self.rounding != "exact"):
            raise ValueError("`rounding` and `scale` need the method `replicate`.")
        if self.labels != "hard" and self.ties != "drop":
            raise ValueError("`ties` needs `hard` labels.")
        return self


def sort_options(options: dict[str, Any], *kinds: type[Strict]) -> list[Any]:
    """One object of each of `kinds`, from flags or keyword arguments."""
    known = [name for kind in kinds for name in kind.model_fields]
    for name in options.keys() - known:
        raise InputError(unknown("option", name, known))
    given = {name: value for name, value in options.items() if value is not None}
    return [
        parse(
            kind, {name: given[name] for name in kind.model_fields if name in given}, "the options"
        )
        for kind in kinds
    ]
