"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
BENCH = ROOT / "results/bench"


def snakemake(target, config):
    settings = [f"{key}={value}" for key, value in config.items()]
    command = [sys.executable, "-m", "snakemake", target, "--cores=all", "--quiet=rules"]
    subprocess.run([*command, "--config", *settings], cwd=ROOT, check=True)


def measure_python(arguments, folder):
    """The seconds of one call of Python, and the peak MB of its largest process."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT / "src")},
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {arguments}")
    return time.perf_counter() - began, round(usage.ru_maxrss * 1024 / 1e6)


def measure_command(arguments, folder):
    """The same for a call of `pairflow`."""
    main = "import sys, pairflow.cli; sys.exit(pairflow.cli.main())"
    return measure_python(["-c", main, *arguments], folder)


def in_turns(cases, rounds, measures=("seconds", "peak_mb")):
    """Call each case once a round, so that a machine's drift reaches all alike.

    Each call returns its `measures`. Every other round runs backwards.
    """
    rows = [
        (name, number, *cases[name]())
        for number in range(rounds)
        for name in (list(cases)[::-1] if number % 2 else cases)
    ]
    return pd.DataFrame(rows, columns=["case", "round", *measures])


def summary_of_turns(turns, baseline):
    """By case: the medians, and how many times as fast as `baseline`, with the rounds' range."""
    seconds = turns.pivot(index="round", columns="case", values="seconds")
    speed = seconds.rdiv(seconds[baseline], axis=0)
    table = turns.drop(columns="round").groupby("case", sort=False).median()
    return table.assign(speed=speed.median(), low=speed.min(), high=speed.max()).reset_index()


def publish(name, table, digits=2):
    """Print the table, save it, and return its rows."""
    BENCH.mkdir(parents=True, exist_ok=True)
    table.to_csv(BENCH / f"{name}.csv", index=False)
    print(table.to_string(index=False, float_format=f"{{:.{digits}f}}".format))
    return list(table.itertuples())
