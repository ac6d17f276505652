# Ties the rules to the jobs that the library plans (see pairflow.planning.job).

import gc
import shlex
import sys
from contextlib import contextmanager
from functools import cache

gc.set_threshold(100_000)  # building the DAG makes many objects, and little garbage
sys.path.insert(0, str(HOME / "src"))

from pairflow.base.disk import disk_fault
from pairflow.base.errors import CHANGED_MEANWHILE, MISTAKE, InputError
from pairflow.planning import orders
from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.resources import memory_mb, minutes
from pairflow.planning.run_jobs import Plan
from pairflow.planning.settings import load_settings


@contextmanager
def one_message():
    try:
        yield
    except (InputError, OSError) as error:
        if not (message := disk_fault(error) if isinstance(error, OSError) else error):
            raise
        print(f"{MISTAKE}{message}", file=sys.stderr)
        sys.exit(2)


with one_message():
    SETTINGS = load_settings(config, HOME / "config")
    DATA = DataJobs(SETTINGS)
    IMAGE = SETTINGS.config.container if deploys_with("apptainer") else None
    HAS_OWN_PYTHON = bool(IMAGE) or deploys_with("conda")
    if HAS_OWN_PYTHON and not (HOME / "src").exists():
        raise InputError("--sdm needs a clone of pairflow. Leave it out to use this install.")

if IMAGE:

    container: IMAGE


RESULTS = SETTINGS.results
KEEPS_MODELS = not set(SETTINGS.study.keep_models).isdisjoint(SETTINGS.study.models)
SLURM = SETTINGS.config.slurm
# What a job must run on, and what its requests for time and memory allow for.
DEVICE = SETTINGS.config.device
if DEVICE == "auto":
    DEVICE = "gpu" if is_remote_job() else "any"
SIZED_FOR = "gpu" if SETTINGS.config.device == "auto" else "cpu"

ENVIRONMENT = str(HOME / "envs" / "pairflow.yaml")
PYTHON = ["env", f"PYTHONPATH={HOME / 'src'}", "python" if HAS_OWN_PYTHON else sys.executable, "-P"]
SCRIPTS = HOME / "workflow" / "scripts"

# A forced run may end differently, as on a GPU, so what is made from these follows their age.
FOLLOWED_BY_AGE = {"train", "fit", "evaluate", "summarise"}
# These also copy files to names with no key: see pairflow.base.publishing.
PUBLISHING = {"summarise", "report", "keep", "partial"}
STAGE_OF_COMMAND = {}
FORCED_MODELS = set()  # those whose batches a flag forces


wildcard_constraints:
    task="[^/]+",
    subset="[^/]+",
    beta="[^/]+",
    model="[^/]+",
    dataset="[^/]+",
    replicate=r"\d+",
    seed=r"\d+",
    batch=r"\d+",
    name="[^/]+",
    key="[0-9a-f]{16}|pending",


@cache
def plan_when(checked):
    return Plan(DATA, DEVICE, FORCED_MODELS)


def plan():
    return plan_when(DATA.check.is_done())


def planned(stage_name, wildcards):
    """The planner's job behind one of Snakemake's."""
    name = (stage_name, *wildcards)
    if is_remote_job() and (sent := orders.received(RESULTS, name, DEVICE)):
        return sent
    if stage_name == "check":
        return DATA.check
    if stage_name in PUBLISHING:
        return getattr(plan(), stage_name)
    if job := plan().jobs.get(name):
        return job
    if name[-1] == "pending":  # a job that is about to be replaced
        return plan_when(False).jobs[name]
    with one_message():
        raise InputError(CHANGED_MEANWHILE)


def output_of(*makers, read_by):
    """The outputs of the rules `makers` that a job of `read_by` needs."""

    def paths(wildcards):
        if is_done_elsewhere(wildcards):
            return []
        job = planned(read_by, wildcards)
        needs = [need for need in job.needs if need.stage in makers]
        if is_remote_job():
            return [ancient(str(need.output)) for need in needs]
        at_hand = [need for need in needs if need.is_done()]
        # If the job will not run, omit deleted inputs so that they are not rebuilt.
        if len(at_hand) < len(needs) and read_by not in PUBLISHING and stays_done(job):
            needs = at_hand
        redo_damaged(needs)
        return list(map(as_input, needs))

    return paths


def as_input(job):
    """If an `ancient` input is made again, Snakemake drops the jobs that read it, due or not."""
    is_followed = job.stage in FOLLOWED_BY_AGE or job.is_damaged()
    return str(job.output) if is_followed else ancient(str(job.output))


def redo_damaged(jobs):
    """Snakemake takes any folder that exists for a result."""
    for job in jobs:
        if job.is_damaged():
            force(job.output)


def stays_done(job):
    """Whether Snakemake has no reason to run the job again."""
    if not job.is_done() or is_named_by_a_flag(job):
        return False
    followed = [need for need in job.needs if need.stage in FOLLOWED_BY_AGE]
    made = modified_at(job.output)
    return not any(
        is_named_by_a_flag(need) or (need.output.exists() and modified_at(need.output) > made)
        for need in followed
    )


def until_checked(stage_name):
    """Have Snakemake look at a job's inputs again once the keys of the runs are known."""

    def nothing(wildcards):
        if is_remote_job() or DATA.check.is_done():
            return []
        if is_training_forced():  # which runs are meant, only `check` can tell
            force(DATA.check.output)
        if is_training_forced() or not planned(stage_name, wildcards).is_done():
            checkpoints.check.get()
        return []

    return nothing


def stage(name):
    """The command that calls a stage, with all but its paths on standard input."""

    def command(wildcards):
        if is_done_elsewhere(wildcards):
            return "false"
        order = shlex.quote(planned(name, wildcards).order())
        return f"{shlex.join([*PYTHON, str(SCRIPTS / 'stage.py'), name])} <<< {order}"

    STAGE_OF_COMMAND[command] = name
    return command


def stage_of(job):
    """The stage that one of Snakemake's jobs calls, whatever its rule has been renamed to.

    None for a user's own rule.
    """
    commands = (STAGE_OF_COMMAND.get(param) for param in params_of(job) if callable(param))
    return next(filter(None, commands), None)
