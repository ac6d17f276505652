# Ties the rules to the jobs that the library plans (see pairflow.jobs).

import gc
import os
import shlex
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from snakemake.settings.types import DeploymentMethod, RerunTrigger

gc.set_threshold(100_000)  # building the DAG makes many objects, and little garbage

HOME = Path(workflow.basedir)
sys.path.insert(0, str(HOME / "src"))

from pairflow import resources as requests
from pairflow.errors import MISTAKE, InputError
from pairflow.jobs import CHANGED_MEANWHILE
from pairflow.plan import Plan
from pairflow.preparation import Preparation
from pairflow.settings import load_settings


@contextmanager
def one_message():
    try:
        yield
    except InputError as error:
        print(f"{MISTAKE}{error}", file=sys.stderr)
        sys.exit(2)


with one_message():
    SETTINGS = load_settings(config, HOME / "config")
    DATA = Preparation(SETTINGS)

RESULTS = SETTINGS.results
KEEPS_MODELS = not set(SETTINGS.study.keep_models).isdisjoint(SETTINGS.study.models)
SLURM = SETTINGS.config.slurm
# What a job must run on, and what its requests for time and memory allow for.
DEVICE = SETTINGS.config.device
if DEVICE == "auto":
    DEVICE = "gpu" if workflow.remote_exec else "any"
SIZED_FOR = "gpu" if SETTINGS.config.device == "auto" else "cpu"

ENVIRONMENT = str(HOME / "envs" / "pairflow.yaml")
USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
PYTHON = ["env", f"PYTHONPATH={HOME / 'src'}", "python" if USES_CONDA else sys.executable, "-P"]
if USES_CONDA and not (HOME / "src").exists():
    with one_message():
        raise InputError("--sdm conda needs a clone of pairflow. Leave it out to use this install.")
# A forced run may end differently, as on a GPU, so what is made from these follows their age.
FOLLOWED = {"train", "fit", "evaluate", "summarise"}


wildcard_constraints:
    task="[^/]+",
    subset="[^/]+",
    beta="[^/]+",
    model="[^/]+",
    dataset="[^/]+",
    replicate=r"\d+",
    seed=r"\d+",
    name="[^/]+",
    key="[0-9a-f]{16}|pending",


@cache
def plan_when(checked):
    return Plan(DATA, DEVICE)


def plan():
    return plan_when(DATA.check.output.exists())


def planned(stage, wildcards):
    parts = list(wildcards)
    if stage in ("check", "summarise", "report", "keep", "partial"):
        return DATA.check if stage == "check" else getattr(plan(), stage)
    if job := plan().jobs.get((stage, *parts)):
        return job
    if parts[-1] == "pending":  # a job that is about to be replaced
        return plan_when(False).jobs[stage, *parts]
    with one_message():
        raise InputError(CHANGED_MEANWHILE)


def needs(stage):
    """A rule's inputs. A job that is done waits for none that is missing."""

    def inputs(wildcards):
        # Settings and code are hashed into each output's path, so Snakemake's own records of them
        # could only rerun good work. Its settings do not exist yet while this file is read.
        workflow.dag_settings.rerun_triggers = frozenset({RerunTrigger.MTIME})
        job = planned(stage, wildcards)
        # These have outputs beside their folder, which may have been deleted.
        done = job.output.exists() and stage not in ("summarise", "report", "keep")
        return [
            str(need.output) if need.stage in FOLLOWED else ancient(str(need.output))
            for need in job.needs
            if not done or need.output.exists()
        ]

    return inputs


def until_checked(wildcards):
    """Have Snakemake look at a job's inputs again once the keys of the runs are known."""
    job = planned("evaluate" if len(wildcards) else "keep", wildcards)
    if not (job.output.exists() or DATA.check.output.exists()):
        checkpoints.check.get()
    return []


def command(stage):
    """The stage's script, with the job's order on its standard input."""
    script = shlex.join([*PYTHON, str(HOME / "workflow" / "scripts" / f"{stage}.py")])
    return lambda wildcards: f"{script} <<< {shlex.quote(planned(stage, wildcards).order())}"


def request(estimate, stage, most=float("inf")):
    """An estimate of time or memory that doubles with each retry."""

    def resource(wildcards, attempt):
        first = estimate(planned(stage, wildcards).workload, SIZED_FOR)
        return min(first * 2 ** (attempt - 1), most)

    return resource
