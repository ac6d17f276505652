"""`pairflow estimate`: its error on real pools, the coverage of its intervals, and its speed.

Usage: estimate.py [error] [coverage] [speed]. The first needs the data sets, in PAIRFLOW_MIRROR.
"""

import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from audit import write_inputs
from measuring import measure_command, publish
from mhs_lookalike import ROWS
from scipy.special import expit

import pairflow
from pairflow.base.notes import Notes
from pairflow.inputs.annotations.reader import read_annotations
from pairflow.settings.reading import Reading
from pairflow.sources import SOURCES

DRAWS = 20
KEPT = [1, 0.3, 0.15]  # of each level's annotators, in the skewed pool
AGE_BANDS = {"popquorn": [0, 34, 53, 99], "sap2019": [0, 29, 44, 99], "csc": [0, 29, 44, 99]}


def real_pool(name, mirror):
    """`item, annotator, label`, a `level`, and the chance that such an annotator is `kept`."""
    if name == "csc":
        files = [mirror / f"csc/CSC_{part}.json" for part in ("dev", "test")]
        reading, people = Reading(positive="4,5,6"), mirror / "csc/CSC_annotators_meta.json"
    else:
        source = SOURCES[name]
        files, people = [mirror / name / file.name for file in source.files], None
        settings = source.model_dump(include={"item", "annotator", "positive", "negative"})
        reading = Reading(**settings, label=next(iter(source.labels.values())))
    found = read_annotations(files, reading, Notes(), people, None)
    rows = found.tidy[["item", "annotator", "label"]].astype(str).astype({"label": int})
    if name == "crehate":
        level = found.rows["nationality"]
        kept = level.map({"United States": KEPT[0], "United Kingdom": KEPT[1]}).fillna(KEPT[2])
    else:
        (column,) = (name for name in found.rows if name.lower() in ("age", "annotatorage"))
        ages = found.rows[column].str.extract(r"(\d+)")[0].astype(float)
        level = pd.cut(
            ages.groupby(rows["annotator"]).transform("median"), AGE_BANDS[name], labels=False
        )
        kept = level.map(dict(enumerate(KEPT)))
    return rows.assign(level=level, kept=kept).dropna().astype({"level": str})


def errors(rows, generator):
    """Squared error against a third of the annotators, less those annotators' own noise."""
    people = rows.drop_duplicates("annotator").set_index("annotator")["kept"]
    held_out = people.index[generator.random(len(people)) < 1 / 3]
    kept = people.index[generator.random(len(people)) < people].difference(held_out)
    pool, test = (rows[rows["annotator"].isin(who)] for who in (kept, held_out))
    population = rows["level"].value_counts().rename("count").reset_index()
    weights = pool["level"].map(
        population.set_index("level")["count"] / pool["level"].value_counts()
    )
    by_item = pool.groupby("item")["label"]
    votes, size = by_item.mean(), by_item.size()
    weighted = (weights * pool["label"]).groupby(pool["item"]).sum() / weights.groupby(
        pool["item"]
    ).sum()
    # The strongest simple baseline: empirical Bayes, centred on the weighted rate.
    noise = np.average(by_item.var().fillna(0), weights=size - 1)
    between = max(votes.var() - noise * (1 / size).mean(), 1e-6)
    rate, trust = np.average(pool["label"], weights=weights), between / (between + noise / size)
    shrunk = (rate + trust * (votes - pool["label"].mean())).clip(0, 1)
    model = pairflow.estimate(pool.drop(columns="kept"), population).set_index("item")["p_1"]
    truth = (
        test[test["item"].isin(votes.index)].groupby("item")["label"].agg(["mean", "var", "size"])
    )
    truth = truth[truth["size"] > 1]
    found = {"vote_share": votes, "weighted_share": weighted, "shrunk": shrunk, "estimate": model}
    return {
        name: 1000 * ((q[truth.index] - truth["mean"]) ** 2 - truth["var"] / truth["size"]).mean()
        for name, q in found.items()
    }


