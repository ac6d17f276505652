"""One replicate's annotations, real or simulated, from which each dataset takes its pool."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.slugs import table_name
from pairflow.data.arrays import Mask, Vector
from pairflow.data.crowd import MISSING, Crowd
from pairflow.data.draws import per_annotation, uniform
from pairflow.data.labels import Classes, class_totals
from pairflow.data.pool import Pool, cells_of, most_frequent, shares_by
from pairflow.data.tables import load_table
from pairflow.inputs.matching.levels import Levels
from pairflow.settings.options import Weighting
from pairflow.settings.study import Dataset
from pairflow.settings.validation import unknown
from pairflow.weighting.few_people import require_people_for_rate
from pairflow.weighting.rates import Panel, Ratings


@dataclass(frozen=True)
class Sample:
    """One dataset's annotations."""

    # `rows` has the categorical columns `item, label, split`. Real annotations also have `row`,
    # their position in the crowd.
    rows: pd.DataFrame
    pool: Pool
    draws: Vector  # a uniform random number per row

    def where(self, keep: Mask) -> "Sample":
        if keep.all():
            return self
        return Sample(
            self.rows[keep].reset_index(drop=True), self.pool.where(keep), self.draws[keep]
        )


@dataclass(frozen=True)
class Replicate:
    items: pd.CategoricalDtype  # the type of the column `item` in every sample
    sample_of: Callable[[Dataset], Sample]
    # The reference labels of the test and dev items, by split and name. All datasets share them.
    references: dict[str, dict[str, pd.DataFrame]]
    rows: pd.DataFrame | None = None  # for real annotations, the columns `row, split`


def totals_by_item(rows: pd.DataFrame, weights: Vector, splits: list[str]) -> pd.DataFrame:
    """The weight of each class, for each item of `splits` that has an annotation."""
    split, item = rows["split"].array, rows["item"].array
    chosen = np.array([name in splits for name in split.categories])[split.codes]
    is_rated = np.bincount(item.codes, chosen, len(item.categories)) > 0
    totals = class_totals(rows, weights * chosen)[is_rated]
    items = item.categories[is_rated].rename("item")
    return pd.DataFrame(totals, items, Classes.of(rows["label"]).columns)


def shares_by_item(totals: pd.DataFrame) -> pd.DataFrame:
    """Each item's share of each class, and its total `weight`."""
    total = totals.to_numpy().sum(axis=1, keepdims=True)
    shares = totals.to_numpy() / np.where(total != 0, total, 1)
    return pd.DataFrame(np.hstack([shares, total]), totals.index, [*totals, "weight"])


def rated_totals(sample: Sample, splits: list[str], as_population: bool) -> pd.DataFrame:
    """Like `totals_by_item`, but weighted as a rate is. The items' totals average 1."""
    ratings = ratings_on(
        Panel.of(sample.rows, sample.pool), sample.rows["split"], splits, as_population
    )
    rated = np.unique(
        ratings.layout.items[(ratings.layout.votes > 0) & sample.rows["split"].isin(splits)]
    )
    items = sample.rows["item"].cat.categories[rated].rename("item")
    totals = ratings.totals[rated] * len(rated) / ratings.totals.sum()
    return pd.DataFrame(totals, items, Classes.of(sample.rows["label"]).columns)


def ratings_on(panel: Panel, split: pd.Series, splits: list[str], as_population: bool) -> Ratings:
    """The ratings of the items in `splits`.

    Training items may help to compare the levels. Test items never help with another split.
    """
    scored = split.isin(splits).to_numpy()
    if not panel.pool.counts_for[scored].any():
        raise InputError(f"no {splits[-1]} item has a weight above 0. Change `item_weight`.")
    if not as_population:
        return panel.as_pool(scored)
    return panel.as_population_on(scored, scored | (split == "train").to_numpy())


def matched(sample: Sample, weighting: Weighting) -> Sample:
    """Drop the rows whose level is missing or unmatched, if `weighting` says to.

    `ingest` has already done this for the population's margins.
    """
    keep = np.ones(len(sample.rows), bool)
    for name, levels in sample.pool.strata.items():
        is_missing, is_known = levels == MISSING, levels.isin(list(sample.pool.targets[name]))
        if weighting.missing == "drop":
            keep &= is_known | ~is_missing
        if weighting.unmatched == "drop":
            keep &= is_known | is_missing
    return sample.where(np.asarray(keep))


def _in_split(rows: pd.DataFrame, split: pd.Series) -> tuple[pd.DataFrame, Mask]:
    """Keep the rows whose item has a split, and add that column. Also returns their mask."""
    by_item = split.astype("category").reindex(rows["item"].cat.categories)
    rows = rows.assign(split=by_item.array.take(rows["item"].cat.codes))
    chosen = rows["split"].notna().to_numpy()
    return rows[chosen].reset_index(drop=True), chosen


