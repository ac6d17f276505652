"""What the report says of a sweep."""

import numpy as np
import pandas as pd
import pytest

from pairflow.reporting.study.methods import methods_paragraph
from pairflow.reporting.study.sweeps import of_the_best, sweep_sections
from pairflow.settings.recipes import LinearRecipe
from pairflow.settings.study import Study

SWEEPS = {"s": {f"s.c-{c}": {"c": c} for c in (10, 1, 100)}}


def compared(best, lows, task="rude", seeds=0):
    others = [member for member in SWEEPS["s"] if member != best]
    table = pd.DataFrame({"model": [*others, best], "gap": [0.1, 0.2, 0], "low": [*lows, np.nan]})
    table["brier"] = 0.2 + table["gap"]
    names = {"task": task, "subset": "all", "sweep": "s", "reference": "pool", "best": best}
    return table.assign(**names, high=table["low"] + 0.4, runs=1, seeds=seeds, chosen_in="")


@pytest.mark.parametrize(
    ("lows", "seeds", "ending"),
    [
        ([0.01, 0.01], 0, "It is ahead of the other 2 beyond chance."),
        ([-0.01, 0.01], 2, "It is clearly ahead of only 1 of the other 2."),
        ([-0.01, np.nan], 0, "It cannot be told apart from the other 2."),
        ([0.01, 0.01], 1, "With one seed, a lead may be that seed's luck."),
    ],
)
def test_the_verdict_follows_the_intervals(lows, seeds, ending):
    (section,) = sweep_sections(compared("s.c-10", lows, seeds=seeds), SWEEPS)
    assert "the one with c = 10 does best" in section["verdict"]
    assert section["verdict"].endswith(ending)
    assert section["edges"] == ""


@pytest.mark.parametrize(("best", "end"), [("s.c-1", "smallest"), ("s.c-100", "largest")])
def test_a_best_value_that_ends_its_list_is_pointed_out(best, end):
    (section,) = sweep_sections(compared(best, [0.01, 0.01]), SWEEPS)
    assert f"the {end} c that was tried" in section["edges"]


def test_each_task_shows_its_own_best_member_and_all_other_models():
    choices = pd.concat([compared("s.c-1", [0, 0]), compared("s.c-10", [0, 0], "odd")])
    rows = [(task, "all", model) for task in ("rude", "odd") for model in [*SWEEPS["s"], "plain"]]
    shown = of_the_best(pd.DataFrame(rows, columns=["task", "subset", "model"]), choices, SWEEPS)
    assert shown["model"].tolist() == ["s.c-1", "plain", "s.c-10", "plain"]


def test_the_methods_paragraph_names_all_that_was_tried_and_how_one_was_chosen():
    study = Study(source={"files": ["a.csv"]}, tasks="rude", datasets={"plain": {}})
    recipes = {member: LinearRecipe(**values) for member, values in SWEEPS["s"].items()}
    text = methods_paragraph(study, recipes, [], False, SWEEPS)
    assert text.count("logistic regression") == 1
    assert "C = 1 or 10 or 100" in text
    assert "lowest Brier score against each dataset's own labels on the development items" in text
