"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]


def measure_command(arguments, folder):
    """The seconds of one call of `pairflow`, and the peak MB of its largest process."""
    command = [Path(sys.executable).with_name("pairflow"), *arguments]
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"pairflow {arguments[0]} failed")
    return time.perf_counter() - began, round(usage.ru_maxrss * 1024 / 1e6)


def publish(name, table):
    """Print the table, save it, and return its rows."""
    (ROOT / "results/bench").mkdir(parents=True, exist_ok=True)
    table.to_csv(ROOT / f"results/bench/{name}.csv", index=False)
    print(table.to_string(index=False, float_format="{:.2f}".format))
    return list(table.itertuples())
