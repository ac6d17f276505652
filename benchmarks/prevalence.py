"""`prevalence` against known truths: its intervals, its error, and the samples that it refuses.

    python benchmarks/prevalence.py [coverage] [small] [refusals] [crehate]

A simulated corpus is fixed, and its rate follows from probit labels. Each trial draws a new sample
and new annotators. They differ in their lean, in how sharply they see an item, and about tenfold in
their workload. The pool has 35% of a group that is 60% of the population. `crehate` needs
PAIRFLOW_MIRROR, with the files that docs/prevalence.md names.
"""

import os
import sys
import zlib
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import publish
from ppi_py import ppi_mean_ci
from scipy.special import ndtr

from pairflow import InputError
from pairflow.data.corpus import Corpus
from pairflow.data.labels import Classes
from pairflow.data.pool import Pool
from pairflow.scoring.prevalence.estimator import Sample, signals_of
from pairflow.scoring.prevalence.likeness import require_like_corpus
from pairflow.weighting.rates import Panel

TRIALS = int(os.environ.get("TRIALS", 2000))
CLASSES = Classes(["0", "1"], ordered=True)
LEAN_SD, SLOPE_SD, POOL_SHARE, TARGET = 0.5, 0.25, 0.35, {"a": 0.4, "b": 0.6}
LEANS = {"agree": np.array([0, 0]), "disagree": np.array([-0.4, 0.3])}
# A judge's correlation with the items' ease.
JUDGES = {"strong": 0.95, "weak": 0.4, "useless": 0, "reversed": -0.8}


def seeded(*names):
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


def two_classes(chance):
    return np.array([1 - chance, chance]).T


