"""Each group's votes on the items that it rated. No table of items × annotators is ever made."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pairflow.data.arrays import Codes, Vector

FEW_ANNOTATORS = 5  # a group with fewer is flagged, and no finding rests on it
LEAST_SHOWN = 3  # pages show no result of a group with fewer, since it could point at a person


@dataclass(frozen=True)
class Votes:
    items: Codes  # the items' codes, ascending
    counts: Vector  # a row per item, a column per class
    # These have one entry per annotation:
    places: Codes  # its row of `counts`
    labels: Codes
    annotators: Codes  # numbered from 0 within the group


def votes_by_level(rows: pd.DataFrame, levels: pd.Series, label: str = "label") -> dict[str, Votes]:
    """For the levels that have any annotation, in their order."""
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
