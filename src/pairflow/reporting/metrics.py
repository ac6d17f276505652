"""How the pages name and explain each metric, and which of its values is the best."""

from collections.abc import Callable, Collection, Mapping
from operator import neg
from typing import Any, NamedTuple

import pandas as pd

from pairflow.base.prose import shown


class Metric(NamedTuple):
    name: str
    meaning: str
    loss: Callable[[Any], Any] = float  # of a value, so that the lowest loss is the best

    @property
    def explained(self) -> str:
        best = {float: "Lower is better.", neg: "Higher is better.", abs: "Zero is best."}
        return f"{self.meaning} {best[self.loss]}"


METRICS = {
    "brier": Metric(
        "Brier",
        "The Brier score is the mean squared gap between a model's probability and a person's "
        "label. People disagree, so even a perfect model does not reach 0.",
    ),
    "bias": Metric(
        "Bias",
        "Bias is the rate that a model predicts (its mean probability) minus the rate in people's "
        "labels, so −0.05 is 5 percentage points too low.",
        abs,
    ),
    "mean_bias": Metric(
        "Bias of the mean", "This is the model's mean rating minus people's mean rating.", abs
    ),
    "mcb": Metric(
        "MCB",
        "Mean calibration bias is how far the predicted shares of the classes are from people's "
        "shares, over all items together, whatever the direction.",
    ),
    "acb": Metric(
        "ACB",
        "Absolute calibration bias is how far, on the average item, the model's probability is "
        "from the share of people who label that item positive.",
    ),
    "total_variation": Metric(
        "Total variation",
        "Total variation is how much of the model's probability, on the average item, would have "
        "to move to other classes to match people's labels.",
    ),
    "manhattan": Metric(
        "Manhattan",
        "The Manhattan distance adds up, on the average item, the gaps between the model's "
        "probability and people's share of each class.",
    ),
    "error_rate": Metric(
        "Error rate",
        "The error rate is the share of labels that differ from the class that the model finds "
        "likeliest for that annotator.",
    ),
    "normalised_absolute_distance": Metric(
        "Normalised absolute distance",
        "This is how far an annotator's rating is from the one that the model finds likeliest for "
        "them, divided by the number of points on the scale.",
    ),
    "wasserstein": Metric(
        "Wasserstein",
        "The Wasserstein distance is how far along the rating scale, on the average item, the "
        "model's probability would have to move to match people's ratings.",
    ),
    "cross_entropy": Metric(
        "Cross-entropy",
        "Cross-entropy measures how surprised the model is by people's labels, in nats.",
    ),
    "accuracy": Metric(
        "Accuracy",
        "Accuracy is the share of people's labels that match the model's call. By default, that is "
        "its likeliest class.",
        neg,
    ),
    "f1": Metric(
        "F1",
        "F1 balances how many of the positive labels a model finds against how often its positive "
        "calls are right. By default, a probability above 0.5 is a positive call.",
        neg,
    ),
    "roc_auc": Metric(
        "ROC AUC",
        "The area under the ROC curve is the chance that a model scores the item of a positive "
        "label above that of a negative one. Guessing gives 0.5. People disagree, so even a "
        "perfect model does not reach 1.",
        neg,
    ),
    "pr_auc": Metric(
        "PR AUC",
        "The area under the precision-recall curve is given as average precision: how often a "
        "positive call is right, averaged over the thresholds at which the positive labels are "
        "found. Guessing gives the share of positive labels.",
        neg,
    ),
    "macro_f1": Metric(
        "Macro F1",
        "Macro F1 balances how many of a class's labels a model finds against how often it is "
        "right to name that class, averaged over the classes.",
        neg,
    ),
}
# The constant is given the right rate, so it would win these without predicting anything.
ABOUT_THE_RATE = ["bias", "mean_bias", "mcb"]
GROUP_METRICS = (
    "Accuracy is how often the model agrees with the group, and macro F1 gives each class an equal "
    "say in that. Equal opportunity is the share of the group's positives that the model finds. "
    "Adjusted disparate impact is the model's rate of positives divided by the group's, so 1 is "
    "best, and the green band is the range that van Raalte's thesis accepts."
)


def best_of(values: Mapping[Any, float], metric: str, digits: int = 3) -> set[Any]:
    """The keys of the best values, as a table rounds them. If all are tied, none is the best."""
    loss = METRICS[metric].loss
    losses = {key: loss(round(value, digits)) for key, value in values.items() if pd.notna(value)}
    best = {key for key in losses if losses[key] == min(losses.values())}
    return best if len(best) < len(losses) else set()


def marks(rows: pd.DataFrame, metric: str) -> list[str]:
    """Each row's `best_in`, for a table that shows the column `metric` with four decimals."""
    best = best_of(dict(enumerate(rows[metric])), metric, digits=4)
    return [metric * (place in best) for place in range(len(rows))]


def score_cells(
    column: pd.DataFrame, best: Collection[Any] = (), form: str = ".3f"
) -> list[dict[str, Any]]:
    """A column of a page's table, from rows of `value, low, high`."""
    return [
        {
            "value": shown(row["value"], form),
            "interval": f"{shown(row['low'], form)} to {shown(row['high'], form)}"
            * pd.notna(row["low"]),
            "is_best": key in best,
        }
        for key, row in column.iterrows()
    ]
