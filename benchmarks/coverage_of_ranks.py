"""How often the intervals of `rank` hold the truth, and how accurate its values are.

Usage: coverage_of_ranks.py [TRIALS]. Designs with 30 systems get a quarter as many trials, since
each trial has many intervals.
"""

import sys
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from measuring import publish
from scipy.special import expit

from pairflow.data.crowd import Crowd
from pairflow.data.draws import seed_of
from pairflow.data.pool import Pool
from pairflow.ranking.ballots import Ballots
from pairflow.ranking.leaderboard import leaderboard_of

OLD = {"pool": 0.25, "population": 0.5}  # the share of older people
PROMPTS, MEAN_WORKLOAD = 200, 60
# Standard deviations. A pair's are in logits, and are twice these.
QUALITY, HARSHNESS, TASTE, DIFFICULTY, OUTPUT, NOISE = 0.3, 0.5, 0.25, 0.4, 0.3, 0.7
SIDE, TIES = 0.2, 0.1
# How the older people's view of each system differs from the younger's.
GROUPS = {
    "agree": lambda rng, count: np.zeros(count),
    "differ a little": lambda rng, count: rng.normal(0, 0.2, count),
    "disagree": lambda rng, count: rng.normal(0, 0.6, count),
    "differ on one": lambda rng, count: -1.0 * (np.arange(count) == 0),
}


@dataclass
class Trial:
    """Votes or ratings by raters with tastes of their own and very uneven workloads."""

    rows: pd.DataFrame
    truth: dict

    @classmethod
    def draw(cls, rng, kind, systems, raters, groups, prompts=PROMPTS, workload=MEAN_WORKLOAD):
        young = rng.normal(0, QUALITY, systems)
        views = np.array([young, young + GROUPS[groups](rng, systems)])
        while (is_old := rng.random(raters) < OLD["pool"]).sum() < 3:
            pass
        workloads = np.ceil(workload * rng.lognormal(-0.5, 1, raters)).astype(int)
        who = np.repeat(np.arange(raters), workloads)
        old, prompt = 1 * is_old[who], rng.integers(prompts, size=len(who))
        tastes = rng.normal(0, TASTE, (raters, systems))
        outputs = rng.normal(0, OUTPUT, (prompts, systems))

        def appeal(system):
            return views[old, system] + tastes[who, system] + outputs[prompt, system]

        rows = pd.DataFrame({"annotator": who, "age": np.where(old, "old", "young")})
        rows["prompt"], rows["system"] = prompt, (first := rng.integers(systems, size=len(who)))
        if kind == "ratings":
            habits = (
                rng.normal(0, HARSHNESS, raters)[who] + rng.normal(0, DIFFICULTY, prompts)[prompt]
            )
            rows["label"], values = appeal(first) + habits + rng.normal(0, NOISE, len(who)), views
        else:
            rows["system 2"] = second = (first + rng.integers(1, systems, len(who))) % systems
            wins = rng.random(len(who)) < expit(2 * (appeal(first) - appeal(second)) + SIDE)
            rows["label"] = np.where(rng.random(len(who)) < TIES, 0.5, wins)
            values = np.array([true_chances(view) for view in views])
        return cls(rows, {name: [1 - share, share] @ values for name, share in OLD.items()})

    def ours(self):
        """Skips the reader, which would take most of the time."""
        rows = self.rows.astype("category")
        shown = np.sort(self.rows.filter(like="system"), axis=1)
        rows["item"] = pd.Categorical(
            (rows["prompt"].cat.codes.astype(int) * 1000 + shown[:, 0]) * 1000 + shown[:, -1]
        )
        shares = {"old": OLD["population"], "young": 1 - OLD["population"]}
        pool = Pool(rows[["age"]], {"age": shares}, self.rows["annotator"].to_numpy())
        ballots = Ballots.of(Crowd(rows, pool, rows[[]], rows[[]], {}, columns={"item": "prompt"}))
        return leaderboard_of(ballots, rows[[]], pool)

    def usual(self, share_of_old=None):
        """Means or win rates, weighted if a share is given, and their covariance over votes."""
        rows, weights = self.rows, np.ones(len(self.rows))
        if share_of_old:
            old = (rows["age"] == "old").to_numpy()
            weights = np.where(
                old, share_of_old / old.mean(), (1 - share_of_old) / (1 - old.mean())
            )
        marks, y = np.eye(len(self.truth["pool"])), rows[["label"]].to_numpy()
        involved = marks[rows["system"]]
        outcomes = involved * y
        if "system 2" in rows:
            involved, outcomes = (
                involved + (second := marks[rows["system 2"]]),
                outcomes + second * (1 - y),
            )
        means = weights @ outcomes / (weights @ involved)
        parts = weights[:, None] * (outcomes - involved * means) / (weights @ involved)
        return means, parts.T @ parts


def true_chances(view):
    """Each system's chance against the rest, over all raters, prompts and sides."""
    points, shares = np.polynomial.hermite_e.hermegauss(30)
    gaps = 2 * (
        np.subtract.outer(view, view)[..., None] + points * np.sqrt(2 * (TASTE**2 + OUTPUT**2))
    )
    wins = (expit(gaps + SIDE) + expit(gaps - SIDE)) / 2 @ shares / shares.sum()
    return TIES / 2 + (1 - TIES) * (wins.sum(axis=1) - 0.5) / (len(view) - 1)


def measures(trial):
    board, found = trial.ours(), {}
    for reference, truth in trial.truth.items():
        ranking = board.of(reference).sort_index()
        gaps = board.differences[board.differences["reference"] == reference]
        true_gaps = truth[gaps["system"]] - truth[gaps["baseline"]]
        true_ranks = 1 + (truth[:, None] < truth).sum(axis=1)
        means, covariance = trial.usual(OLD[reference] if reference == "population" else None)
        own, errors = np.diag(covariance), means - truth
        of_gaps = np.add.outer(own, own) - 2 * covariance
        held = np.subtract.outer(errors, errors) ** 2 <= 1.96**2 * of_gaps
        found[reference] = {
            "value": ((ranking["low"] <= truth) & (truth <= ranking["high"])).mean(),
            "difference": ((gaps["low"] <= true_gaps) & (true_gaps <= gaps["high"])).mean(),
            "ranks": (
                (ranking["rank_low"] <= true_ranks) & (true_ranks <= ranking["rank_high"])
            ).mean(),
            "first_value": 1.0 * (ranking["low"][0] <= truth[0] <= ranking["high"][0]),
            "usual_value": (errors**2 <= 1.96**2 * own).mean(),
            "usual_difference": held[np.triu_indices(len(truth), 1)].mean(),
            "error": np.var(ranking["value"] - truth),
            "plain_error": np.var(trial.usual()[0] - truth),
            "weighted_error": np.var(errors),
        }
    return pd.DataFrame(found).T


def coverage(design, trials, seed="coverage"):
    """By reference: the coverages in percent, and the squared errors as shares of ours."""
    rng = np.random.default_rng(seed_of(seed, *design))
    table = sum(measures(Trial.draw(rng, *design)) for _ in range(trials)) / trials
    errors = table.filter(like="_error").div(table["error"], axis=0)
    return (100 * table.drop(columns=["error", *errors])).join(errors)


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 1200
    designs = list(product(["ratings", "pairs"], [3, 30], [30, 300], GROUPS))
    tables = {design: coverage(design, trials // (4 if design[1] > 3 else 1)) for design in designs}
    names = ["kind", "systems", "raters", "groups", "reference"]
    publish("coverage_of_ranks", pd.concat(tables, names=names).reset_index())
