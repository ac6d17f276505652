"""What to do in training with annotators whose level is missing: half of them, here.

A line is fitted to the labels of `designs.py` under each choice of weights, and scored against the
population's true chances. `offset` keeps everyone, and aims the others beyond the targets.
"""

import numpy as np
import pandas as pd
from designs import ANNOTATORS, GRID, LEAN_SD, LEANS, SCARCE, Design, chances, drawn
from measuring import publish

# The chance that the level is missing, for the scarce group and for the other.
CASES = {"at random": (0.5, 0.5), "mostly of the scarce group": (0.75, 0.44)}
EASE = GRID.sum(axis=1) / np.sqrt(2)
TRUTH = np.mean([chances(EASE + lean, 2, np.hypot(1, LEAN_SD))[:, 1] for lean in LEANS], axis=0)


def weights(is_scarce, is_missing):
    lost, scarce = is_missing.mean(), is_scarce[~is_missing].mean()

    def aimed_at(share):
        return np.where(is_scarce, share / scarce, (1 - share) / (1 - scarce))

    offset = min((0.5 - lost * scarce) / (1 - lost), 1)
    return {
        "keep": np.where(is_missing, 1, aimed_at(0.5)),
        "zero": np.where(is_missing, 0, aimed_at(0.5)),
        "offset": np.where(is_missing, 1, aimed_at(offset)),
    }


def trial(rng, missing):
    rows, features = drawn(rng, Design(), 2)
    is_scarce = np.arange(ANNOTATORS) < SCARCE
    is_missing = rng.random(ANNOTATORS) < np.where(is_scarce, *missing)
    is_missing[0] = False
    ease, who = features.sum(axis=1)[rows["item"]] / np.sqrt(2), rows["annotator"]
    for name, w in weights(is_scarce[who], is_missing[who]).items():
        errors = np.polyval(np.polyfit(ease, rows["label"], 1, w=np.sqrt(w)), EASE) - TRUTH
        yield name, 100 * errors.mean()


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    rows = [(case, *row) for case in CASES for _ in range(300) for row in trial(rng, CASES[case])]
    errors = pd.DataFrame(rows, columns=["missing", "weights", "error"])
    table = errors.groupby(["missing", "weights"], sort=False)["error"].agg(
        bias="mean", error=lambda values: np.sqrt((values**2).mean())
    )
    publish("missing_levels", table.reset_index(), digits=1)
