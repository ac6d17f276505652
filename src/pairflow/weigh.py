"""Form each dataset's pool, weigh it to the population, and adjust it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pairflow.adjustments import adjusted
from pairflow.diagnostics import diagnose
from pairflow.draws import per_annotation, uniform
from pairflow.errors import InputError
from pairflow.files import whole_folder, write_json
from pairflow.names import table_name
from pairflow.notes import Notes
from pairflow.options import Weighting
from pairflow.pools import load_pool
from pairflow.study import SPLITS, Cell, Dataset, Subset
from pairflow.weights import Pool, Vector, weights_of

FEW_TEST_ITEMS = 100


@dataclass(frozen=True)
class Sample:
    """A dataset's annotations before they are adjusted: `item, label, split`."""

    rows: pd.DataFrame
    pool: Pool
    draws: Vector
    references: Callable[[Vector], dict[str, pd.DataFrame]]  # given each row's adjusted weight


def weigh(
    output: Path,
    cell: Cell,
    annotated: Path,
    splits: Path,
    subset: Subset,
    datasets: dict[str, Dataset],
    types: dict[str, float],
    weighting: Weighting,
    replicates: list[int],
) -> None:
    """Per dataset and replicate: the adjusted annotations, and the test items' references.

    `annotated` is the output of `simulate`, whose `types` have these shares, or else of `ingest`.
    """
    task, subset_name, beta = cell
    record: dict[str, list[Any]] = {"rates": [], "weights": [], "warnings": []}
    with whole_folder(output) as folder:
        (folder / "references").mkdir()
        for replicate in replicates:
            p = original_shares(annotated, replicate)
            split = pd.read_parquet(splits / table_name("split", replicate))["split"]
            split = split[p.index[p.between(*subset.p)]]
            where = f"subset {subset_name!r} of task {task!r}"
            record["warnings"] += _check_sizes(split, where)
            for name, dataset in datasets.items():
                notes = Notes()
                try:
                    if beta is None:
                        sample = _observed(annotated, split, weighting, task, replicate)
                    else:
                        sample = _simulated(annotated, split, dataset, types, task, replicate, beta)
                    rows, references, figures = _adjust(sample, dataset, weighting, notes)
                except InputError as error:
                    raise InputError(f"In the training items of the {where}: {error}") from None
                rows.to_parquet(folder / table_name(name, replicate))
                references.to_parquet(folder / "references" / table_name(name, replicate))

                keys = {"task": task, "subset": subset_name, "beta": beta, "dataset": name}
                rate = np.average(rows["p_1"], weights=rows["weight"])
                record["rates"].append(keys | {"replicate": replicate, "rate": rate})
                record["weights"] += [keys | figures] if figures else []
                record["warnings"] += [f"Dataset {name!r}: {text}" for text in notes.warnings]
        write_json(folder / "record.json", record)


def _adjust(
    sample: Sample, dataset: Dataset, weighting: Weighting, notes: Notes
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    """The weights come from the training items. Each split is rounded or drawn apart."""
    rows, pool = sample.rows, sample.pool
    copies, weight, figures = np.ones(len(rows), np.int64), np.ones(len(rows)), {}
    if dataset.adjust:
        weights = weights_of(pool, weighting)
        for places in rows.groupby("split").indices.values():
            copies[places], weight[places] = adjusted(pool, weights, dataset, sample.draws, places)
        if empty := sorted(set(SPLITS) - set(rows["split"][copies > 0])):
            raise InputError(f"adjusting leaves no {empty[0]} annotation. Use `adjust: weight`.")
        items = pd.factorize(rows["item"])[0]
        figures = diagnose(pool, weighting, weights, copies * weight, items, notes)
    labels = pd.get_dummies(rows["label"], prefix="p", dtype=float)
    table = rows[["item", "split"]].assign(weight=weight).join(labels)
    references = pd.concat(sample.references(copies * weight), names=["reference", "item"])
    return table.loc[table.index.repeat(copies)].reset_index(drop=True), references, figures


def _test_shares(rows: pd.DataFrame, weights: Vector) -> pd.DataFrame:
    """Each test item's weighted positive share `t`, and its total `weight`."""
    mass = rows.assign(weight=weights, t=weights * (rows["label"] == "1"))
    totals = mass[rows["split"] == "test"].groupby("item")[["t", "weight"]].sum()
    return totals.assign(t=(totals["t"] / totals["weight"]).fillna(0))


def _observed(folder: Path, split: pd.Series, weighting: Weighting, *names: object) -> Sample:
    rows, pool = load_pool(folder)
    chosen = rows["item"].isin(split.index).to_numpy()
    rows = rows[chosen].join(split, on="item").reset_index(drop=True)
    pool = replace(pool.where(chosen), counted=(rows["split"] == "train").to_numpy())
    references = {}
    if pool.targets:  # trimmed weights would miss the population that they are to stand for
        untrimmed = weights_of(pool, weighting.model_copy(update={"trim": None}))
        references["population"] = _test_shares(rows, untrimmed)
    references["pool"] = _test_shares(rows, np.ones(len(rows)))
    return Sample(rows, pool, per_annotation(rows, "copies", *names), lambda _: references)


def _simulated(
    folder: Path,
    split: pd.Series,
    dataset: Dataset,
    types: dict[str, float],
    task: str,
    replicate: int,
    beta: float,
) -> Sample:
    rows = pd.read_parquet(folder / table_name("annotations", replicate))
    rows = rows[rows["slot"] < rows["type"].map(dataset.pool)].join(split, on="item", how="inner")
    rows = rows.reset_index(drop=True)
    counted = (rows["split"] == "train").to_numpy()
    pool = Pool(
        rows[["type"]].astype("category"), {"type": types}, np.arange(len(rows)), None, counted
    )
    test = split.index[split == "test"].sort_values()
    chances = pd.read_parquet(folder / table_name("chances", replicate))
    known = {
        "original": original_shares(folder, replicate),
        "population": sum(chances[name] * share for name, share in sorted(types.items())),
    }
    references = {name: pd.DataFrame({"t": t, "weight": 1.0}, test) for name, t in known.items()}
    draws = uniform(rows[["item", "type", "slot"]], "copies", task, replicate, beta)
    return Sample(rows, pool, draws, lambda mass: references | {"pool": _test_shares(rows, mass)})


def original_shares(annotated: Path, replicate: int) -> pd.Series:
    """`p` per item: of the annotations sampled for this replicate, or else of all."""
    sampled = annotated / table_name("original", replicate)
    if sampled.exists():
        return pd.read_parquet(sampled)["p"]
    return pd.read_parquet(annotated / "items.parquet", columns=["item", "p"]).set_index("item")[
        "p"
    ]


def _check_sizes(split: pd.Series, name: str) -> list[str]:
    sizes = split.value_counts().reindex(SPLITS, fill_value=0)
    if (sizes == 0).any():
        raise InputError(
            f"In the {name}, the {sizes.idxmin()} split has no items. "
            "Widen the subset's `p`, or change `split`."
        )
    if sizes["test"] < FEW_TEST_ITEMS:
        return [f"The {name} has fewer than {FEW_TEST_ITEMS} test items, so its scores are noisy."]
    return []
