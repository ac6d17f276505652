"""One task's annotations with their annotators' characteristics, and how they are stored."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from pairflow.base.files import read_json, write_json
from pairflow.data.arrays import Mask
from pairflow.data.draws import per_annotation
from pairflow.data.labels import Classes
from pairflow.data.pool import Pool

# The level of an annotator who gave no answer, and that of one who gave several.
MISSING, MULTIPLE = "(missing)", "multiple"
STORED = ["item", "annotator", "label", "given"]


@dataclass(frozen=True)
class Crowd:
    """One task's annotations and their annotators. Each table has a row per annotation."""

    # `rows` has the categorical columns `item, annotator, label`, and `given`, which is the class
    # before --positive merged classes. Before the crowd is stored, it also has `text`, `written`
    # (the label as the file spelt it) and any `given_split`.
    rows: pd.DataFrame
    pool: Pool
    groups: pd.DataFrame  # a categorical column per characteristic
    numbers: pd.DataFrame  # those characteristics that are numeric, as numbers
    targets: dict[str, dict[str, float]]  # the population's shares of the groups
    other_margins: Pool | None = None  # the margins that datasets name in their own `on`
    columns: dict[str, str | None] = field(default_factory=dict)  # the user's column for each role
    raw: pd.DataFrame | None = None  # the user's rows, for a caller that asked to keep them
    label_names: Sequence[str] = ()  # of a Hugging Face ClassLabel, in the order of their numbers

    @property
    def classes(self) -> Classes:
        return Classes.of(self.rows["label"])

    @property
    def variables(self) -> dict[str, pd.Series]:
        """The levels of every group variable and every margin, joint margins included."""
        return dict(self.groups.items()) | dict(self.pool.strata.items())

    def where(self, keep: Mask) -> Self:
        if keep.all():
            return self
        rows, groups, numbers = (
            table[keep].reset_index(drop=True) for table in (self.rows, self.groups, self.numbers)
        )
        pool = self.pool.where(keep)
        return type(self)(rows, pool, groups, numbers, self.targets, columns=self.columns)

    def without_empty_levels(self) -> Self:
        """Drop the levels that no annotation has, except those that the population has."""
        groups = self.groups.copy(deep=False)
        for name, levels in self.groups.items():
            kept = {*levels.unique(), *self.targets.get(name, ())}
            groups[name] = levels.cat.set_categories(
                [*filter(kept.__contains__, levels.cat.categories)]
            )
        return replace(self, groups=groups)

    def without_repeats(self) -> Self:
        """Keep one random label wherever an annotator rated an item more than once.

        This is for statistics that need whole labels, and so cannot split a vote.
        """
        pairs = self.rows[["item", "annotator"]]
        repeats = pairs[pairs.duplicated(keep=False)]
        if repeats.empty:
            return self
        order = np.argsort(per_annotation(self.rows.loc[repeats.index], "vote"))
        later = repeats.iloc[order].duplicated()
        return self.where(~pairs.index.isin(later.index[later]))


def save_crowd(folder: Path, crowd: Crowd) -> None:
    """Store the crowd with its rows sorted, so that no result depends on the input's row order."""
    parts = {"stratum ": crowd.pool.strata, "group ": crowd.groups, "number ": crowd.numbers}
    if crowd.other_margins:
        parts["other "] = crowd.other_margins.strata
    table = crowd.rows[STORED].assign(base=1.0 if crowd.pool.base is None else crowd.pool.base)
    table = table.assign(item_weight=crowd.pool.counts_for)
    table = pd.concat([table, *(part.add_prefix(name) for name, part in parts.items())], axis=1)
    table.sort_values(list(table)).to_parquet(folder / "annotations.parquet", index=False)
    # Parquet may lose the order of categories, and unused categories, so store them separately.
    categories = table.drop(columns=["item", "annotator"]).select_dtypes("category")
    about = {
        "categories": {name: asdict(Classes.of(column)) for name, column in categories.items()},
        "margins": crowd.pool.targets,
        "targets": crowd.targets,
        "counting": {"by_labels": crowd.pool.by_labels, "has_ids": crowd.pool.has_ids},
        "other_margins": crowd.other_margins.targets if crowd.other_margins else {},
    }
    write_json(folder / "crowd.json", about)


def load_crowd(folder: Path) -> Crowd:
    table, about = pd.read_parquet(folder / "annotations.parquet"), read_json(folder / "crowd.json")
    for name in ("item", "annotator"):
        table[name] = table[name].astype("str").astype("category")
    for name, kind in about["categories"].items():
        table[name] = table[name].cat.set_categories(kind["names"], kind["ordered"])

    def part(prefix: str) -> pd.DataFrame:
        prefixed = table.loc[:, table.columns.str.startswith(prefix)]
        return prefixed.rename(columns=lambda name: name.removeprefix(prefix))

    people = table["annotator"].cat.codes.to_numpy()
    pool = Pool(part("stratum "), about["margins"], people, table["base"].to_numpy())
    pool = replace(pool, item_weights=table["item_weight"].to_numpy(), **about["counting"])
    rows = table[STORED]
    others = replace(pool, strata=part("other "), targets=about["other_margins"])
    return Crowd(rows, pool, part("group "), part("number "), about["targets"], others)
