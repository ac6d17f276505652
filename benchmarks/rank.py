"""The time and memory of `pairflow rank` on side-by-side votes, beside evalica's bootstrap.

Usage: rank.py [ROUNDS]. It needs evalica, which `make bench` installs.
"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measuring import in_turns, measure_command, measure_python, publish, summary_of_turns
from scipy.special import expit

SYSTEMS, RESAMPLES = 100, 100
SIZES = {"1,000,000": (1_000_000, 50_000), "100,000": (100_000, 5_000), "10,000": (10_000, 500)}
LEVELS = {
    "sex": {"female": 0.3, "male": 0.7},
    "age": {"18-29": 0.5, "30-44": 0.3, "45-64": 0.15, "65+": 0.05},
}
EVALICA = f"""
import sys, evalica, pandas as pd
votes = pd.read_csv(sys.argv[1])
sides = {{"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y, "tie": evalica.Winner.Draw}}
evalica.bootstrap(
    evalica.bradley_terry, votes["model_a"], votes["model_b"], votes["winner"].map(sides).tolist(),
    n_resamples={RESAMPLES}, bootstrap_method="percentile", random_state=0,
)
"""


def made_up_votes(count, raters):
    """Uneven workloads, two votes per prompt on average, and ages that disagree."""
    rng = np.random.default_rng(0)
    workloads = rng.lognormal(0, 1, raters)
    others = rng.choice(raters, count - raters, p=workloads / workloads.sum())
    who = np.concatenate([np.arange(raters), others])
    levels = {name: rng.choice([*of], raters, p=[*of.values()])[who] for name, of in LEVELS.items()}
    strengths = rng.normal(0, 0.6, SYSTEMS) + [[0], [1]] * rng.normal(0, 0.3, SYSTEMS)
    first, old = rng.integers(SYSTEMS, size=count), 1 * (levels["age"] == "65+")
    second = (first + rng.integers(1, SYSTEMS, count)) % SYSTEMS
    wins = rng.random(count) < expit(strengths[old, first] - strengths[old, second])
    names = np.array([f"model-{number}" for number in range(SYSTEMS)])
    winners = np.where(rng.random(count) < 0.15, "tie", np.where(wins, "model_a", "model_b"))
    votes = {"question_id": rng.integers(count // 2, size=count), "judge": who, **levels}
    return pd.DataFrame(
        votes | {"model_a": names[first], "model_b": names[second], "winner": winners}
    )


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder, cases = Path(name), {}
        for size, (count, raters) in SIZES.items():
            made_up_votes(count, raters).to_csv(folder / f"{count}.csv", index=False)
            command = ["rank", f"{count}.csv", "--pair", "model_a,model_b", "--out", "ranked"]
            command += ["--population", "us-adults", "--on", "sex,age"]
            cases[f"rank, {size} votes"] = partial(measure_command, command, folder)
        rival = f"evalica, 1,000,000 votes, {RESAMPLES} resamples"
        cases[rival] = partial(measure_python, ["-c", EVALICA, "1000000.csv"], folder)
        turns = in_turns(cases, int(sys.argv[1]) if sys.argv[1:] else 3)
    publish("rank", summary_of_turns(turns, rival))
