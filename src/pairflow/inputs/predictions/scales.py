"""Ratings on a scale, such as 1 to 10, as distributions over the classes."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.base.notes import Notes
from pairflow.data.labels import Classes
from pairflow.settings.validation import as_list

GivenScales = str | Sequence[str] | Sequence[float] | Mapping[str, str | Sequence[float]]
USUAL_SCALES = [(-1, 1), *((low, high) for low in (0, 1) for high in (3, 4, 5, 7, 10, 100))]


class Scale(NamedTuple):
    low: float  # the rating that stands for the first class
    high: float
    is_named: bool  # given for this model, and not for all


def parse_scales(given: GivenScales | None) -> dict[str, Scale]:
    """Each model's scale, from `LOW,HIGH`, `MODEL=LOW,HIGH`, a list of those, a pair, or a dict."""
    if isinstance(given, Mapping):
        return {str(name): _scale(ends, True) for name, ends in given.items()}
    parts = [given] if isinstance(given, str) else as_list(given or [])
    if not all(isinstance(part, str) for part in parts):
        return {"": _scale(parts, False)}
    scales = {
        name: _scale(ends, bool(name)) for name, _, ends in (part.rpartition("=") for part in parts)
    }
    if len(scales) < len(parts):
        raise InputError("--scale is given twice for one model. Write MODEL=LOW,HIGH for each.")
    return scales


def _scale(given: object, is_named: bool) -> Scale:
    try:
        low, high = map(float, as_list(given))
    except (TypeError, ValueError):
        low = high = math.nan
    if not 0 < abs(high - low) < math.inf:
        raise InputError(f"--scale needs two different ends, such as 1,10, and not {given!r}.")
    return Scale(low, high, is_named)


def usual_scale(ratings: pd.Series, notes: Notes) -> Scale:
    """A scale is guessed only if the ratings reach both of its ends."""
    low, high = float(ratings.min()), float(ratings.max())
    if (low, high) not in USUAL_SCALES:
        raise InputError(
            f"Its values run from {low:g} to {high:g}, so they are neither probabilities nor the "
            "annotators' labels. If they are ratings, give the scale's ends: --scale MODEL=1,10."
        )
    notes.warnings.append(f"Its scale was taken to be {low:g} to {high:g}. --scale sets another.")
    return Scale(low, high, True)


def as_distributions(
    ratings: pd.Series, scale: Scale, classes: Classes, notes: Notes
) -> pd.DataFrame:
    """Stretch the scale over the classes, and split each rating between the two nearest."""
    low, high, _ = scale
    if not (classes.binary or classes.ordered):
        raise InputError("Ratings need classes with an order. Give --order or --positive.")
    parts = (ratings - low) / (high - low)
    if (outside := ratings[(parts < 0) | (parts > 1)]).size:
        raise InputError(
            f"{outside.iloc[0]:g} is not on the scale from {low:g} to {high:g}. "
            "Give each model its own, as in --scale MODEL=1,10."
        )
    notes.remarks.append(f"Read as ratings from {low:g} to {high:g}.")
    values = classes.values
    places = values[0] + parts.to_numpy() * (values[-1] - values[0])
    shares = [np.interp(places, values, one_hot) for one_hot in np.eye(len(values))]
    return pd.DataFrame(np.transpose(shares), ratings.index, classes.columns)
