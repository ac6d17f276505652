"""Form each dataset's pool, weigh it to the population, and adjust it."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pairflow.adjustments import adjusted
from pairflow.crowds import load_crowd
from pairflow.diagnostics import diagnose
from pairflow.errors import InputError
from pairflow.files import whole_folder, write_json
from pairflow.labels import Classes, class_totals
from pairflow.names import table_name
from pairflow.notes import Notes
from pairflow.options import Weighting
from pairflow.samples import Sample, observed, original_shares, shares_of_test_items, simulated
from pairflow.study import ASKED_DEV, SPLITS, Cell, Dataset, Subset
from pairflow.weights import Pool, Vector, cells_of, shares_by, weights_of

FEW_TEST_ITEMS = 100
MAX_HEADS = 64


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
    where = f"subset {subset_name!r} of task {task!r}"
    crowd = load_crowd(annotated) if beta is None else None
    record: dict[str, Any] = {"rates": [], "weights": [], "warnings": [], "mixes": {}}
    warnings: dict[str, list[list[str]]] = {name: [] for name in datasets}
    with whole_folder(output) as folder:
        for name in ("references", "asked"):
            (folder / name).mkdir()
        for replicate in replicates:
            p = original_shares(annotated, replicate)
            split = pd.read_parquet(splits / table_name("split", replicate))["split"]
            split = split[p.between(*subset.p) | p.isna()]  # more than two classes have no p
            record["warnings"] += _check_sizes(split, where)
            asked = split[split != "train"].map({"dev": ASKED_DEV, "test": "test"}).reset_index()
            asked.to_parquet(folder / "asked" / table_name("items", replicate))
            try:
                if crowd:
                    whole = observed(crowd, split, datasets, weighting, task, replicate)
                else:
                    names = task, replicate, beta or 0.0
                    whole = simulated(annotated, p, split, datasets, types, *names)
            except InputError as error:
                raise InputError(f"In the {where}: {error}") from None
            for name, dataset in datasets.items():
                sample, notes, file = whole.of(name), Notes(), table_name(name, replicate)
                try:
                    rows, mass, figures = _adjust(sample, dataset, weighting, notes)
                except InputError as error:
                    raise InputError(
                        f"In the training items of dataset {name!r}, {where}: {error}"
                    ) from None
                rows.to_parquet(folder / file, index=False)
                own = shares_of_test_items(sample.rows, np.ones(len(mass)) if crowd else mass)
                references = sample.references | {"pool": own}
                table = pd.concat(references, names=["reference", "item"]).reset_index()
                table.to_parquet(folder / "references" / file, index=False)

                if dataset.adjust == "mix":
                    record["mixes"][file] = figures.pop("mix")
                keys = {"task": task, "subset": subset_name, "beta": beta}
                keys |= {"dataset": name, "replicate": replicate}
                record["weights"] += [keys | figures] if figures else []
                record["rates"] += [keys | rate for rate in _rates(sample.rows, mass)]
                warnings[name].append(notes.warnings)
        record["warnings"] += [
            f"Dataset {name!r}: {text}" for name, own in warnings.items() for text in _once(own)
        ]
        record["classes"] = asdict(Classes.of(whole.rows["label"]))
        write_json(folder / "record.json", record)


def _adjust(
    sample: Sample, dataset: Dataset, weighting: Weighting, notes: Notes
) -> tuple[pd.DataFrame, Vector, dict[str, Any]]:
    """The adjusted rows, what each annotation weighs in them, and the diagnostics.

    The weights come from the training items. Each split is rounded or drawn apart.
    """
    rows, pool = sample.rows, sample.pool
    copies, weight, figures = np.ones(len(rows), np.int64), np.ones(len(rows)), {}
    if empty := sorted(set(SPLITS) - set(rows["split"].unique())):
        raise InputError(f"its pool has no {empty[0]} annotation. Keep more annotators.")
    if dataset.adjust:
        weights = weights_of(pool, weighting)
        for places in rows.groupby("split").indices.values():
            copies[places], weight[places] = adjusted(pool, weights, dataset, sample.draws, places)
        if empty := sorted(set(SPLITS) - set(rows["split"][copies > 0].unique())):
            raise InputError(f"adjusting leaves no {empty[0]} annotation. Use `adjust: weight`.")
        items = rows["item"].cat.codes.to_numpy()
        figures = diagnose(pool, weighting, weights, copies * weight, items, notes)
    labels = pd.get_dummies(rows["label"], prefix="p", dtype=float)
    table = pd.concat([rows[["item", "split"]].assign(weight=weight), labels], axis=1)
    if dataset.adjust == "mix":  # the population enters only when the heads are mixed
        strata = _strata(pool.on_basis(weighting.basis))
        shares = shares_by(strata, weight * pool.units(weighting.basis))
        figures["mix"] = shares[shares > 0].to_dict()
        table = table.assign(weight=1.0 if pool.base is None else pool.base, stratum=strata)
    return table.take(np.repeat(np.arange(len(table)), copies)), copies * weight, figures


def _strata(pool: Pool) -> pd.Series:
    cells, first = cells_of(pool.strata)
    if len(first) > MAX_HEADS:
        raise InputError(
            f"`mix` would need {len(first):,} heads, and the limit is {MAX_HEADS}. "
            "Name fewer variables in --on, or merge levels with --recode."
        )
    names = [":".join(levels) for levels in pool.strata.iloc[first].itertuples(index=False)]
    return pd.Series(pd.Categorical(names).take(cells))


def _rates(rows: pd.DataFrame, mass: Vector) -> list[dict[str, Any]]:
    classes, shares = Classes.of(rows["label"]), class_totals(rows, mass).sum(axis=0) / mass.sum()
    if classes.binary:
        return [{"rate": shares[1]}]
    return [{"rate": rate, "class": name} for name, rate in zip(classes.names, shares, strict=True)]


def _once(by_replicate: list[list[str]]) -> list[str]:
    """A warning that comes back with other figures is given once, with a count."""
    texts = [text for own in by_replicate for text in own]
    kinds = Counter(tuple(text.split()[:2]) for text in texts)
    first = {tuple(text.split()[:2]): text for text in reversed(texts)}
    if len(by_replicate) == 1:
        return texts
    return [
        f"{first[kind]} (The first of {count} such, in {len(by_replicate)} replicates.)"
        for kind, count in kinds.items()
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
