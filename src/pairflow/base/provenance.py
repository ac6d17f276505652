"""What a run records about where it ran."""

import os
import platform
import re
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

PACKAGES = [
    "pairflow",
    "numpy",
    "pandas",
    "scikit-learn",
    "torch",
    "transformers",
    "accelerate",
    "simplemma",
]


@cache
def provenance() -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    job = os.environ.get("SLURM_JOB_ID")
    return {"versions": versions, "processor": _processor(), "slurm_job_id": job}


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.machine()
