"""One replicate's annotations, real or simulated, from which each dataset takes its pool."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pairflow.crowds import Crowd
from pairflow.draws import per_annotation, uniform
from pairflow.errors import InputError
from pairflow.labels import Classes, class_totals
from pairflow.levels import Levels
from pairflow.names import table_name
from pairflow.options import Weighting
from pairflow.strict import unknown
from pairflow.study import Dataset
from pairflow.weights import Pool, Vector, cells_of, most_frequent, shares_by, weights_of

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Sample:
    rows: pd.DataFrame  # the categories `item, label, split`
    pool: Pool
    draws: Vector  # uniform, one per row
    references: dict[str, pd.DataFrame]  # those that are the same for every dataset
    members: dict[str, Mask]  # each dataset's rows

    def of(self, dataset: str) -> "Sample":
        if (own := self.members[dataset]).all():
            return self
        rows = self.rows[own].reset_index(drop=True)
        return Sample(rows, self.pool.where(own), self.draws[own], self.references, {})


def shares_of_test_items(rows: pd.DataFrame, weights: Vector) -> pd.DataFrame:
    """Each test item's weighted share of each class, and its total `weight`."""
    test, items = (rows["split"] == "test").to_numpy(), rows["item"].cat.categories
    totals = class_totals(rows, weights * test)
    total = totals.sum(axis=1)
    columns = Classes.of(rows["label"]).columns
    table = pd.DataFrame(totals / np.where(total > 0, total, 1)[:, None], items, columns)
    return table.assign(weight=total)[np.bincount(rows["item"].cat.codes, test, len(items)) > 0]


def _in_split(rows: pd.DataFrame, split: pd.Series) -> tuple[pd.DataFrame, Mask]:
    """The rows of the items that have a split, and which those were."""
    by_item = split.astype("category").reindex(rows["item"].cat.categories)
    rows = rows.assign(split=by_item.array.take(rows["item"].cat.codes))
    chosen = rows["split"].notna().to_numpy()
    return rows[chosen].reset_index(drop=True), chosen


def observed(
    crowd: Crowd,
    split: pd.Series,
    datasets: Mapping[str, Dataset],
    weighting: Weighting,
    task: str,
    replicate: int,
) -> Sample:
    rows, chosen = _in_split(crowd.rows, split)
    pool = replace(crowd.pool.where(chosen), counted=(rows["split"] == "train").to_numpy())
    references = {}
    if pool.targets:
        pool = _with_own_shares(pool, weighting)
        # Trimmed weights would miss the population that they are to stand for.
        untrimmed = weights_of(pool, weighting.model_copy(update={"trim": None}))
        references["population"] = shares_of_test_items(rows, untrimmed)
    members = {
        name: _kept(crowd, own.keep_annotators, replicate)[chosen] for name, own in datasets.items()
    }
    return Sample(rows, pool, per_annotation(rows, "copies", task, replicate), references, members)


def _with_own_shares(pool: Pool, weighting: Weighting) -> Pool:
    """Where the whole pool is the population, its shares are the targets."""
    if all(pool.targets.values()):
        return pool
    mass = pool.units(weighting.basis) * (1 if pool.base is None else pool.base)
    strata = pool.on_basis(weighting.basis).strata
    shares = {name: shares_by(levels, mass) for name, levels in strata.items()}
    return replace(pool, targets={name: own[own > 0].to_dict() for name, own in shares.items()})


def _kept(crowd: Crowd, keep: Mapping[str, Mapping[str, float]], replicate: int) -> Mask:
    """The rows of a drawn share of each level's annotators, rounded up within each cell."""
    people = crowd.pool.annotators
    if not keep:
        return np.ones(len(people), bool)
    variables = dict(crowd.groups.items()) | dict(crowd.pool.strata.items())
    first = np.unique(people, return_index=True)[1]
    share, strata = np.ones(len(first)), pd.DataFrame()
    for name, shares in keep.items():
        if name not in variables:
            raise InputError(f"keep_annotators: {unknown('variable', name, variables)}")
        levels = strata[name] = most_frequent(variables[name], people).iloc[first]
        for level, own in shares.items():
            if (found := Levels(levels.cat.categories).named(level)) is None:
                raise InputError(
                    f"keep_annotators.{name}: {unknown('level', level, levels.cat.categories)}"
                )
            share[levels == found] *= own
    draws = pd.Series(uniform(crowd.rows[["annotator"]].iloc[first], "keep", replicate))
    by_cell = draws.groupby(cells_of(strata)[0])
    kept = by_cell.rank() <= np.ceil((share * by_cell.transform("size")).round(9))
    return np.asarray(kept.to_numpy()[people])


def simulated(
    folder: Path,
    p: pd.Series,
    split: pd.Series,
    datasets: Mapping[str, Dataset],
    types: dict[str, float],
    task: str,
    replicate: int,
    beta: float,
) -> Sample:
    rows, _ = _in_split(pd.read_parquet(folder / table_name("annotations", replicate)), split)
    counted = (rows["split"] == "train").to_numpy()
    pool = Pool(rows[["type"]], {"type": types}, np.arange(len(rows)), None, counted)
    test = split.index[split == "test"].sort_values()
    chances = pd.read_parquet(folder / table_name("chances", replicate))
    known = {
        "original": p,
        "population": sum(chances[name] * share for name, share in sorted(types.items())),
    }
    references = {
        name: pd.DataFrame({"p_0": 1 - t, "p_1": t, "weight": 1.0}, test)
        for name, t in known.items()
    }
    kinds, slots = rows["type"].cat, rows["slot"].to_numpy()
    members = {
        name: slots < np.array([own.pool.get(kind, 0) for kind in kinds.categories])[kinds.codes]
        for name, own in datasets.items()
    }
    draws = uniform(rows[["item", "type", "slot"]], "copies", task, replicate, beta)
    return Sample(rows, pool, draws, references, members)


def original_shares(annotated: Path, replicate: int) -> pd.Series:
    """`p` per item: of the annotations sampled for this replicate, or else of all."""
    sampled = annotated / table_name("original", replicate)
    if sampled.exists():
        return pd.read_parquet(sampled)["p"]
    items = pd.read_parquet(annotated / "items.parquet", columns=["item", "p"])
    return items.set_index("item")["p"]
