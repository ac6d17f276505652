"""Time the demo, and dry runs of two sizes, each from an empty folder.

`python benchmarks/workflow.py demo` runs one of the two.
"""

import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from measuring import ROOT, in_turns, publish, summary_of_turns

DEMO = ["--cores=2", "--config", "study=demo"]
ROUNDS = 2


def proportional_bytes(process):
    """Memory that forked jobs share counts once."""
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):  # a job may end as it is read
                total += member.memory_full_info().pss
    return total


def measure(arguments):
    """Seconds, and the peak memory of Snakemake and its jobs together."""
    with TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", *arguments]
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=log)
        while process.poll() is None:
            peak = max(peak, proportional_bytes(process))
            with suppress(psutil.TimeoutExpired):
                process.wait(1)
        if process.returncode:
            sys.exit(Path(log.name).read_text()[-3000:])
        return time.perf_counter() - began, round(peak / 1e6)


def demo():
    return {"demo": DEMO}


def dry_run():
    ten_times = ["-n", "--config", f"seeds={list(range(50))}"]
    return {"dry_run_4800": ten_times, "dry_run_480": ["-n"]}


if __name__ == "__main__":
    comparisons = {"demo": demo, "dry_run": dry_run}
    for name in sys.argv[1:] or comparisons:
        cases = {case: partial(measure, how) for case, how in comparisons[name]().items()}
        publish(name, summary_of_turns(in_turns(cases, ROUNDS), baseline=next(iter(cases))))
