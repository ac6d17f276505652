"""Score one model's runs on one task, subset and β: against each reference, and for each group."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pairflow.base.files import read_json, whole_folder, write_json
from pairflow.base.places import errors_headed
from pairflow.base.slugs import table_name
from pairflow.data.crowd import Crowd, load_crowd
from pairflow.data.examples import distributions
from pairflow.data.labels import Classes, calls
from pairflow.data.tables import load_table
from pairflow.sampling.references import references_of
from pairflow.scoring import fairness
from pairflow.scoring.choice import choice_table, dev_losses, picks_table
from pairflow.scoring.datasets import study_intervals
from pairflow.scoring.metrics import scores
from pairflow.scoring.predictions import Tests, spread, table_of
from pairflow.scoring.runs import Predicted, read_run
from pairflow.scoring.sweeps import losses_by_item
from pairflow.settings.options import Grouping
from pairflow.settings.study import Cell

Run = tuple[str, int, int | None, Path]  # dataset, replicate, seed, folder
BySeed = dict[int | None, Predicted]

PARTS_OF_A_RUN = 9  # the length of a run's path in the results: "train", seven labels and the key


def evaluate(
    output: Path,
    weighed: Path,
    ingested: Path | None,
    cell: Cell,
    model: str,
    runs: list[Run],
    grouping: Grouping | None,
    rivals: list[list[str]],
    datasets: list[str],
    copied: list[str],
    is_swept: bool,
) -> None:
    """Score the runs, and write the tables that `summarise` gathers.

    `ingested` and `grouping` are None in a simulation. Each list in `rivals` names datasets that
    adjust the same pool in different ways. The datasets in `copied` have the same annotations in
    every replicate.
    """
    record = read_json(weighed / "record.json")
    classes, crowd = Classes(**record["classes"]), load_crowd(ingested) if ingested else None
    about = dict(zip(["task", "subset", "beta"], cell, strict=True))
    metrics, dev_metrics, by_group, records, losses, seen = [], [], [], [], [], set()
    tests: Tests = {name: {} for name in datasets}
    dev_items, tested, tuned_on = [], set(), set()
    for (dataset, replicate), seeds in groupby(runs, key=lambda run: run[:2]):
        keys = about | {"dataset": dataset, "model": model, "replicate": replicate}
        file, folders = table_name(dataset, replicate), {seed: run for *_, seed, run in seeds}
        path = weighed / "totals" / file  # only a dataset that is recalibrated has one
        shares, totals = record["mixes"].get(file, {}), load_table(path) if path.exists() else None
        with errors_headed(f"For {model} on dataset {dataset!r}"):
            by_seed = {seed: read_run(folder, shares, totals) for seed, folder in folders.items()}
        of_test = load_table(weighed / "references" / file)
        of_dev = load_table(weighed / "dev" / file)
        tested |= set(of_test["item"].unique().tolist())
        tuned_on |= set(of_dev["item"].unique().tolist())
        for seed, predicted in by_seed.items():
            names = keys | {"seed": seed}
            metrics += [names | row for row in _overall(predicted.test, of_test, classes)]
            dev_metrics += [
                names | row for row in _overall(predicted.held_out_dev, of_dev, classes)
            ]
            tests[dataset][replicate, seed] = predicted.test
            shift = dict(zip(classes.names, predicted.shift, strict=False))
            used = {"shift": shift, "is_shared": folders[seed] in seen}
            used["folder"] = Path(*folders[seed].parts[-PARTS_OF_A_RUN:]).as_posix()
            records.append(read_json(folders[seed] / "run.json") | names | used)
            seen.add(folders[seed])
            if is_swept:
                dev_items.append(losses_by_item(predicted.held_out_dev, of_dev).assign(**names))
        if any(dataset in group for group in rivals):
            reference = of_dev[of_dev["reference"] == "population"].set_index("item")
            table = dev_losses([run.held_out_dev for run in by_seed.values()], reference)
            losses.append(
                table.reset_index(names="item").assign(dataset=dataset, replicate=replicate)
            )
        if grouping and crowd and crowd.groups.shape[1]:
            rows, table = _by_group(by_seed, crowd, grouping)
            metrics += [keys | row for row in rows]
            by_group.append(pd.DataFrame(keys, table.index).join(table))
    tests = {name: of_dataset for name, of_dataset in tests.items() if of_dataset}
    truths, items = references_of(weighed, tests, crowd)
    # Some dev items are also test items, so each replicate must choose on its own dev items.
    is_reused = bool(tested & tuned_on)
    copies = set(copied) >= set(datasets)
    constants = _constants(tests, record["constants"])
    tables = {
        "metrics": pd.DataFrame(metrics),
        "dev_metrics": pd.DataFrame(dev_metrics),
        "intervals": study_intervals(tests, truths, items, classes, copies),
        "constant": study_intervals(constants, truths, items, classes, copies),
        "spread": spread(records, tests),
    }
    if by_group:
        tables["fairness"] = pd.concat(by_group)
    if losses and len(choice := choice_table(pd.concat(losses), rivals)):
        tables["choice"] = choice
        if is_reused:
            tables["picks"] = picks_table(pd.concat(losses), rivals, tables["metrics"])
    if is_swept:
        tables["dev_items"] = pd.concat(dev_items)
        if is_reused:
            tables["predictions"] = table_of(tests).assign(weighed=weighed.name)
    with whole_folder(output) as folder:
        for name, table in tables.items():
            types = {"beta": float} | ({"seed": "Int64"} if "seed" in table else {})
            table = table.assign(**about, model=model).astype(types)
            table.to_parquet(folder / f"{name}.parquet", index=False)
        write_json(folder / "runs.json", records)


def _constants(tests: Tests, rates: dict[str, list[float]]) -> Tests:
    """The predictions of a baseline that ignores the text, and learns only each dataset's rate."""
    constants: Tests = {name: {} for name in tests}
    for name, runs in tests.items():
        for (replicate, _), like in runs.items():
            q = np.tile(rates[table_name(name, replicate)], (len(like), 1))
            constants[name][replicate, None] = pd.DataFrame(q, like.index)
    return constants


