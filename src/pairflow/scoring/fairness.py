"""How well predictions serve each group of annotators, with intervals from resampling items."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from pairflow.data.arrays import Codes, Vector
from pairflow.data.crowd import MISSING, Crowd
from pairflow.data.draws import seed_of
from pairflow.data.labels import majority
from pairflow.data.votes import votes_by_level
from pairflow.scoring.metrics import macro, precision_recall_f1, ratio
from pairflow.settings.options import Grouping

DRAWS, DRAWS_AT_ONCE = 1000, 25
DEFINED_SHARE = 0.95  # a metric gets an interval only if this share of the resamples define it
BAND = (0.8, 1.2)  # the range of adjusted disparate impact that van Raalte's thesis accepts
KEYS = ["variable", "level", "metric"]
METRIC_NAMES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "tpr": "Equal opportunity (TPR)",
    "adjusted_disparate_impact": "Adjusted disparate impact",
    "calibration_bias": "Calibration bias",
}
WHY_UNDEFINED = {
    "precision": "no item of this group is predicted positive",
    "f1": "no item of this group is positive, or predicted so",
    "fpr": "this group has no negative item",
    "disparate_impact": "no item of any group is predicted positive",
}


@dataclass(frozen=True)
class Truth:
    """One group's labels of the items that it rated. For the whole pool, `variable` is empty."""

    variable: str
    level: str
    annotators: int
    items: Codes  # positions among the predicted items
    labels: Vector  # how much each item counts for each class
    votes: Vector  # like `labels`, but never reduced to the majority
    ties: int


def truths_of(crowd: Crowd, items: pd.Index, grouping: Grouping) -> list[Truth]:
    places = items.get_indexer(crowd.rows["item"].cat.categories)
    crowd = crowd.where(places[crowd.rows["item"].cat.codes] >= 0)
    counts_for = crowd.pool.counts_for
    crowd, weights = crowd.where(counts_for > 0), np.zeros(len(places))
    weights[crowd.rows["item"].cat.codes] = counts_for[counts_for > 0]
    crowd = crowd.without_repeats()
    everyone = pd.Series("", crowd.rows.index, "category")
    truths = []
    for variable, levels in [("", everyone), *crowd.groups.items()]:
        for level, level_votes in votes_by_level(crowd.rows, levels).items():
            if level == MISSING:
                continue
            counts, weight = level_votes.counts, weights[level_votes.items, None]
            labels = votes = weight * counts / counts.sum(axis=1, keepdims=True)
            ties = 0
            if grouping.truth == "majority":
                winners, tied = majority(counts, grouping.ties)
                labels = weight * np.eye(counts.shape[1])[winners] * (winners >= 0)[:, None]
                ties = int(tied.sum())
            elif crowd.pool.by_labels:
                labels = votes = weight * counts
            people = int(level_votes.annotators.max()) + 1
            truths.append(
                Truth(variable, level, people, places[level_votes.items], labels, votes, ties)
            )
    return truths


