"""All that `prevalence` finds: each estimator's figures, for the pool and the population."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pairflow.data.corpus import Corpus
from pairflow.data.labels import Classes
from pairflow.scoring.intervals import NO_WIDTH
from pairflow.scoring.prevalence.estimator import Estimate, Sample, signals_of
from pairflow.weighting.rates import Panel, Ratings

COLUMNS = ["reference", "estimator", "class", "value", "low", "high"]


@dataclass(frozen=True)
class Prevalence:
    tables: dict[str, pd.DataFrame]
    classes: Classes
    sizes: dict[str, int]  # the numbers of `corpus` items, labelled `items`, `labels`, `annotators`
    raw: pd.Series  # each class's share of the sample, with no weights
    # The rest is about this reference, which is the population if there is one.
    reference: str
    worth: float  # of all the judges, in labels
    of_annotators: float  # their share of the variance; NaN if the sample cannot show it

    def of(self, estimator: str) -> pd.DataFrame:
        """The `value, low, high` of each class."""
        rows = self.tables["prevalence"].groupby(["reference", "estimator"])
        return rows.get_group((self.reference, estimator)).set_index("class")[COLUMNS[-3:]]

    @property
    def main_class(self) -> str:
        """The positive class, or else the most common."""
        return "1" if self.classes.binary else str(self.of("both")["value"].idxmax())

    @property
    def judges(self) -> pd.DataFrame:
        """A row per judge: the main class's share with people's labels, and `alone`."""
        rows = self.tables["by_judge"]
        rows = rows[(rows["reference"] == self.reference) & (rows["class"] == self.main_class)]
        is_both = rows["estimator"] == "both"
        return rows[is_both].assign(alone=rows["value"][~is_both].to_numpy())


def prevalence_of(panel: Panel, references: dict[str, Ratings], corpus: Corpus) -> Prevalence:
    """The panel's items are numbered as in `corpus.sample`."""
    names, labels = panel.classes.names, len(panel.items)
    signals = {judge: signals_of(corpus, judge) for judge in corpus.answers}
    alone = {judge: np.nanmean(q, axis=0) for judge, q in corpus.answers.items()}
    overall: list[dict[str, Any]] = []
    each: list[dict[str, Any]] = []
    for reference, ratings in references.items():
        sample = Sample(ratings, panel.one_hot, corpus.size)
        both, shared = sample.with_judges(np.hstack([*signals.values()])), {"reference": reference}
        overall += [
            shared | _block("people", sample.people),
            shared | {"estimator": "judge", "value": np.mean([*alone.values()], axis=0)},
            shared | _block("both", both),
        ]
        for judge, own in signals.items():
            one = sample.with_judges(own)
            about = shared | {"judge": judge, "answered": (~corpus.is_blank(judge)).sum()}
            each += [
                about | {"estimator": "judge", "value": alone[judge]},
                about | _block("both", one) | {"worth": round(labels * sample.worth(one))},
            ]
    sizes = {"corpus": corpus.size, "items": len(corpus.sample), "labels": labels}
    unweighted = references["pool"].layout.of_item / len(corpus.sample)
    return Prevalence(
        {
            "prevalence": _table(overall, names)[COLUMNS],
            "by_judge": _table(each, names)[["judge", "answered", *COLUMNS, "worth"]],
        },
        panel.classes,
        sizes | {"annotators": len(np.unique(panel.pool.annotators))},
        pd.Series(unweighted @ panel.one_hot, names),
        reference,
        labels * sample.worth(both),
        both.of_annotators / max(both.variance, NO_WIDTH) if sample.annotators else np.nan,
    )


def _block(estimator: str, found: Estimate) -> dict[str, Any]:
    return {"estimator": estimator, "value": found.value, "low": found.low, "high": found.high}


def _table(blocks: list[dict[str, Any]], classes: list[str]) -> pd.DataFrame:
    parts = [pd.DataFrame(block | {"class": classes}) for block in blocks]
    return pd.concat(parts, ignore_index=True)
