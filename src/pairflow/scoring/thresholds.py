"""Which threshold serves a reference best, and what it gains on items that did not choose it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pairflow.data.arrays import Mask, Vector
from pairflow.data.draws import uniform
from pairflow.data.labels import Classes
from pairflow.scoring.influence import Influence, influence_of_gradients
from pairflow.scoring.intervals import NO_WIDTH, Annotators, reach_of, standard_errors
from pairflow.scoring.judging import Model
from pairflow.scoring.metrics import ratio
from pairflow.weighting.rates import Ratings

FOLDS = 5
# Each aim is a ratio of two sums. These are what a label adds to the numerator and denominator,
# indexed by the model's call and then by the label.
AIMS = {
    "accuracy": np.array([[[1, 0], [0, 1]], [[1, 1], [1, 1]]]),
    "f1": np.array([[[0, 0], [0, 2]], [[0, 1], [1, 2]]]),
}
COLUMNS = ["model", "metric", "present", "threshold", "before", "after", "value", "low", "high"]
COLUMNS += ["beats_constant"]


def folds_of(items: pd.Index) -> Vector:
    return np.floor(FOLDS * uniform(items.to_frame(), "threshold"))


class Search:
    """One model's thresholds. They are probabilities here, and on its own scale in the results."""

    def __init__(self, model: Model, ratings: Ratings, classes: Classes) -> None:
        model = model.for_those_of(ratings, classes)
        self.model, self.ratings = model, ratings
        self.scores = model.q[: len(ratings.totals), 1]
        scored = np.flatnonzero(ratings.totals.any(axis=1))
        self.order = scored[self.scores[scored].argsort()]
        self.sorted = self.scores[self.order]
        self.present = 0.5 if model.threshold is None else model.chance_of(model.threshold)
        steps = np.unique(self.sorted.clip(0, 1))
        self.cuts = np.sort(np.r_[0, (steps[:-1] + steps[1:]) / 2, 1, self.present])

    def curve(self) -> pd.DataFrame:
        """Each aim on all the items, at evenly spaced thresholds."""
        cuts = np.linspace(0, 1, 201)
        found = {aim: self._at(cuts, aim, self.ratings.totals) for aim in AIMS}
        return pd.DataFrame(found, self.model.rating_of(cuts))

    def gains(self, folds: Vector) -> Iterator[dict[str, Any]]:
        """For each aim: the best threshold on all the items, and the cross-fitted gain."""
        model, totals, annotators = self.model, self.ratings.totals, Annotators(self.ratings)
        folds = folds[: len(totals)]
        for aim in AIMS:
            cuts = np.empty(len(totals))
            for fold in range(FOLDS):
                cuts[folds == fold] = self._best(aim, totals * (folds != fold)[:, None])
            best = self._best(aim, totals)
            after, chosen = (self._influence(aim, self.scores > cut) for cut in (cuts, best))
            before = self._influence(aim, model.called[: len(totals), 1] > 0)
            # A constant's best call is the commonest label for accuracy, and positive for F1.
            constant = self._influence(aim, aim == "f1" or self.ratings.rate[1] > 0.5)
            # Each item also helps to choose the other folds' thresholds, which the variance over
            # items misses. So add the variance of the calls on which the choices disagree.
            unsteady = standard_errors(after - chosen, annotators)[0]
            gain, reach = _with_reach(after - before, annotators, unsteady)
            lead, reach_of_lead = _with_reach(after - constant, annotators, unsteady)
            yield {
                "metric": aim,
                "present": model.present,
                "threshold": self._shortest(best),
                "before": before.values.item(),
                "after": after.values.item(),
                "value": gain,
                "low": np.maximum(gain - reach, -1),
                "high": np.minimum(gain + reach, 1),
                "beats_constant": lead > reach_of_lead,
            }

    def _at(self, cuts: Vector, aim: str, totals: Vector) -> Vector:
        below = np.vstack([[0, 0], totals[self.order].cumsum(axis=0)])
        negative = below[self.sorted.searchsorted(cuts, "right")]
        top, bottom = AIMS[aim].reshape(2, 4) @ np.hstack([negative, below[-1] - negative]).T
        return ratio(top, bottom)

    def _best(self, aim: str, totals: Vector) -> float:
        """Of equally good thresholds, the nearest to the present one."""
        values = np.nan_to_num(self._at(self.cuts, aim, totals))
        best = self.cuts[values >= values.max() - 1e-10]
        return float(best[np.abs(best - self.present).argmin()])

    def _influence(self, aim: str, called: Mask | bool) -> Influence:
        totals = self.ratings.totals
        parts = AIMS[aim][:, np.broadcast_to(called, len(totals)).astype(int)]
        top, bottom = (parts * totals).sum(axis=(1, 2))
        value = ratio(top, bottom)
        gradient = ratio(parts[0] - value * parts[1], bottom).T[..., None]
        return influence_of_gradients({aim: value.clip(0, 1)}, gradient, self.ratings)

    def _shortest(self, cut: float) -> float:
        """The cut on the model's scale, in the fewest digits that fall between the same scores."""
        model, rating = self.model, self.model.rating_of(cut)
        if cut == self.present and model.present is not None:
            return model.present
        place = self.sorted.searchsorted(cut, "right")
        low, high = np.r_[-np.inf, self.sorted, np.inf][place : place + 2]
        rounded = (float(f"{rating:.{digits}g}") for digits in range(1, 17))
        fitting = (one for one in rounded if low < model.chance_of(one) < high)
        return float(next((one for one in fitting if 0 <= model.chance_of(one) <= 1), rating))


def _with_reach(gap: Influence, annotators: Annotators, more: Vector) -> tuple[float, float]:
    """A difference, and half its interval's width. The standard error `more` joins its own."""
    se, freedom = standard_errors(gap, annotators)
    reach = reach_of(np.hypot(se, more), freedom).item()
    return gap.values.item(), reach if reach > NO_WIDTH else np.nan
