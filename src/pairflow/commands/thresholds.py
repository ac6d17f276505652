"""`--threshold`: read it, and give each model its own, in the units of the model's column."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.base.prose import counted, listed
from pairflow.data.labels import Classes
from pairflow.inputs.predictions.scales import Scale
from pairflow.scoring.judging import Model
from pairflow.settings.validation import as_list, unknown

GivenThresholds = float | str | Sequence[float | str] | Mapping[str, float]


def parse_thresholds(given: GivenThresholds | None) -> dict[str, float]:
    """From `T`, `MODEL=T`, a list of those, or a dict. The key "" stands for every other model."""
    pairs: list[tuple[Any, Any]]
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        parts = [] if given is None else [given] if isinstance(given, str) else as_list(given)
        pairs = [str(part).rpartition("=")[::2] for part in parts]
    found = {str(name): _number(value) for name, value in pairs}
    if len(found) < len(pairs):
        raise InputError("--threshold is given twice for one model. Write MODEL=T for each.")
    return found


def _number(given: Any) -> float:
    try:
        if math.isfinite(number := float(given)):
            return number
    except (TypeError, ValueError):
        pass
    raise InputError(f"--threshold needs one number, such as 0.3, and not {given!r}.")


def with_thresholds(
    models: dict[str, Model],
    thresholds: dict[str, float],
    scales: dict[str, Scale],
    classes: Classes,
    notes: Notes,
) -> dict[str, Model]:
    """The models with their scales, and with the calls that their thresholds make."""
    if thresholds and not classes.binary:
        raise InputError("--threshold needs a positive class. Name it with --positive.")
    for name in thresholds.keys() - {"", *models}:
        raise InputError(f"--threshold: {unknown('model', name, models)}")
    labels = [name for name, model in models.items() if model.gives_labels]
    is_useless = "" in thresholds and len(labels) == len(models)
    if refused := [name for name in labels if name in thresholds or is_useless]:
        raise InputError(
            f"--threshold needs scores, and the predictions of {listed(refused)} are plain labels. "
            "Give probabilities or ratings, or leave it out."
        )
    found = {}
    for name, model in models.items():
        if scale := scales.get(name, scales.get("")):
            model = replace(model, scale=(scale.low, scale.high))
        threshold = thresholds.get(name, thresholds.get(""))
        if threshold is not None and not model.gives_labels:
            _require_on_its_scale(name, model, threshold, is_named=name in thresholds)
            _tell(name, model, threshold, notes)
            model = model.at(threshold)
        found[name] = model
    return found


def _require_on_its_scale(name: str, model: Model, threshold: float, is_named: bool) -> None:
    low, high = sorted(model.scale)
    if model.scale != (0, 1) and 0 < threshold < 1 and not is_named:
        raise InputError(
            f"The threshold {threshold:g} looks like a probability, but {name!r} gives ratings "
            f"from {low:g} to {high:g}. Give it a rating of its own, as in "
            f"--threshold MODEL={(low + high) / 2:g}."
        )
    if not low <= threshold <= high:
        raise InputError(
            f"The threshold {threshold:g} is outside the scores of {name!r}, which run from "
            f"{low:g} to {high:g}. Give each model its own, as in --threshold MODEL=T."
        )


def _tell(name: str, model: Model, threshold: float, notes: Notes) -> None:
    if model.present is None:
        notes.warnings.append(f"{name}: The threshold replaces its column `prediction`.")
    is_tied = model.answered & np.isclose(model.q[:, 1], model.chance_of(threshold), 1e-13, 0)
    if count := is_tied.sum():
        notes.warnings.append(
            f"{name}: It scores {counted(count, 'item')} at exactly the threshold, {threshold:g}, "
            "which counts as negative. To count that as positive, move the threshold a little."
        )
