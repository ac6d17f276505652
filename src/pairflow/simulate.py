"""Simulated annotators whose labels lean away from those of the real ones."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from pairflow.draws import uniform
from pairflow.errors import InputError
from pairflow.files import whole_folder
from pairflow.names import table_name


def simulate(
    output: Path,
    ingested: Path,
    task: str,
    beta: float,
    size: int,
    shifts: dict[str, float],
    slots: dict[str, int],
    replicates: list[int],
) -> None:
    """Per replicate: each item's `p`, each type's chance of a positive label, and the labels."""
    annotations = pd.read_parquet(ingested / "annotations.parquet")
    with whole_folder(output) as folder:
        for replicate in replicates:
            p = sampled_shares(annotations, size, task, replicate)
            chances = type_shares(p, beta, shifts)
            labels = draw_labels(chances, slots, task, replicate, beta)
            p.to_frame().to_parquet(folder / table_name("original", replicate))
            chances.to_parquet(folder / table_name("chances", replicate))
            labels.to_parquet(folder / table_name("annotations", replicate))


def sampled_shares(annotations: pd.DataFrame, size: int, task: str, replicate: int) -> pd.Series:
    """`p` per item: the positive share of `size` of its annotations, drawn without replacement."""
    counts = annotations["item"].value_counts().sort_index()
    if (short := counts[counts < size]).size:
        raise InputError(
            f"simulation.annotations_sampled is {size}, but {short.size} of the {counts.size} "
            f"items of task {task!r} have fewer annotations (item {short.idxmin()!r} has "
            f"{short.min()}). Lower it to {short.min()}, or leave those items out."
        )
    rows = annotations[["item", "annotator", "label"]].sort_values(["item", "annotator", "label"])
    rows["repeat"] = rows.groupby(["item", "annotator"]).cumcount()
    rows["draw"] = uniform(rows[["item", "annotator", "repeat"]], "sample", task, replicate)
    sample = rows.sort_values("draw").groupby("item").head(size)
    return (sample["label"] == "1").groupby(sample["item"]).mean().rename("p")


def type_shares(p: pd.Series, beta: float, shifts: Mapping[str, float]) -> pd.DataFrame:
    """Each type's chance of a positive label: p + shift × β, clipped to [0, 1]."""
    return pd.DataFrame({name: (p + shift * beta).clip(0, 1) for name, shift in shifts.items()})


def draw_labels(
    chances: pd.DataFrame, slots: Mapping[str, int], task: str, replicate: int, beta: float
) -> pd.DataFrame:
    """`slots[type]` Bernoulli labels per item and type, as `item, type, slot, label`.

    A label does not depend on how many are drawn, so a smaller pool lies within a larger one.
    """
    seats = pd.DataFrame(
        [(name, slot) for name in sorted(slots) for slot in range(slots[name])],
        columns=["type", "slot"],
    )
    rows = pd.DataFrame({"item": chances.index}).merge(seats, how="cross")
    chance = chances[seats["type"]].to_numpy().ravel()
    positive = uniform(rows, "label", task, replicate, float(beta)) < chance
    return rows.assign(
        label=pd.Categorical.from_codes(positive.astype(np.int8), pd.Index(["0", "1"]))
    )
