"""All that `score` finds."""

from dataclasses import dataclass

import pandas as pd

from pairflow.data.labels import Classes
from pairflow.scoring import judging
from pairflow.scoring.calibration import calibration_table, gain_table
from pairflow.scoring.groups import clearly_worse, group_scores
from pairflow.scoring.influence import Ratings
from pairflow.scoring.intervals import as_table


@dataclass(frozen=True)
class Scorecard:
    scores: pd.DataFrame  # a group's also have its number of `annotators`
    differences: pd.DataFrame
    calibration: pd.DataFrame
    recalibration: pd.DataFrame
    clearly_worse: dict[str, list[str]]  # by model, groups that it serves worse than the pool
    classes: Classes
    reference: str  # the population if there is one, or else the pool
    constant: str  # the name of that model
    gives_labels: list[str]
    sizes: dict[str, int]  # how many items, annotations and annotators

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "scores": self.scores[judging.SCORE_COLUMNS],
            "differences": self.differences[judging.DIFFERENCE_COLUMNS],
            "calibration": self.calibration,
            "recalibration": self.recalibration,
        }

    def overall(self, reference: str, metric: str) -> pd.DataFrame:
        """A row per model, the lowest value first."""
        rows = self.scores[
            (self.scores["reference"] == reference) & (self.scores["metric"] == metric)
        ]
        return rows.set_index("model").sort_values("value", kind="stable")

    def gap(self, model: str, baseline: str, reference: str) -> tuple[float, float, float]:
        """The one's Brier score less the other's, and the ends of its interval."""
        table = self.differences.query("reference == @reference and metric == 'brier'")
        table = table.set_index(["model", "baseline"])[["value", "low", "high"]]
        if (model, baseline) in table.index:
            return tuple(table.loc[model, baseline])
        value, low, high = table.loc[baseline, model]
        return -value, -high, -low


def scorecard_of(
    models: dict[str, judging.Model],
    references: dict[str, Ratings],
    groups: pd.DataFrame,
    classes: Classes,
) -> Scorecard:
    reference, ratings = list(references.items())[-1]
    everyone = judging.with_constant(models, references, classes)
    scores, differences = judging.overall_tables(everyone, references, classes)
    if blocks := list(group_scores(everyone, references["pool"], groups, classes)):
        scores = pd.concat([scores, as_table(blocks)], ignore_index=True)
    sizes = {"items": int(ratings.items.max()) + 1, "annotations": len(ratings.items)}
    scores = scores.reindex(columns=[*judging.SCORE_COLUMNS, "se", "annotators"])
    return Scorecard(
        scores,
        differences,
        calibration_table(models, ratings, classes),
        gain_table(models, ratings, classes),
        clearly_worse(models, scores, references["pool"], groups, classes),
        classes,
        reference,
        next(iter(everyone)),
        [name for name, model in models.items() if model.gives_labels],
        sizes | {"annotators": len(pd.unique(ratings.annotators))},
    )
