"""How annotations are read, weighed and adjusted: the same for flags, arguments and study files."""

from pathlib import Path
from typing import Literal, Self

from pydantic import PositiveFloat, field_validator, model_validator

from pairflow.strict import Names, Strict, as_list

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
    missing_values: Names = []
    duplicates: Literal["keep", "first", "error"] = "keep"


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


class Adjustment(Strict):
    adjust: Method | None = None
    rounding: Literal["exact", "nearest"] = "exact"
    scale: PositiveFloat | None = None
    labels: Literal["individual", "soft", "hard"] = "individual"
    ties: Literal["drop", "negative", "positive"] = "drop"

    @model_validator(mode="after")
    def _nothing_idle(self) -> Self:
        if self.adjust != "replicate" and (self.scale or self.rounding != "exact"):
            raise ValueError("`rounding` and `scale` need the method `replicate`.")
        if self.labels != "hard" and self.ties != "drop":
            raise ValueError("`ties` needs `hard` labels.")
        return self
