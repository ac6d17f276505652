"""Refuse to compute a rate if an item's first labels decided whether it got more labels.

In such a design, the mean over labels and the mean over items are both biased. An unbiased rate
uses only the first labels, which every item got. Only the user knows whether the rows are in the
order in which the labels were given, so we ask and do not guess.
"""

import numpy as np
import pandas as pd

from pairflow.base.errors import InputError
from pairflow.data.arrays import Codes, Mask, Vector
from pairflow.data.labels import totals_of_codes
from pairflow.weighting.rates import Panel

# The planned number of labels is the smallest count that at least this share of the items have.
USUAL_SHARE = 0.1
LEAST_ITEMS, NOTABLE_GROWTH = 10, 1.2
NOTABLE_BIAS, SURE_ERRORS = 0.005, 4


def require_even_effort(panel: Panel) -> None:
    """Raise an `InputError` for such a design. The panel's rows must be in the file's order."""
    rows = pd.DataFrame({"item": panel.items, "who": panel.pool.annotators, "label": panel.labels})
    rows = rows[panel.pool.counts_for > 0].drop_duplicates(["item", "who"])
    items, labels = pd.factorize(rows["item"])[0], rows["label"].to_numpy()
    counts = totals_of_codes(items, labels, None, (items.max() + 1, len(panel.classes.names)))
    sizes = counts.sum(axis=1).astype(int)
    planned = int(np.argmax(np.bincount(sizes) >= USUAL_SHARE * len(sizes)))
    stopped, went_on = sizes == planned, sizes > planned
    if min(stopped.sum(), went_on.sum()) < LEAST_ITEMS:
        return
    if sizes[went_on].mean() < NOTABLE_GROWTH * planned:  # as when "don't know"s are replaced
        return
    is_first = rows.groupby("item").cumcount().to_numpy() < planned
    people = rows["who"].to_numpy()
    if _always_follows_a_sign(counts, stopped, went_on, planned) or any(
        _first_labels_decide(1.0 * (labels == label), items, people, is_first, stopped, went_on)
        for label in range(counts.shape[1])
    ):
        raise InputError(
            f"{went_on.sum():,} items got more than {planned} label{'s' * (planned > 1)}, and "
            "their first labels seem to have decided that, as when flagged or disputed items are "
            "looked at again. A mean over all labels is then biased. Put the rows in the order in "
            f"which they were given, and use --labels-per-item {planned}. If the labels decided "
            f"nothing, --labels-per-item {sizes.max()} uses them all."
        )


def _always_follows_a_sign(counts: Vector, stopped: Mask, went_on: Mask, planned: int) -> bool:
    """Whether some label, or a disagreement, occurs in exactly the items that got more labels.

    This check does not depend on the order of the rows.
    """
    held = counts > 0
    disputed = held.sum(axis=1) > 1
    is_flag = ~held[stopped].any(axis=0)
    signs = np.array([held[:, is_flag].any(axis=1), disputed & (planned > 1)])
    return any(sign[went_on].all() and not sign[stopped].any() for sign in signs)


def _first_labels_decide(
    y: Vector, items: Codes, people: Codes, is_first: Mask, stopped: Mask, went_on: Mask
) -> bool:
    """Whether the first labels predict getting more, and are more extreme than the later ones."""
    of_first = is_first / np.bincount(items, is_first)[items]
    of_all = 1 / np.bincount(items)[items]
    first_means = np.bincount(items, of_first * y)
    parts = (of_first - of_all) * (y - np.bincount(items, of_all * y)[items]) / len(stopped)
    bias = parts.sum()
    # Cluster by annotator too: if the file is sorted by annotator, the same few people's labels
    # always come first.
    error = max(np.linalg.norm(np.bincount(codes, parts)) for codes in (items, people))
    lead = first_means[went_on].mean() - first_means[stopped].mean()
    lead_error = first_means.std() * np.sqrt(1 / went_on.sum() + 1 / stopped.sum())
    is_biased = abs(bias) > max(NOTABLE_BIAS, SURE_ERRORS * error)
    return bool(is_biased and np.sign(bias) * lead > SURE_ERRORS * lead_error)