def error():
    if not (mirror := os.environ.get("PAIRFLOW_MIRROR")):
        return print("The error on real pools needs PAIRFLOW_MIRROR.")
    results = []
    for name in ("crehate", "popquorn", "sap2019", "csc"):
        rows, generator = real_pool(name, Path(mirror)), np.random.default_rng(0)
        draws = pd.DataFrame([errors(rows, generator) for _ in range(DRAWS)])
        gain = draws["estimate"] - draws["shrunk"]
        results.append({"pool": name, **draws.mean(), "less_shrunk": gain.mean(), "se": gain.sem()})
    publish("estimate-error", pd.DataFrame(results))


def simulated(generator, items=300, annotators=100, per_item=5, base=0.0, gap=0.4, positive=0.0):
    """Labels from a logistic model, which is not the one fitted, and each level's true shares.

    With `positive`, that share of the items is mostly positive, and the rest lie about `base`.
    """
    shares = {"a": 0.3, "b": 0.3, "c": 0.4}
    level = np.concatenate(
        [np.repeat(np.arange(3), 3), generator.choice(3, annotators - 9, p=[0.6, 0.3, 0.1])]
    )
    own = generator.normal(0, 1.5, (items, 1))
    if positive:
        own = own / 2 + np.where(generator.random((items, 1)) < positive, 1.5 - base, 0)
    logits = base + own + generator.normal(0, 0.6, (items, 3)) + [-gap, 0, gap]
    lean, workload = generator.normal(0, 0.6, annotators), generator.gamma(2, size=annotators)
    item = np.repeat(np.arange(items), per_item)
    who = np.argsort(generator.exponential(1 / workload, (items, annotators)))[:, :per_item].ravel()
    label = generator.random(len(item)) < expit(logits[item, level[who]] + lean[who])
    nodes, weights = np.polynomial.hermite_e.hermegauss(20)
    truth = pd.DataFrame(
        expit(logits[..., None] + 0.6 * nodes) @ weights / weights.sum(), columns=list(shares)
    )
    rows = pd.DataFrame({"item": item, "annotator": who, "label": label.astype(int)})
    population = pd.DataFrame({"group": list(shares), "share": shares.values()})
    truth["all"] = truth @ pd.Series(shares)
    return rows.assign(group=np.array(list(shares))[level[who]]), population, truth


def covered(generator, **design):
    """The share of the intervals that hold the truth, and their mean width."""
    rows, population, truth = simulated(generator, **design)
    found = pairflow.estimate(rows, population, by="group")
    truth = truth.iloc[found["item"].astype(int)].reset_index(drop=True)
    unrated = truth["c"].between(found["low[group=c]"], found["high[group=c]"])
    inside = truth["all"].between(found["low"], found["high"])
    return {
        "population": inside.mean(),
        "positive_items": inside[truth["all"] > 0.5].mean(),
        "extreme_estimates": inside[(found["p_1"] - 0.5).abs().rank(pct=True) > 0.8].mean(),
        "unrated_level": unrated[found["annotations[group=c]"] == 0].mean(),
        "width": (found["high"] - found["low"]).mean(),
    }


def coverage():
    results, generator = [], np.random.default_rng(0)
    sizes = [(100, 30, 50), (1000, 300, 15)]
    rates = [(0, 0.4, 0), (-2, 0.4, 0), (-2.5, 1.2, 0), (-4, 0.4, 0.07)]
    names = ["items", "annotators", "per_item", "base", "gap", "positive"]
    for (*size, pools), per_item, rate in product(sizes, [3, 10, 25], rates):
        design = dict(zip(names, [*size, per_item, *rate], strict=True))
        draws = pd.DataFrame([covered(generator, **design) for _ in range(pools)])
        results.append(design | dict(100 * draws.mean()))
    publish("estimate-coverage", pd.DataFrame(results))


def speed():
    flags = "estimate rows.parquet --label hatespeech --positive 2 --negative 0 --out out.parquet "
    flags += "--population people.csv --unmatched keep"
    results = []
    # In another process, since a child's peak memory would include what this one holds.
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1) as other:
        for scale in (1, 10):
            other.submit(write_inputs, Path(folder), scale).result()
            results.append((scale * ROWS, *measure_command(flags.split(), folder)))
    small, large = publish(
        "estimate", pd.DataFrame(results, columns=["rows", "seconds", "peak_mb"])
    )
    print(f"Ten times the rows take {large.seconds / small.seconds:.1f} times the time.")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for part in (speed, error, coverage):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
