"""Jobs and controllers are killed, and the study still ends as an undisturbed one does."""

import os
import signal
import time

import pandas as pd
import psutil
import pytest
from support.project import Project
from support.slurm import GPUS, wait_until

pytestmark = pytest.mark.slow

COMMAND = ["--profile", "slurm", "--config", "device=any"]
STEPS = 1000  # long enough to be interrupted


def one_long_run(project):
    project.set("models", ["tiny"])
    project.edit("workflow/rules/train.smk", "threads: 4", "threads: 1")
    project.set("datasets", {"skewed": {"pool": {"A": 6, "B": 3}}})
    project.set("recipes.tiny", {"encoder": "./encoder", "epochs": STEPS // 100, "batch_size": 1})
    return project


@pytest.fixture(scope="module")
def undisturbed(once, annotations, encoder):
    folder = once(
        "long", lambda path: one_long_run(Project.small(path, annotations, encoder)).run()
    )
    return Project(folder).table("metrics")


@pytest.fixture
def project(finished, cluster):
    finished.environment |= cluster.environment
    yield one_long_run(finished)
    cluster.empty_queue()


def controller(project, *settings):
    return project.in_background(*COMMAND, *settings)


def job_that_logs(text, project, cluster):
    def logged():
        logs = project.results.glob("logs/train/**/tiny/**/*.log")
        return any(text in path.read_text() and "finished" not in path.read_text() for path in logs)

    wait_until(logged, repr(text))
    return cluster.jobs(project.folder)[-1]["JobId"]


def training_process(job, cluster):
    rows = cluster.ask("scontrol", "listpids", job).splitlines()[1:]
    roots = [psutil.Process(int(row.split()[0])) for row in rows]
    members = [member for root in roots for member in root.children(recursive=True)]
    return next(member for member in members if "train" in member.cmdline()[:5])


def states(project, cluster):
    return [job["JobState"] for job in cluster.jobs(project.folder)]


def assert_ends_well(project, undisturbed, resumed):
    pd.testing.assert_frame_equal(project.table("metrics"), undisturbed, check_exact=True)
    (folder,) = project.results.glob("summarise/*")
    (run,) = pd.read_json(folder / "runs.json").itertuples()
    assert (0 < run.resumed_at_step < STEPS) == resumed
    assert not list(project.results.rglob("*.safetensors"))


OFTEN = "checkpoint_minutes=0.02"


def test_scancel(project, cluster, undisturbed):
    with controller(project, OFTEN) as process:
        cluster.ask("scancel", job_that_logs("checkpoint at", project, cluster))
        assert process.wait(600) == 0
    assert states(project, cluster) == ["CANCELLED", "COMPLETED"]
    assert_ends_well(project, undisturbed, resumed=True)


def test_a_time_limit(project, cluster, undisturbed):
    """No periodic checkpoint comes due here: the run is saved by Slurm's warning alone."""
    with controller(project) as process:
        job = job_that_logs("training on", project, cluster)
        # Slurm counts in minutes, so the run is held. Each of Slurm's signals wakes it.
        training = training_process(job, cluster)
        training.suspend()
        cluster.ask("scontrol", "update", f"JobId={job}", "TimeLimit=2")
        job_that_logs("checkpoint at", project, cluster)
        training.suspend()
        assert process.wait(600) == 0
    assert states(project, cluster) == ["TIMEOUT", "COMPLETED"]
    assert_ends_well(project, undisturbed, resumed=True)


def test_a_time_limit_with_no_warning(project, cluster, undisturbed):
    """The run is saved by the clock alone, and its retry asks for more time and no more memory."""
    project.edit("workflow/rules/train.smk", 'slurm_extra="--signal=URG@120",', "")
    project.edit(
        "src/pairflow/planning/resources.py", "START_UP_MINUTES = 10", "START_UP_MINUTES = 0"
    )
    with controller(project) as process:
        job = job_that_logs("training on", project, cluster)
        training = training_process(job, cluster)
        training.suspend()
        time.sleep(max(0, int(training.environ()["PAIRFLOW_DEADLINE"]) - 20 - time.time()))
        training.resume()
        job_that_logs("checkpoint at", project, cluster)
        training.suspend()
        assert process.wait(900) == 0
    first, second = cluster.jobs(project.folder)
    assert states(project, cluster) == ["TIMEOUT", "COMPLETED"]
    assert pd.Timedelta(second["TimeLimit"]) == 2 * pd.Timedelta(first["TimeLimit"])
    assert second["MinMemoryNode"] == first["MinMemoryNode"]
    assert_ends_well(project, undisturbed, resumed=True)


def test_a_truncated_checkpoint(project, cluster, undisturbed):
    with controller(project, OFTEN) as process:
        job_that_logs("checkpoint at", project, cluster)
        process.send_signal(signal.SIGINT)
        process.wait(120)
    cluster.empty_queue()
    (checkpoint,) = project.results.rglob("[!.]*.safetensors")
    os.truncate(checkpoint, checkpoint.stat().st_size // 2)
    project.snakemake(*COMMAND)
    assert states(project, cluster) == ["CANCELLED", "COMPLETED"]
    assert_ends_well(project, undisturbed, resumed=False)


def test_a_preemption(project, cluster, undisturbed):
    with controller(project, OFTEN) as process:
        job_that_logs("checkpoint at", project, cluster)
        cluster.ask("sbatch", "--partition=urgent", f"--gpus={GPUS}", "-c8", "--wrap=sleep 1")
        assert process.wait(600) == 0
    (job,) = cluster.jobs(project.folder)
    assert (job["Restarts"], job["JobState"]) == ("1", "COMPLETED")
    assert_ends_well(project, undisturbed, resumed=True)


def test_the_controller_interrupted(project, cluster, undisturbed):
    with controller(project, OFTEN) as process:
        job_that_logs("checkpoint at", project, cluster)
        process.send_signal(signal.SIGINT)
        assert process.wait(120) != 0
    project.snakemake(*COMMAND)
    assert states(project, cluster) == ["CANCELLED", "COMPLETED"]
    assert_ends_well(project, undisturbed, resumed=True)


def test_a_checkpoint_of_another_recipe_is_not_resumed(project, cluster, undisturbed):
    project.set("recipes.tiny.learning_rate", 0.003)
    with controller(project, OFTEN) as process:
        job_that_logs("checkpoint at", project, cluster)
        process.send_signal(signal.SIGINT)
        process.wait(120)
    assert list(project.results.rglob("*.safetensors"))
    project.set("recipes.tiny.learning_rate", 5e-5)
    project.snakemake(*COMMAND)
    assert_ends_well(project, undisturbed, resumed=False)


def test_the_controller_killed(project, cluster, undisturbed):
    with controller(project):
        job_that_logs("training on", project, cluster)
    assert "still in the queue" in project.snakemake(*COMMAND).text
    assert states(project, cluster) == ["COMPLETED"]
    assert_ends_well(project, undisturbed, resumed=False)


def test_the_controller_killed_and_then_the_recipe_changed(project, cluster, undisturbed):
    project.set("recipes.tiny.learning_rate", 0.003)
    with controller(project):
        job_that_logs("training on", project, cluster)
    project.set("recipes.tiny.learning_rate", 5e-5)
    project.snakemake(*COMMAND)
    assert states(project, cluster) == ["COMPLETED", "COMPLETED"]
    assert_ends_well(project, undisturbed, resumed=False)
