"""How annotations are read: the same for flags, arguments and study files.

The text under a setting is shown by `--help`, by `help()` and in the reference pages.
"""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import PositiveInt, field_validator, model_validator

from pairflow.base.errors import InputError
from pairflow.settings.validation import Names, Strict, as_columns

Duplicates = Literal["keep", "first", "error"]


class Reading(Strict):
    """A column that is not named is guessed."""

    item: str | None = None
    """The column of item ids. Guessed if left out."""
    annotator: str | None = None
    """The column of annotator ids. Guessed if left out. Give `none` if there are no ids."""
    annotator_from: Literal["file"] | None = None
    """Give `file` if each file holds the work of one annotator."""
    annotator_columns: Names = []
    """For a table with a column of labels per annotator: those columns, such as `rater_*`."""
    item_columns: Names = []
    """For a table with a column of labels per item: those columns, such as `Q5_*`."""
    label: str | None = None
    """The column of labels. Guessed if left out. Only `adjust` and `init` take several."""
    text: str | list[str] | None = None
    """The column of texts. Guessed if left out. Several columns are joined by line breaks."""
    positive: Names = []
    """The labels that count as positive. If left out, each label is a class of its own."""
    negative: Names = []
    """The labels that count as negative; any other label that is not positive is then left out.
    By default, every label that is not positive is negative."""
    order: Names = []
    """The classes from lowest to highest. Give `none` if the labels are numbers with no order."""
    missing_values: Names = []
    """Further values which mean that an annotator's characteristic is unknown, such as 999."""
    duplicates: Duplicates = "keep"
    """What to do if an annotator labelled an item more than once: keep all those labels, keep the
    first, or stop with an error."""
    keep_rejected: bool = False
    """Keep work that the platform marks as rejected or withdrawn."""
    item_weight: str | None = None
    """A column that says how much each item counts in rates and scores, such as a sampling weight.
    Give `labels` to count an item by its number of labels."""
    labels_per_item: PositiveInt | None = None
    """Use only this many labels of each item in rates and scores: the first, in the rows' order."""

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
        """In a wide table `label` only names the new column, so several labels would be copies."""
        if count > 1 and (self.annotator_columns or self.item_columns):
            raise InputError(
                "`annotator_columns` and `item_columns` name the columns of one question, so they "
                f"cannot give {count} labels. Run it once for each, with that label's columns."
            )


class ReadingOfLabels(Reading):
    """For several labels at once: a row is kept if it has `label` or any of `other_labels`."""

    other_labels: list[str]


class Compared(Strict):
    """Where `rank` finds the systems."""

    system: str | None = None
    """For ratings: the column that names the system whose output was rated."""
    pair: Names = []
    """For side-by-side votes: the two columns that name the systems, the one shown first before the
    other. The label then names the winner's column, or the winner, or a tie."""
    tie: Names = []
    """For side-by-side votes: further labels that mean a tie, beside `tie`, `draw`,
    `tie (bothbad)` and `both_bad`."""

    @property
    def systems(self) -> list[str]:
        return [self.system] if self.system else self.pair


class ReadingOfSystems(Reading, Compared):
    @classmethod
    def of(cls, reading: Reading, compared: Compared) -> Self:
        system, pair = compared.system, compared.pair
        if bool(system) == bool(pair):
            raise InputError(
                "Name the systems in one way: their column with --system if they were rated, or "
                "their two columns with --pair if they were compared side by side."
            )
        if pair and not len(pair) == len({name.casefold() for name in pair}) == 2:
            raise InputError("--pair takes two different columns, as in --pair model_a,model_b.")
        if (system and compared.tie) or (pair and reading.order):
            raise InputError("--tie goes only with --pair, and --order only with --system.")
        return cls(**dict(reading), **dict(compared))


@dataclass(frozen=True)
class SplitOrigin:
    """Where the data states its split. If neither field is set, the reader looks for a split."""

    column: str | None = None
    files: tuple[str, ...] = ()  # the split of each file of annotations

    def __str__(self) -> str:
        return f"the column {self.column!r}" if self.column else "the files"


class Task(Strict):
    """What a study needs of one task's annotations. The planner fills this in."""

    by: list[str] | None  # the groups; None guesses them
    also_by: list[str]  # groups to add to the guessed ones
    other_variables: list[str]  # the variables in any dataset's own `on`
    subsets: dict[str, dict[str, list[str]]]  # the `where` of each subset that has one
    needs_two_classes: bool
    given_split: SplitOrigin | None
    asks_to_draw_dev: bool
    warns_of_ignored_split: bool