def estimates(
    truths: Sequence[Truth], called: Vector, q: Vector | None, classes: Sequence[str]
) -> pd.DataFrame:
    """A row per group and metric. Column 0 has the estimate, and the others have bootstrap values.

    `called` has the predicted classes, one-hot. The resamples depend only on the number of items,
    so all runs get the same ones.
    """
    blocks = [_sums_by_item(truth, called, q) for truth in truths]
    by_item = sparse.vstack(blocks, format="csr").tocsc()  # CSC reads each resample in order
    del blocks
    generator, size = np.random.default_rng(seed_of("fairness")), len(called)
    totals = [by_item @ np.ones((size, 1))]
    for _ in range(DRAWS // DRAWS_AT_ONCE):
        picks = generator.integers(size, size=(DRAWS_AT_ONCE, size))
        totals.append(by_item @ np.column_stack([np.bincount(pick, None, size) for pick in picks]))
    sums = np.hstack(totals).reshape(len(truths), -1, len(classes), DRAWS + 1)
    found = {
        (truth.variable, truth.level): _metrics(group_sums, classes)
        for truth, group_sums in zip(truths, sums, strict=True)
    }
    if list(classes) == ["0", "1"]:
        _add_disparate_impact(found)
    rows = {
        (*group, name): values
        for group, metrics in found.items()
        for name, values in metrics.items()
    }
    return pd.DataFrame(np.array(list(rows.values())), pd.MultiIndex.from_tuples(rows, names=KEYS))


def _sums_by_item(truth: Truth, called: Vector, q: Vector | None) -> sparse.csr_array:
    """What each item adds to the sums from which every metric is computed.

    The result has a row per term and class, and a column per item.
    """
    group_calls = called[truth.items]
    terms = [
        truth.labels * group_calls,
        group_calls * truth.labels.sum(axis=1, keepdims=True),
        truth.labels,
    ]
    if q is not None:
        terms += [q[truth.items] * truth.votes.sum(axis=1, keepdims=True), truth.votes]
    dense = np.hstack(terms).T
    rows, columns = np.nonzero(dense)
    entries = dense[rows, columns], (rows.astype(np.int32), truth.items[columns].astype(np.int32))
    return sparse.csr_array(entries, shape=(len(dense), len(called)))


def _metrics(sums: Vector, classes: Sequence[str]) -> dict[str, Vector]:
    hits, called, actual, *calibration = sums
    total = actual.sum(axis=0)
    precision, recall, f1 = precision_recall_f1(hits, called, actual)
    found = {"accuracy": ratio(hits.sum(axis=0), total)}
    biases = []
    if calibration:
        scored, voted = calibration
        biases = list(ratio(scored - voted, voted.sum(axis=0)))
    if list(classes) != ["0", "1"]:
        by_class = zip(classes, biases, strict=False)
        return found | {"macro_f1": macro(f1)} | {f"calibration_bias_{k}": b for k, b in by_class}
    found |= {
        "precision": precision[1],
        "recall": recall[1],
        "f1": f1[1],
        "tpr": recall[1],
        "fpr": ratio(called[1] - hits[1], actual[0]),
        "base_rate": ratio(actual[1], total),
        "selection_rate": ratio(called[1], total),
        "adjusted_disparate_impact": ratio(called[1], actual[1]),
    }
    return found | ({"calibration_bias": biases[1]} if biases else {})


def _add_disparate_impact(found: dict[tuple[str, str], dict[str, Vector]]) -> None:
    """Add each group's selection rate, divided by the highest among its variable's groups."""
    for variable in dict.fromkeys(variable for variable, _ in found if variable):
        groups = [metrics for (name, _), metrics in found.items() if name == variable]
        rates = [metrics["selection_rate"] for metrics in groups]
        highest = max(rates, key=lambda rate: np.nan_to_num(rate[0]))
        for metrics, rate in zip(groups, rates, strict=True):
            metrics["disparate_impact"] = ratio(rate, highest)


def with_intervals(estimated: pd.DataFrame, truths: Sequence[Truth]) -> pd.DataFrame:
    """Each `value` with its 95% percentile interval, and a `reason` if either is missing."""
    values, draws = estimated[0].to_numpy(), estimated.to_numpy()[:, 1:]
    ends = np.full((2, len(values)), np.nan)
    usable = np.isfinite(draws).mean(axis=1) >= DEFINED_SHARE
    if usable.any():
        ends[:, usable] = np.nanquantile(draws[usable], [0.025, 0.975], axis=1)
    # Drop intervals of zero width: 3 hits of 3 give 1 in every resample, but prove little.
    ends[:, np.isnan(values) | (ends[1] - ends[0] < 1e-12)] = np.nan
    table = estimated.index.to_frame(index=False).assign(value=values, low=ends[0], high=ends[1])
    sizes = pd.DataFrame(
        [
            (t.variable, t.level, int(t.labels.any(axis=1).sum()), t.annotators, t.ties)
            for t in truths
        ],
        columns=["variable", "level", "items", "annotators", "ties"],
    )
    table = table.merge(sizes, on=["variable", "level"])
    reason = (
        table["metric"]
        .str.removeprefix("matched_")
        .map(WHY_UNDEFINED)
        .fillna("this group has no positive item")
    )
    reason = reason.mask(table["items"] == 0, "every item of this group is tied")
    why = np.where(usable, "resampling cannot vary this", "it is undefined in many resamples")
    no_interval = np.where(table["low"].isna(), np.char.add("no interval: ", why), "")
    return table.assign(reason=reason.where(table["value"].isna(), no_interval))


def matched_calls(q: Vector, dev_q: Vector, rate: float) -> Vector:
    """Predicted classes at the threshold that makes the share `rate` of the dev items positive."""
    ranked = np.concatenate([[np.inf], np.sort(dev_q[:, 1])[::-1], [-np.inf]])
    positives = round(rate * len(dev_q))
    threshold = (ranked[positives] + ranked[positives + 1]) / 2
    return np.asarray(np.eye(2)[(q[:, 1] > threshold).astype(int)])
