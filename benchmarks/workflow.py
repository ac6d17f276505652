"""Time dry runs, the demo, and the whole study with `linear`, each from an empty folder."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psutil
from measuring import ROOT, publish

CASES = {
    "dry_run_480": ["-n"],
    "dry_run_4800": ["-n", "--config", f"seeds={list(range(50))}"],
    "demo": ["--cores=2", "--config", "study=demo"],
    "study_linear": ["--cores=2", "--config", "models=[linear]"],
}


def resident_bytes(process):
    total = 0
    with suppress(psutil.Error):  # a job may end as it is read
        for member in [process, *process.children(recursive=True)]:
            total += member.memory_info().rss
    return total


def measure(arguments):
    """Seconds, and the peak memory of Snakemake and its jobs together."""
    with TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", *arguments]
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=log)
        while process.poll() is None:
            peak = max(peak, resident_bytes(process))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.5)
        if process.returncode:
            sys.exit(Path(log.name).read_text()[-3000:])
        return time.perf_counter() - began, round(peak / 1e6)


if __name__ == "__main__":
    rows = [(case, *measure(CASES[case])) for case in sys.argv[1:] or CASES]
    table = pd.DataFrame(rows, columns=["case", "seconds", "peak_mb"])
    publish("workflow", table.assign(times_the_first=table["seconds"] / table["seconds"][0]))
