"""Simulated annotators whose labels lean away from those of the real ones."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.data.draws import uniform


def _on_logits(p: pd.Series, step: float) -> pd.Series:
    odds = np.exp(np.clip(step, -700, 700))
    return p * odds / (p * odds + (1 - p))


SCALES: dict[str, Callable[[pd.Series, float], pd.Series]] = {
    "probability": lambda p, step: (p + step).clip(0, 1),
    "logit": _on_logits,
    "ambiguity": lambda p, step: (p + step * 4 * p * (1 - p)).clip(0, 1),
}


def sampler_of_shares(
    annotations: pd.DataFrame, size: int, task: str
) -> Callable[[int], pd.Series]:
    """Make a function that gives each item's `p` for a replicate.

    `p` is the positive share among `size` of the item's annotations, drawn without replacement.
    """
    counts = annotations["item"].value_counts().sort_index()
    if (short := counts[counts < size]).size:
        raise InputError(
            f"simulation.annotations_sampled is {size}, but {short.size} of the {counts.size} "
            f"items of task {task!r} have fewer annotations (item {short.idxmin()!r} has "
            f"{short.min()}). Lower it to {short.min()}, or leave those items out."
        )
    rows = annotations[["item", "annotator", "label"]].sort_values(["item", "annotator", "label"])
    keys = rows[["item", "annotator"]].assign(repeat=rows.groupby(["item", "annotator"]).cumcount())
    is_positive, sizes = (rows["label"] == "1").to_numpy(), counts.to_numpy()
    items = np.repeat(np.arange(len(sizes)), sizes)
    first_of_each = (np.cumsum(sizes) - sizes)[:, None] + np.arange(size)
    names = counts.index.astype("str")

    def shares(replicate: int) -> pd.Series:
        shuffled = np.lexsort((uniform(keys, "sample", task, replicate), items))
        return pd.Series(is_positive[shuffled[first_of_each]].mean(axis=1), names, name="p")

    return shares


def type_shares(
    p: pd.Series, beta: float, shifts: Mapping[str, float], scale: str = "probability"
) -> pd.DataFrame:
    """For each item, the chance that each type of simulated annotator labels it positive."""
    return pd.DataFrame({name: SCALES[scale](p, shift * beta) for name, shift in shifts.items()})


def draw_labels(
    chances: pd.DataFrame, slots: Mapping[str, int], task: str, replicate: int, beta: float
) -> pd.DataFrame:
    """Draw `slots[type]` Bernoulli labels per item and type, as rows of `item, type, slot, label`.

    A label does not depend on how many are drawn, so a smaller pool is a subset of a larger one.
    """
    seats = pd.DataFrame(
        [(name, slot) for name in sorted(slots) for slot in range(slots[name])],
        columns=["type", "slot"],
    )
    rows = seats.astype({"type": "category"}).take(np.tile(np.arange(len(seats)), len(chances)))
    rows = rows.reset_index(drop=True)
    rows.insert(0, "item", pd.Categorical(chances.index).repeat(len(seats)))
    chance = chances[seats["type"]].to_numpy().ravel()
    positive = uniform(rows, "label", task, replicate, float(beta)) < chance
    labels = pd.Categorical.from_codes(positive.astype(np.int8), pd.Index(["0", "1"]), ordered=True)
    return rows.assign(label=labels)
