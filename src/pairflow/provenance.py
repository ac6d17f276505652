"""What a run records about where it ran."""

import os
import platform
from contextlib import suppress
from importlib import metadata
from typing import Any

PACKAGES = ["pairflow", "numpy", "pandas", "scikit-learn", "torch", "transformers", "accelerate"]


def provenance() -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return {"versions": versions, "slurm_job_id": os.environ.get("SLURM_JOB_ID")}