def _overall(
    predicted: pd.DataFrame, references: pd.DataFrame, classes: Classes
) -> Iterator[dict[str, Any]]:
    q = predicted.loc[references["item"]].to_numpy()
    t, w = distributions(references), references["weight"].to_numpy()
    for name, rows in references.groupby("reference", sort=False).indices.items():
        for metric, value in scores(q[rows], t[rows], w[rows], classes).items():
            yield {"reference": name, "group": "all", "metric": metric, "value": value}


def _by_group(
    runs: BySeed, crowd: Crowd, grouping: Grouping
) -> tuple[list[dict[str, Any]], pd.DataFrame]:
    """Each seed's scores for each group, and their means over the seeds with intervals."""
    crowd.classes.require_order_for(grouping.ties)
    first = next(iter(runs.values()))
    truths = fairness.truths_of(crowd, first.test.index, grouping)
    dev_labels = fairness.truths_of(crowd, first.dev.index, grouping)[0].labels
    by_seed = {}
    for seed, run in runs.items():
        q, names = run.test.to_numpy(), crowd.classes.names
        by_seed[seed] = fairness.estimates(truths, calls(q), q, names)
        if crowd.classes.binary and dev_labels.any():
            rate = dev_labels[:, 1].sum() / dev_labels.sum()
            called = fairness.matched_calls(q, run.dev.to_numpy(), rate)
            matched = fairness.estimates(truths, called, None, names)
            matched = matched.drop("base_rate", level="metric")
            matched = matched.rename(lambda name: f"matched_{name}", level="metric")
            by_seed[seed] = pd.concat([by_seed[seed], matched])
    rows = [
        {"seed": seed, "reference": grouping.truth, "group": f"{variable}={level}"}
        | {"metric": metric, "value": value}
        for seed, estimated in by_seed.items()
        for (variable, level, metric), value in estimated[0].items()
        if variable
    ]
    means = pd.concat(by_seed.values()).groupby(fairness.KEYS, sort=False).mean()
    return rows, fairness.with_intervals(means, truths)
