"""All the results of `pairflow score`."""

from dataclasses import dataclass

import pandas as pd

from pairflow.data.labels import Classes
from pairflow.scoring import judging, thresholds
from pairflow.scoring.calibration import calibration_curve, recalibration_gain
from pairflow.scoring.groups import group_scores
from pairflow.scoring.intervals import as_table

CURVE_COLUMNS = ["model", "items", "predicted", "observed", "low", "high"]
GAIN_COLUMNS = ["model", "metric", "before", "after", "value", "low", "high"]


@dataclass(frozen=True)
class Scorecard:
    scores: pd.DataFrame  # the rows of a group also give its number of `annotators`
    differences: pd.DataFrame
    calibration: pd.DataFrame
    recalibration: pd.DataFrame
    thresholds: pd.DataFrame
    items: pd.DataFrame  # how many items each model predicted, and how many it left out
    classes: Classes
    reference: str  # the population if there is one, or else the pool
    constant: str  # the name of the constant baseline
    gives_labels: list[str]
    per_annotator: list[str]
    sizes: dict[str, int]  # how many items, annotations and annotators
    assumes_random_items: bool
    with_scores: dict[str, judging.Model]  # the models that can have a threshold
    sweeps: dict[str, pd.DataFrame]  # their accuracy and F1, by threshold

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "scores": self.scores[judging.SCORE_COLUMNS],
            "differences": self.differences[judging.DIFFERENCE_COLUMNS],
            "calibration": self.calibration,
            "recalibration": self.recalibration,
            "thresholds": self.thresholds,
            "items": self.items,
        }

    def overall(self, reference: str, metric: str) -> pd.DataFrame:
        """A row per model, with the lowest score first.

        Models may have predicted different items, so they are ranked by their paired differences.
        """
        wanted = "reference == @reference and metric == @metric"
        rows, gaps = self.scores.query(wanted), self.differences.query(wanted)
        higher = gaps["model"].where(gaps["value"] > 0, gaps["baseline"])[gaps["value"].abs() > 0]
        rows = rows.assign(above=rows["model"].map(higher.value_counts()).fillna(0))
        return rows.set_index("model").sort_values(["above", "value"], kind="stable")

    def gap(
        self, model: str, baseline: str, reference: str, metric: str = "brier"
    ) -> tuple[float, float, float]:
        """How much worse `model` scores than `baseline`, and the ends of that gap's interval."""
        if metric == "accuracy":  # where higher is better
            model, baseline = baseline, model
        table = self.differences.query("reference == @reference and metric == @metric")
        table = table.set_index(["model", "baseline"])[["value", "low", "high"]]
        if (model, baseline) in table.index:
            return tuple(table.loc[model, baseline])
        value, low, high = table.loc[baseline, model]
        return -value, -high, -low


def scorecard_of(
    models: dict[str, judging.Model],
    references: dict[str, judging.Reference],
    groups: pd.DataFrame,
    classes: Classes,
    item_names: pd.Index,
    annotated_items: int,
) -> Scorecard:
    reference, truth = list(references.items())[-1]
    everyone, panel = judging.with_constant(models, references), truth.panel
    scores, differences = judging.overall_tables(everyone, references, classes)
    scores = pd.concat([scores, group_scores(everyone, panel, groups, classes)], ignore_index=True)
    curves, gains, assumes_random_items = [], [], False
    for name, model in models.items():
        ratings = truth.on(model.answered)
        curves += [(name, *point) for point in calibration_curve(model, ratings, classes)]
        gains += [{"model": name} | gain for gain in recalibration_gain(model, ratings, classes)]
        assumes_random_items |= ratings.assumes_random_items
    with_scores = {name: m for name, m in models.items() if classes.binary and not m.gives_labels}
    best, sweeps, folds = [], {}, thresholds.folds_of(item_names)
    for name, model in with_scores.items():
        search = thresholds.Search(model, truth.on(model.answered), classes)
        best += [{"model": name} | row for row in search.gains(folds)]
        sweeps[name] = search.curve()
    counts = [int(model.answered.sum()) for model in everyone.values()]
    items = pd.DataFrame({"model": list(everyone), "items": counts})
    sizes = {"items": counts[0], "annotations": len(panel.items)}
    return Scorecard(
        scores.reindex(columns=[*judging.SCORE_COLUMNS, "se", "freedom", "annotators"]),
        differences,
        pd.DataFrame(curves, columns=CURVE_COLUMNS),
        as_table(gains)[GAIN_COLUMNS] if gains else pd.DataFrame(columns=GAIN_COLUMNS),
        pd.DataFrame(best, columns=thresholds.COLUMNS).astype({"present": float}),
        items.assign(left_out=annotated_items - items["items"]),
        classes,
        reference,
        next(iter(everyone)),
        [name for name, model in models.items() if model.gives_labels],
        [name for name, model in models.items() if model.each],
        sizes | {"annotators": len(pd.unique(panel.pool.annotators))},
        assumes_random_items,
        with_scores,
        sweeps,
    )
