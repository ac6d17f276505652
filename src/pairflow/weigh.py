"""Form each dataset's pool, weigh it to the population, and adjust it."""

from pathlib import Path
from typing import Any

import pandas as pd

from pairflow.draws import uniform
from pairflow.errors import InputError
from pairflow.files import whole_folder, write_json
from pairflow.names import table_name
from pairflow.replication import copies
from pairflow.study import SPLITS, Dataset, Subset
from pairflow.weights import effective_size, post_stratify

FEW_TEST_ITEMS = 100
NOTABLE_MISS = 0.005


def weigh(
    output: Path,
    cell: tuple[str, str, float],
    simulated: Path,
    splits: Path,
    subset: Subset,
    datasets: dict[str, Dataset],
    population: dict[str, float] | None,
    replicates: list[int],
) -> None:
    """Per dataset and replicate, the adjusted annotations: `item, split, weight, p_<class>…`."""
    task, subset_name, beta = cell
    record: dict[str, list[Any]] = {"rates": [], "weights": [], "warnings": []}
    with whole_folder(output) as folder:
        for replicate in replicates:
            p = pd.read_parquet(simulated / table_name("original", replicate))["p"]
            split = pd.read_parquet(splits / table_name("split", replicate))["split"]
            split = split[p.index[p.between(*subset.p)]]
            record["warnings"] += _check_sizes(split, f"subset {subset_name!r} of task {task!r}")
            drawn = pd.read_parquet(simulated / table_name("annotations", replicate))
            drawn = drawn.join(split, on="item", how="inner")
            for name, dataset in datasets.items():
                pool = drawn[drawn["slot"] < drawn["type"].map(dataset.pool)]
                adjusted = adjust(pool, dataset, population or {}, task, replicate, beta)
                labels = pd.get_dummies(pool["label"], prefix="p", dtype=float)
                rows = pool[["item", "split"]].join([adjusted["weight"], labels])
                rows = rows.loc[rows.index.repeat(adjusted["copies"])].reset_index(drop=True)
                rows.to_parquet(folder / table_name(name, replicate))

                keys = {"task": task, "subset": subset_name, "beta": beta, "dataset": name}
                keys["replicate"] = replicate
                rate = (rows["weight"] * rows.iloc[:, -1]).sum() / rows["weight"].sum()
                record["rates"].append(keys | {"rate": rate})
                if dataset.adjust and population:
                    mass = adjusted["weight"] * adjusted["copies"]
                    shares = _diagnose(pool.assign(mass=mass), population)
                    record["weights"] += shares.assign(**keys).to_dict("records")
                    record["warnings"] += _check_shares(shares, name)
        write_json(folder / "record.json", record)


def adjust(
    pool: pd.DataFrame, dataset: Dataset, population: dict[str, float], *names: object
) -> pd.DataFrame:
    """Each annotation's `copies` and loss `weight`. The weights come from the training items."""
    adjusted = pd.DataFrame({"copies": 1, "weight": 1.0}, index=pool.index)
    if dataset.adjust is None:
        return adjusted
    weights = post_stratify(pool.loc[pool["split"] == "train", "type"], population)
    if dataset.adjust == "weight":
        return adjusted.assign(weight=pool["type"].map(weights))
    for _, rows in pool.groupby("split"):
        draws = uniform(rows[["item", "type", "slot"]], "copies", *names)
        times = copies(rows["type"], weights, draws, dataset.rounding, dataset.scale)
        if (times.groupby(rows["item"]).sum() == 0).any():
            raise InputError(
                f"With `scale: {dataset.scale}` some items keep no annotation. "
                f"Raise it to {1 / weights.min():.3g}, or leave it out."
            )
        adjusted.loc[rows.index, "copies"] = times
    return adjusted


def _diagnose(pool: pd.DataFrame, population: dict[str, float]) -> pd.DataFrame:
    train = pool[pool["split"] == "train"]
    mass = train.groupby("type")["mass"]
    shares = pd.DataFrame(
        {
            "pool_share": mass.size() / len(train),
            "target_share": pd.Series(population),
            "achieved_share": mass.sum() / train["mass"].sum(),
            "weight": post_stratify(train["type"], population),
            "annotations": len(train),
            "effective_annotations": effective_size(train["mass"]),
        }
    )
    return shares.rename_axis("level").reset_index()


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


def _check_shares(shares: pd.DataFrame, dataset: str) -> list[str]:
    miss = (shares["achieved_share"] - shares["target_share"]).abs().max()
    if miss > NOTABLE_MISS:
        return [f"Rounding leaves dataset {dataset!r} {100 * miss:.1f} points off the population."]
    return []
