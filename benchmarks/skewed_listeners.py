"""How near `rank` comes to held-out listeners' mean ratings, from skewed draws of VCC 2020.

Usage: skewed_listeners.py [DRAWS], with vcc2020/quality_en.csv in the folder PAIRFLOW_MIRROR.
docs/rank.md describes that file.
"""

import os
import sys
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import publish

import pairflow
from pairflow.data.draws import seed_of

KEPT = {"sex": {"male": 1, "other": 0.5}, "age": {"18-39": 1, "40+": 0.4}}  # chances of staying
LEAST_LISTENERS = 2  # of each sex at each age


def ratings_in(mirror):
    rows = pd.read_csv(Path(mirror) / "vcc2020/quality_en.csv")
    sex, age = rows["sex"] == "Male", rows["age"].isin(["18-29", "30-39"])
    return rows.assign(sex=np.where(sex, "male", "other"), age=np.where(age, "18-39", "40+"))


def skewed(rows, rng):
    """Half of the listeners are held out as the population. The others are thinned by level."""
    people = rows.drop_duplicates("listener").set_index("listener")
    chances = np.prod([people[name].map(of) for name, of in KEPT.items()], axis=0)
    while True:
        is_held_out = rng.permutation(len(people)) < len(people) / 2
        drawn = people[~is_held_out & (rng.random(len(people)) < chances)]
        if pd.crosstab(drawn["sex"], drawn["age"]).stack().ge(LEAST_LISTENERS).sum() == 4:
            return (
                rows[rows["listener"].isin(ids)] for ids in (drawn.index, people.index[is_held_out])
            )


def estimates(drawn, population):
    weights = pd.Series(1.0, drawn.index)
    for name in list(population) * 20:  # raking
        weights *= drawn[name].map(pd.Series(population[name]) / weights.groupby(drawn[name]).sum())
    columns = {"system": "system", "annotator": "listener", "item": "sample", "label": "score"}
    with warnings.catch_warnings(action="ignore"):
        ranking = pairflow.rank(drawn, population, by=[], **columns)["ranking"]
    systems = drawn["system"]
    return {
        "plain means": drawn["score"].groupby(systems).mean(),
        "weighted means": (weights * drawn["score"]).groupby(systems).sum()
        / weights.groupby(systems).sum(),
        "rank": ranking.query("reference == 'population'").set_index("system")["value"],
    }


def errors(rows, draws):
    """Each draw's squared errors × 1,000: about the systems' common mean, and as they stand."""
    found = []
    for draw in range(draws):
        drawn, held_out = skewed(rows, rng := np.random.default_rng(seed_of("listeners", draw)))
        truth = held_out.groupby("system")["score"].mean()
        population = {name: held_out[name].value_counts(normalize=True).to_dict() for name in KEPT}
        for used, part in {
            "all": drawn,
            "a quarter": drawn.sample(frac=0.25, random_state=rng),
        }.items():
            with suppress(pairflow.InputError):  # a level would rest on one or two listeners
                for method, values in estimates(part, population).items():
                    gaps = 1000**0.5 * (values - truth)
                    found.append((used, method, draw, gaps.var(ddof=0), (gaps**2).mean()))
    names = ["ratings", "method", "draw"]
    return pd.DataFrame(found, columns=[*names, "centred", "whole"]).set_index(names)


if __name__ == "__main__":
    table = errors(
        ratings_in(os.environ["PAIRFLOW_MIRROR"]), int(sys.argv[1]) if sys.argv[1:] else 200
    )
    gaps = table - table.xs("plain means", level="method")
    by = {"level": ["ratings", "method"], "sort": False}
    summary = table.groupby(**by).mean().join(gaps.groupby(**by).sem().add_suffix("_se_of_gap"))
    publish("skewed_listeners", summary.assign(draws=table.groupby(**by).size()).reset_index())