def observed(
    crowd: Crowd, split: pd.Series, weighting: Weighting, task: str, replicate: int
) -> Replicate:
    rows, chosen = _in_split(crowd.rows.assign(row=np.arange(len(crowd.rows))), split)
    counted = (rows["split"] == "train").to_numpy()
    draws = per_annotation(rows, "copies", task, replicate)

    def in_replicate(pool: Pool) -> Pool:
        return _with_own_shares(replace(pool.where(chosen), counted=counted), weighting)

    pool = in_replicate(crowd.pool)

    def sample_of(dataset: Dataset) -> Sample:
        margins = pool
        if dataset.on and (others := crowd.other_margins):
            targets = {name: others.targets[name] for name in dataset.on}
            margins = in_replicate(
                replace(others, strata=others.strata[list(targets)], targets=targets)
            )
        members = _kept(crowd, dataset.keep_annotators, replicate)[chosen]
        return Sample(rows, margins, draws).where(members)

    whole = Sample(rows, crowd.pool.where(chosen), draws)
    references = {
        name: {"population": shares_by_item(rated_totals(whole, [name], True))}
        for name in ("test", "dev")
        if pool.targets
    }
    if pool.targets and all(crowd.pool.targets.values()):
        require_people_for_rate(Panel.of(rows, whole.pool))
    return Replicate(rows["item"].dtype, sample_of, references, rows[["row", "split"]])


def _with_own_shares(pool: Pool, weighting: Weighting) -> Pool:
    """If the population is the whole pool, use the pool's own shares as the targets."""
    if all(pool.targets.values()):
        return pool
    mass = pool.units(weighting.basis) * (1 if pool.base is None else pool.base)
    strata = pool.on_basis(weighting.basis).strata
    shares = {name: shares_by(levels, mass) for name, levels in strata.items()}
    return replace(
        pool, targets={name: by_level[by_level > 0].to_dict() for name, by_level in shares.items()}
    )


def _kept(crowd: Crowd, keep: Mapping[str, Mapping[str, float]], replicate: int) -> Mask:
    """Draw the given share of each level's annotators, rounded up per cell. Returns a row mask."""
    people = crowd.pool.annotators
    if not keep:
        return np.ones(len(people), bool)
    variables = crowd.variables
    first = np.unique(people, return_index=True)[1]
    share, strata = np.ones(len(first)), pd.DataFrame()
    for name, shares in keep.items():
        if name not in variables:
            raise InputError(f"keep_annotators: {unknown('variable', name, variables)}")
        levels = strata[name] = most_frequent(variables[name], people).iloc[first]
        for level, level_share in shares.items():
            if (found := Levels(levels.cat.categories).named(level)) is None:
                raise InputError(
                    f"keep_annotators.{name}: {unknown('level', level, levels.cat.categories)}"
                )
            share[levels == found] *= level_share
    draws = pd.Series(uniform(crowd.rows[["annotator"]].iloc[first], "keep", replicate))
    by_cell = draws.groupby(cells_of(strata)[0])
    kept = by_cell.rank() <= np.ceil((share * by_cell.transform("size")).round(9))
    return np.asarray(kept.to_numpy()[people])


def simulated(
    folder: Path,
    p: pd.Series,
    split: pd.Series,
    types: dict[str, float],
    task: str,
    replicate: int,
    beta: float,
) -> Replicate:
    rows, _ = _in_split(load_table(folder / table_name("annotations", replicate)), split)
    counted = (rows["split"] == "train").to_numpy()
    pool = Pool(rows[["type"]], {"type": types}, np.arange(len(rows)), None, counted)
    draws = uniform(rows[["item", "type", "slot"]], "copies", task, replicate, beta)
    chances = load_table(folder / table_name("chances", replicate))
    population = sum(chances[name] * share for name, share in sorted(types.items()))

    def sample_of(dataset: Dataset) -> Sample:
        kinds = rows["type"].cat
        slots = np.array([dataset.pool.get(kind, 0) for kind in kinds.categories])
        return Sample(rows, pool, draws).where(rows["slot"].to_numpy() < slots[kinds.codes])

    def reference(t: pd.Series, name: str) -> pd.DataFrame:
        items = split.index[split == name].sort_values()
        return pd.DataFrame({"p_0": 1 - t, "p_1": t, "weight": 1.0}, items)

    references = {
        name: {"original": reference(p, name), "population": reference(population, name)}
        for name in ("test", "dev")
    }
    return Replicate(rows["item"].dtype, sample_of, references)


def original_shares(annotated: Path, replicate: int) -> pd.Series:
    """Each item's positive share `p`: among this replicate's sampled annotations, or else all."""
    sampled = annotated / table_name("original", replicate)
    if sampled.exists():
        return load_table(sampled).set_index("item")["p"]
    items = pd.read_parquet(annotated / "items.parquet", columns=["item", "p"])
    return items.set_index("item")["p"]
