"""How annotations are weighed and adjusted: the same for flags, arguments and study files.

The text under a setting is its flag's help, and its line in the manual.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from pairflow.base.errors import InputError
from pairflow.settings.row_choice import Amount, RowChoice
from pairflow.settings.validation import Names, Strict, as_list, parse, unknown

MAX_RECRUITS = 100_000


class Weighting(Strict):
    on: Names = []
    """The population's variables to use. All, if left out."""
    where: RowChoice = {}
    """The population's rows to use, such as `year=2024`, `age=18+` or `geo=DE,AT`."""
    amount: Amount = None
    """The population's column of counts, shares or survey weights. Guessed if left out. With a
    column per level, name each, as in `sex.male=COLUMN`."""
    missing: Literal["zero", "keep", "drop", "error"] = "zero"
    """Annotations whose level is missing: give them no share, or keep theirs of the pool."""
    unmatched: Literal["error", "keep", "drop"] = "error"
    """What to do with annotations of a level that the population lacks."""
    basis: Literal["annotations", "annotators"] = "annotations"
    """What the shares are shares of."""
    base_weight: str | None = None
    """A column of weights to start from."""
    trim: tuple[float, float] | None = None
    """The lowest and the highest weight, such as 0.3,5."""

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
    by: Names | None = None
    """The characteristics; `a:b` crosses two. If left out, the population's and any guessed."""
    min_annotations: PositiveInt = 1
    """The least that a level needs to be a point of a trend."""
    ties: Ties = "drop"
    """What to do with items on which a group has no majority."""
    truth: Literal["majority", "annotation"] = "majority"
    """What predictions are scored against, in each group."""
    recruit: Annotated[int, Field(ge=1, le=MAX_RECRUITS)] | None = None
    """Plan whom to recruit as so many more annotators."""
    margin: Annotated[float, Field(gt=0, lt=50)] | None = None
    """Plan the fewest recruits that bring the population's rate to ± so many points, at 95%."""

    @field_validator("margin")
    @classmethod
    def _in_points(cls, margin: float | None) -> float | None:
        if margin is not None and margin < 0.1:
            raise ValueError(
                f"it is in percentage points, from 0.1. If {margin:g} means "
                f"± {100 * margin:g} points, give {100 * margin:g}."
            )
        return margin


class Adjustment(Strict):
    adjust: Method | None = None
    strength: Annotated[float, Field(ge=0, le=1)] = 1
    """The weights are raised to this power: 0 gives none, and 1 full ones."""
    rounding: Literal["exact", "nearest"] = "exact"
    """Of `replicate`: round each cell's total of copies, or each row's."""
    scale: PositiveFloat | None = None
    """Of `replicate`: the copies at weight 1. By default, 1 over the smallest weight."""
    labels: Literal["individual", "soft", "hard"] = "individual"
    """A row per annotation, or per item with its shares or its majority."""
    ties: Ties = "drop"
    """Of `hard` labels: what to do with items that have no majority."""

    @model_validator(mode="after")
    def _nothing_idle(self) -> Self:
        if self.adjust != "replicate" and (self.scale or self.rounding != "exact"):
            raise ValueError("`rounding` and `scale` need the method `replicate`.")
        if self.strength != 1 and self.adjust in (None, "mix"):
            raise ValueError("`strength` softens weights, so it needs a method such as `weight`.")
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
