"""How annotations are read: the same for flags, arguments and study files.

The text under a setting is its flag's help, and its line in the manual.
"""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import PositiveInt, field_validator, model_validator

from pairflow.base.errors import InputError
from pairflow.settings.validation import Names, Strict, as_columns


class Reading(Strict):
    """A column that is not named is guessed."""

    item: str | None = None
    """The column of item ids. Guessed if left out."""
    annotator: str | None = None
    """The column of annotator ids. Guessed if left out; `none` if there are no ids."""
    annotator_from: Literal["file"] | None = None
    """With `file`, each file is one annotator's work."""
    annotator_columns: Names = []
    """The columns that hold the labels, if each is one annotator's. Such as `rater_*`."""
    item_columns: Names = []
    """The columns that hold the labels, if each is one item's. Such as `Q5_*`."""
    label: str | None = None
    """The column of labels. Guessed if left out. `adjust` and `init` take several."""
    text: str | list[str] | None = None
    """The column of texts. Guessed if left out. Several are joined by line breaks."""
    positive: Names = []
    """The labels that count as positive. With none, each label is a class."""
    negative: Names = []
    """If given, labels that are neither positive nor negative are left out."""
    order: Names = []
    """The classes, lowest first; or `none`, for numbers that are mere codes."""
    missing_values: Names = []
    """More codes for a missing characteristic."""
    duplicates: Literal["keep", "first", "error"] = "keep"
    """What to do with an annotator's repeats of an item."""
    keep_rejected: bool = False
    """Keep work that the platform marks as rejected or withdrawn."""
    item_weight: str | None = None
    """What an item counts for in rates and scores: a column, or `labels` for its number of them."""
    labels_per_item: PositiveInt | None = None
    """Rates and scores use only each item's first K labels, in the order of the rows."""

    @field_validator("text", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        names = as_columns(given)
        return names if len(names) > 1 else next(iter(names), None)

    @field_validator("label", mode="before")
    @classmethod
    def _only_one(cls, given: object) -> object:
        if len(names := as_columns(given)) > 1:
            raise ValueError(
                f"this takes one column of labels, not {', '.join(map(repr, names))}. Run it once "
                "for each. Only `adjust`, `init` and a study's `tasks` take several."
            )
        return next(iter(names), None)

    @property
    def texts(self) -> list[str]:
        return as_columns(self.text)

    @model_validator(mode="after")
    def _no_contradiction(self) -> Self:
        if self.negative and not self.positive:
            raise ValueError("`negative` needs `positive`.")
        for rival in ("annotator", "annotator_from", "item_columns"):
            if self.annotator_columns and getattr(self, rival):
                raise ValueError(f"`annotator_columns` contradicts `{rival}`. Keep one.")
        return self

    def require_one_label(self, count: int) -> None:
        """With a flag for wide tables, a label only names the new column, so all would be alike."""
        if count > 1 and (self.annotator_columns or self.item_columns):
            raise InputError(
                "`annotator_columns` and `item_columns` name the columns of one question, so they "
                f"cannot give {count} labels. Run it once for each, with that label's columns."
            )


class ReadingOfLabels(Reading):
    """Keeps the rows that have `label` or any of the others."""

    other_labels: list[str]


@dataclass(frozen=True)
class SplitOrigin:
    """Where the data states its split. With neither field, it is to be looked for."""

    column: str | None = None
    files: tuple[str, ...] = ()  # the split of each file of annotations

    def __str__(self) -> str:
        return f"the column {self.column!r}" if self.column else "the files"


class Task(Strict):
    """What a study needs of one task's annotations. The planner fills this in."""

    by: list[str] | None  # the groups; None guesses them
    also_by: list[str]  # beside the guessed groups
    other_variables: list[str]  # those that datasets weigh on, in place of the population's `on`
    subsets: dict[str, dict[str, list[str]]]  # the `where` of each subset that has one
    needs_two_classes: bool
    given_split: SplitOrigin | None
    asks_to_draw_dev: bool
    warns_of_ignored_split: bool