class World:
    """A corpus and its judges, whose probabilities are too high. `offset` sets its rate."""

    def __init__(self, rng, judge="strong", groups="disagree", size=20_000, offset=-1.6, judges=1):
        self.rng, self.leans = rng, LEANS[groups] + offset
        self.ease = 1.5 * rng.normal(size=size)
        rho, noise = JUDGES[judge], 1.5 * rng.normal(size=(judges, size))
        self.q = ndtr(rho * self.ease + np.sqrt(1 - rho**2) * noise + offset + 0.5)
        self.answers = {str(number): two_classes(q) for number, q in enumerate(self.q)}
        spread = np.sqrt(1 + LEAN_SD**2 + (SLOPE_SD * self.ease) ** 2)
        self.truth = ndtr((self.leans[:, None] + self.ease) / spread).mean(1) @ [*TARGET.values()]
        self.ranked = self.q[0].argsort()
        whole = Corpus(self.answers, np.arange(size))
        self.signals = np.hstack([signals_of(whole, name) for name in self.answers])

    def drawn(self, items, of_top=None):
        """Items and their weights. The share `of_top` comes from the judge's highest tenth."""
        strata = np.split(self.ranked, [len(self.ranked) * 9 // 10]) if of_top else [self.ranked]
        counts = [items - round(of_top * items), round(of_top * items)] if of_top else [items]
        pairs = list(zip(strata, counts, strict=True))
        chosen = np.hstack([self.rng.choice(part, count, replace=False) for part, count in pairs])
        return chosen, np.repeat([len(part) / count for part, count in pairs], counts)

    def labelled(self, chosen, weights, annotators, labels=3):
        rng, item = self.rng, np.repeat(np.arange(len(chosen)), labels)
        group = 1 * (rng.random(annotators) < POOL_SHARE)
        group[:4] = 0, 0, 1, 1
        turns = rng.exponential(size=(len(chosen), annotators)) / rng.lognormal(0, 0.6, annotators)
        who = turns.argpartition(labels, axis=1)[:, :labels].ravel()
        lean, slope = rng.normal(self.leans[group], LEAN_SD), rng.normal(1, SLOPE_SD, annotators)
        y = 1 * (rng.random(len(who)) < ndtr(lean[who] + slope[who] * self.ease[chosen][item]))
        strata = pd.DataFrame({"group": pd.Categorical.from_codes(group[who], list(TARGET))})
        pool = Pool(strata, {"group": TARGET}, who, item_weights=weights[item])
        return Panel(item, y, CLASSES, pool)

    def trials(self, items, annotators, of_top=None, labels=3, weighted=True):
        """How often each method's interval held the truth, and the errors."""
        found, worth = {"both": [], "people": [], "over labels": [], "ppi_py": []}, 0
        for _ in range(TRIALS):
            chosen, weights = self.drawn(items, of_top)
            panel = self.labelled(chosen, weights**weighted, annotators, labels)
            ratings = panel.as_population()
            sample = Sample(ratings, panel.one_hot, len(self.ease))
            both = sample.with_judges(self.signals[chosen])
            for name, one in {"both": both, "people": sample.people}.items():
                found[name].append((one.value[1], one.low[1], one.high[1]))
            worth += 100 * sample.worth(both) / TRIALS
            # The rivals get the same weights, so that only their intervals are on trial.
            w, y = ratings.weights, panel.labels
            reach = 1.96 * np.linalg.norm(w * (y - w @ y))
            found["over labels"].append((w @ y, w @ y - reach, w @ y + reach))
            mass, q = np.bincount(panel.items, w), self.q.mean(axis=0)
            ends = ppi_mean_ci(np.bincount(panel.items, w * y) / mass, q[chosen], q, 0.05, w=mass)
            found["ppi_py"].append((np.mean(ends), *np.ravel(ends)))
        found = {name: np.array(rows).T for name, rows in found.items()}
        held = {
            name: 100 * np.mean((low <= self.truth) & (self.truth <= high))
            for name, (_, low, high) in found.items()
        }
        errors = compared(found["both"][0], found["people"][0], self.truth)
        return {"rate": 100 * self.truth} | held | errors | {"worth, %": worth}


def compared(both, people, truth):
    """Root mean square errors in points, and the paired standard error of their difference."""
    squares = (100 * (np.array([people, both]) - truth)) ** 2
    errors = np.sqrt(squares.mean(axis=1))
    se = np.diff(squares, axis=0).std() / np.sqrt(len(both)) / errors.sum()
    return {"error of people": errors[0], "error of both": errors[1], "se of change": se}


def coverage():
    samples = {"random": None, "enriched": 0.5}
    for design in product([30, 300], LEANS, ["weak", "strong"], samples):
        annotators, groups, judge, sample = design
        world = World(seeded(*design), judge, groups)
        names = dict(zip(["annotators", "groups", "judge", "sample"], design, strict=True))
        yield names | world.trials(300, annotators, samples[sample])


def small():
    """The hard cases: few items, a rare class, or little that is left to sample."""
    cases = {f"30 items, a {name} judge": ({"judge": name}, {}) for name in JUDGES}
    cases["30 items, 40 useless judges"] = {"judge": "useless", "judges": 40}, {}
    for judge in ("weak", "strong"):
        cases[f"30 items, rare, a {judge} judge"] = {"judge": judge, "offset": -3.8}, {}
    cases["300 items, rare"] = {"offset": -3.8}, {"items": 300}
    cases["300 items, rare, enriched"] = {"offset": -3.8}, {"items": 300, "of_top": 0.5}
    cases["300 items, 1 label each"] = {}, {"items": 300, "labels": 1}
    cases["300 items of 600"] = {"size": 600}, {"items": 300}
    cases["300 items of 300"] = {"size": 300}, {"items": 300}
    cases["100 items, enriched unnoticed"] = {}, {"items": 100, "of_top": 0.2, "weighted": False}
    for name, (corpus, design) in cases.items():
        world = World(seeded(name), **corpus)
        yield {"case": name} | world.trials(**{"items": 30, "annotators": 60} | design)


def refusals():
    world = World(seeded("refusals"), size=5000)
    middle = np.argsort(np.abs(world.q[0] - world.q[0].mean()))[:2500]
    chance = 0.02 + world.q[0]

    def by_score(items):
        chosen = np.flatnonzero(world.rng.random(5000) < items * chance / chance.sum())
        return chosen, 1 / chance[chosen]

    def weighed(power, chosen, weights):
        return chosen, weights**power

    samples = {
        "random": world.drawn,
        "half from the top tenth, with weights": lambda n: world.drawn(n, 0.5),
        "in proportion to the score, with weights": by_score,
        "half from the top tenth, no weights": lambda n: weighed(0, *world.drawn(n, 0.5)),
        "half from the top tenth, chances as weights": lambda n: weighed(-1, *world.drawn(n, 0.5)),
        "a fifth from the top tenth, no weights": lambda n: weighed(0, *world.drawn(n, 0.2)),
        "the half nearest the mean": lambda n: (world.rng.choice(middle, n, False), np.ones(n)),
    }

    def is_refused(chosen, weights):
        try:
            require_like_corpus(Corpus(world.answers, chosen), weights / weights.sum(), CLASSES)
        except InputError:
            return True
        return False

    for number, (name, draw) in enumerate(samples.items()):
        count = 5 * TRIALS // 2 if number < 3 else TRIALS // 4
        shares = {n: np.mean([is_refused(*draw(n)) for _ in range(count)]) for n in (30, 100, 300)}
        yield {"sample": name} | {f"{n} items": 100 * share for n, share in shares.items()}


def crehate():
    """Samples of posts, with 3 of their labels each. The truth uses all posts and labels."""
    mirror = Path(os.environ["PAIRFLOW_MIRROR"])
    judges = pd.read_csv(mirror / "crehate_judges/judges.csv", index_col="ID")
    rows = pd.read_csv(mirror / "crehate/CREHate_raw_annotations.csv").query("annotation < 2")
    post, y = judges.index.get_indexer(rows["ID"]), rows["annotation"].to_numpy()
    who, sizes = pd.factorize(rows["annotator_id"])[0], np.bincount(post)
    of_post = np.split(post.argsort(), sizes.cumsum()[:-1])
    truth, rng = np.mean(np.bincount(post, y) / sizes), seeded("crehate")
    whole = Corpus({name: two_classes(q) for name, q in judges.items()}, np.arange(len(judges)))
    signals = {name: signals_of(whole, name) for name in judges}
    signals["all eight"] = np.hstack([*signals.values()])
    for items in (30, 200):
        found = {name: [] for name in ["people", *signals]}
        for _ in range(TRIALS):
            chosen = rng.choice(len(judges), items, replace=False)
            kept = np.hstack([rng.choice(of_post[one], 3, replace=False) for one in chosen])
            pool = Pool(pd.DataFrame(index=kept), {}, who[kept])
            panel = Panel(np.repeat(np.arange(items), 3), y[kept], CLASSES, pool)
            sample = Sample(panel.as_pool(), panel.one_hot, len(judges))
            for name, rows in found.items():
                one = (
                    sample.with_judges(signals[name][chosen]) if name in signals else sample.people
                )
                rows.append((one.value[1], one.low[1] <= truth <= one.high[1], sample.worth(one)))
        people = np.array(found.pop("people"))[:, 0]
        for name, rows in found.items():
            value, held, worth = np.array(rows).T
            alone = judges.mean().get(name, judges.mean().mean())
            row = {"items": items, "judge": name, "error of judge": 100 * abs(alone - truth)}
            row |= compared(value, people, truth)
            yield row | {"coverage": 100 * held.mean(), "worth": 3 * items * worth.mean()}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, small, refusals, crehate)}
    for name in sys.argv[1:] or list(parts)[: 4 if "PAIRFLOW_MIRROR" in os.environ else 3]:
        publish(f"prevalence_{name}", pd.DataFrame(parts[name]()))
