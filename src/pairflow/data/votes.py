"""Each group's votes on the items that it rated, without a dense table of items × annotators."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pairflow.data.arrays import Codes, Vector

FEW_ANNOTATORS = 5  # a group with fewer is flagged, and no finding rests on it
LEAST_SHOWN = 3  # pages hide the results of a smaller group, which could identify a person


@dataclass(frozen=True)
class Votes:
    items: Codes  # the items' codes, ascending
    counts: Vector  # a row per item, a column per class
    # These have one entry per annotation:
    places: Codes  # its row of `counts`
    labels: Codes
    annotators: Codes  # numbered from 0 within the group


def votes_by_level(rows: pd.DataFrame, levels: pd.Series, label: str = "label") -> dict[str, Votes]:
    """The votes of each level that has any annotation, in the order of the levels."""
    items, people, labels = (
        rows[name].cat.codes.to_numpy() for name in ("item", "annotator", label)
    )
    classes, found = len(rows[label].cat.categories), {}
    for code, positions in sorted(levels.groupby(levels.cat.codes.to_numpy()).indices.items()):
        rated, places = np.unique(items[positions], return_inverse=True)
        counts = np.bincount(places * classes + labels[positions], None, len(rated) * classes)
        annotators = np.unique(people[positions], return_inverse=True)[1]
        found[levels.cat.categories[code]] = Votes(
            rated, counts.reshape(-1, classes).astype(float), places, labels[positions], annotators
        )
    return found


def shared_items(first: Votes, second: Votes) -> tuple[Codes, Codes]:
    """The rows of each group's `counts` for the items that both rated."""
    places = np.searchsorted(second.items, first.items).clip(max=len(second.items) - 1)
    both = second.items[places] == first.items
    return np.flatnonzero(both), places[both]
