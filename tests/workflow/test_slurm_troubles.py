"""The cluster has limits, outages and habits. Each study ends as a calm one, with no run twice."""

import getpass
import os
import re
import shutil
import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from support import lacking, slurm
from support.looking import status_of
from support.slurm import AS_NOBODY, PATH, wait_until

pytestmark = pytest.mark.slow

COMMAND = ["--profile", "slurm", "--retries", "0", "--config", "device=any"]
COUNT = "echo $SLURM_JOB_ID >> started"
HOLD = "until [ -e go ]; do sleep 0.2; done"
JOBS = 3  # of the small study


@pytest.fixture
def start_cluster(fresh):
    """Each test troubles a cluster of its own."""
    if reason := slurm.obstacle():
        lacking("slurm", reason)
    with ExitStack() as stack:

        def start(**settings):
            has_database = all(shutil.which(name, path=PATH) for name in ("slurmdbd", "mariadbd"))
            if settings.get("accounting") and not has_database:
                lacking("accounting", "needs slurmdbd and MariaDB")
            cluster = stack.enter_context(slurm.running_cluster(**settings))
            fresh.environment |= cluster.environment
            return cluster

        fresh.set_site(before_job=[COUNT])
        yield start


def started(project):
    path = project.folder / "started"
    return path.read_text().split() if path.exists() else []


def assert_ends_as_a_calm_study(project, reference, jobs=JOBS):
    assert len(started(project)) == jobs
    names = {path.stem for path in (reference.results / "tables").glob("*.csv")}
    assert "metrics" in names
    for name in names:
        pd.testing.assert_frame_equal(project.table(name), reference.table(name), atol=1e-6)


def wrap(name, script, project):
    """Put a script before one of Slurm's commands, which it calls as `$REAL`."""
    (wrapper := project.folder / "bin" / name).parent.mkdir(exist_ok=True)
    wrapper.write_text(f"#!/bin/sh\nREAL={shutil.which(name, path=PATH)}\n{script}\n")
    wrapper.chmod(0o755)
    project.environment["PATH"] = f"{wrapper.parent}:{PATH}"
    return wrapper


def test_slurmctld_is_away_for_two_minutes(fresh, start_cluster, reference):
    """One job ends meanwhile, one cannot begin and needs no retry, and one is submitted after."""
    cluster = start_cluster()
    fresh.set_site(before_job=[COUNT, f"mkdir first || {HOLD}"])
    with fresh.in_background(*COMMAND, "--jobs", "2") as controller:
        wait_until(lambda: len(started(fresh)) == 2, "two jobs", 600)
        wait_until(lambda: any(fresh.results.glob("logs/train/**/*.log")), "a run")
        with cluster.outage():
            (fresh.folder / "go").touch()
            time.sleep(120)
        assert controller.wait(900) == 0, fresh.said()
    assert "Slurm does not answer" in fresh.said()
    # Now and then Slurm also refuses the step of a job that it starts just after its return.
    logs = [log.read_text() for log in fresh.folder.glob(".snakemake/slurm_logs/**/*.log")]
    assert any("Unable to confirm allocation" in log for log in logs)
    false_starts = sum("srun: error: Unable to" in log for log in logs)
    assert false_starts <= 2
    assert_ends_as_a_calm_study(fresh, reference, jobs=JOBS + false_starts)


def test_an_outage_excuses_a_refused_step_only_once(fresh, start_cluster):
    cluster = start_cluster()
    refusal = "srun: error: Unable to create step for job 1: Invalid generic resource"
    wrap("srun", f"echo '{refusal}' >&2; exit 1", fresh)
    fresh.set_site(before_job=[COUNT, HOLD])
    with fresh.in_background(*COMMAND, "models=linear") as controller:
        wait_until(lambda: started(fresh), "the job", 600)
        with cluster.outage():
            wait_until(lambda: "Slurm does not answer" in fresh.said(), "the warning")
        (fresh.folder / "go").touch()
        assert controller.wait(900) == 1
    assert f" failed.\nThe job stopped before it began: {refusal}" in fresh.said()
    assert len(started(fresh)) == 2


def test_a_submit_limit_of_two_under_accounting(fresh, start_cluster, reference):
    cluster = start_cluster(accounting=True)
    cluster.ask("sacctmgr", "-i", "add", "account", "lab")
    cluster.ask("sacctmgr", "-i", "add", "user", getpass.getuser(), "account=lab")
    cluster.ask("sacctmgr", "-i", "modify", "qos", "normal", "set", "MaxSubmitJobsPerUser=2")
    fresh.set_site(account="lab", before_job=[COUNT, HOLD])
    with fresh.in_background(*COMMAND) as controller:
        wait_until(lambda: "QOSMaxSubmitJobPerUserLimit" in fresh.said(), "a refusal", 600)
        time.sleep(20)
        assert len(cluster.jobs(fresh.folder)) == 2
        (fresh.folder / "go").touch()
        assert controller.wait(900) == 0, fresh.said()
    assert_ends_as_a_calm_study(fresh, reference)


def test_a_hidden_partition(fresh, start_cluster, reference):
    """Nothing is hidden from root, so Slurm is asked as an ordinary user."""
    cluster = start_cluster()
    for partition in ("cpu", "gpu"):
        cluster.ask("scontrol", "update", f"PartitionName={partition}", "Hidden=YES")
    wrap("sinfo", f'exec {AS_NOBODY} $REAL "$@"', fresh)
    squeue = wrap("squeue", f'exec {AS_NOBODY} $REAL $(echo "$@" | sed s/--me/--user=root/)', fresh)
    fresh.snakemake(*COMMAND)

    assert not cluster.ask(squeue, "--noheader", "--states=all")
    assert_ends_as_a_calm_study(fresh, reference)


def test_slurm_forgets_its_jobs_between_two_questions(fresh, start_cluster, reference):
    start_cluster(MinJobAge=2)
    ended = "$REAL --noheader --states=COMPLETED,COMPLETING | grep -q ."
    # The answer comes only once the ended jobs are forgotten, whatever the timing.
    script = f'while answer=$($REAL "$@"); {ended}; do sleep 1; done; echo "$answer" | tee -a seen'
    wrap("squeue", script, fresh)
    fresh.snakemake(*COMMAND)

    assert "COMPLETED" not in (fresh.folder / "seen").read_text()
    assert_ends_as_a_calm_study(fresh, reference)


def test_the_controller_is_itself_a_job(fresh, start_cluster, reference):
    cluster = start_cluster()
    snakemake = Path(sys.executable).with_name("snakemake")
    exports = ",".join(["ALL", "OMP_WAIT_POLICY=passive"])
    cluster.ask(
        *("sbatch", "--wait", f"--chdir={fresh.folder}", "--cpus-per-task=2", "--mem=8G"),
        *(f"--export={exports}", f"--wrap={snakemake} {' '.join(COMMAND)}"),
    )
    assert_ends_as_a_calm_study(fresh, reference)


def test_a_failing_command_before_the_jobs_is_named(fresh, start_cluster):
    start_cluster()
    fresh.set_site(before_job=[COUNT, "module load absent"])
    outcome = fresh.snakemake("--profile", "slurm", "--config", "device=any", succeeds=False)

    assert outcome.text[-1500:].count("slurm.before_job: 'module load absent' failed") == 1
    assert len(started(fresh)) == JOBS


@pytest.mark.parametrize(
    ("flags", "factors"), [([], [1, 2, 4]), (["--set-resources", "fit:mem_mb=900"], [1])]
)
def test_a_job_out_of_memory_is_retried_if_it_can_ask_for_more(
    fresh, start_cluster, flags, factors
):
    """Its time stays as it is: all that the default partition allows."""
    cluster = start_cluster()
    cluster.ask("scontrol", "update", "PartitionName=cpu", "MaxTime=5")
    fresh.set_site(before_job=["echo Detected 1 oom_kill event; exit 1"])  # as cgroups report it
    outcome = fresh.snakemake(
        *("--profile", "slurm", "--latency-wait", "0", *flags, "--config", "models=linear"),
        succeeds=False,
    )

    assert "ran out of memory" in outcome.text[-900:]
    jobs = cluster.jobs(fresh.folder)
    memory = [int(job["MinMemoryNode"].removesuffix("M")) for job in jobs]
    assert [asked / memory[0] for asked in memory] == factors
    assert {job["TimeLimit"] for job in jobs} == {"00:05:00"}


def test_the_jobs_run_in_an_image(fresh, start_cluster, reference):
    if not ((image := os.environ.get("PAIRFLOW_IMAGE")) and shutil.which("apptainer")):
        lacking("apptainer", "needs Apptainer, and in PAIRFLOW_IMAGE an image of the environment")
    start_cluster()
    # Python in the image, and no other, reports each import into the stage's log.
    flags = ["--sdm=apptainer", "--apptainer-args=--userns --env PYTHONPROFILEIMPORTTIME=1"]
    fresh.snakemake(*flags, *COMMAND, f"container={image}")

    logs = list(fresh.results.glob("logs/**/*.log"))
    assert len(logs) > JOBS
    assert all("import time:" in log.read_text() for log in logs)
    assert_ends_as_a_calm_study(fresh, reference)


def test_jobs_are_cancelled_while_they_are_queued(fresh, start_cluster, reference):
    cluster = start_cluster()
    command = [*COMMAND, "runs_per_job=2"]
    fresh.set_site(sbatch_flags=["--begin=now+600"])
    with fresh.in_background(*command) as controller:
        wait_until(lambda: len(cluster.jobs(fresh.folder)) == 2, "the jobs")
        with mock.patch.dict(os.environ, cluster.environment):
            status = status_of(fresh.folder, "runs_per_job=2")
        assert {run["state"] for run in status["runs"]} == {"queued"}
        controller.send_signal(signal.SIGINT)
        controller.wait(120)
    fresh.set_site(sbatch_flags=[])

    assert len(fresh.snakemake(*command).trained) == 4
    assert_ends_as_a_calm_study(fresh, reference, jobs=2)


def test_a_drained_partition_is_waited_out(fresh, start_cluster, reference):
    cluster = start_cluster()
    cluster.ask("scontrol", "update", "PartitionName=gpu", "State=DRAIN")
    with fresh.in_background(*COMMAND) as controller:
        wait_until(lambda: "(inactive or drain)" in fresh.said(), "a refusal", 600)
        cluster.ask("scontrol", "update", "PartitionName=gpu", "State=UP")
        assert controller.wait(900) == 0, fresh.said()
    assert_ends_as_a_calm_study(fresh, reference)


def test_a_used_up_allocation_is_named_and_waited_out(fresh, start_cluster, reference):
    cluster = start_cluster(accounting=True, AccountingStorageEnforce="limits,qos,safe")
    cluster.ask("sacctmgr", "-i", "add", "account", "lab", "GrpTRESMins=billing=1")
    cluster.ask("sacctmgr", "-i", "add", "user", getpass.getuser(), "account=lab")
    fresh.set_site(account="lab")
    with fresh.in_background(*COMMAND) as controller:
        wait_until(lambda: "'AssocGrpBillingMinutes'" in fresh.said(), "the reason", 600)
        cluster.ask("sacctmgr", "-i", "modify", "account", "lab", "set", "GrpTRESMins=billing=-1")
        assert controller.wait(900) == 0, fresh.said()
    assert fresh.said().count("Slurm holds a job back") == 1
    assert_ends_as_a_calm_study(fresh, reference)


def test_jobs_are_followed_to_a_sibling_in_a_federation(fresh, start_cluster, reference):
    cluster = start_cluster(accounting=True)
    for partition in ("cpu", "gpu"):  # so they queue jobs, and start none
        cluster.ask("scontrol", "update", f"PartitionName={partition}", "State=DOWN")
    with cluster.sibling() as sibling:
        fresh.snakemake("--latency-wait", "0", *COMMAND)
        assert [job["JobState"] for job in sibling.jobs(fresh.folder)] == ["COMPLETED"] * JOBS
        assert cluster.ask("squeue", "-aho%T", "--states=all").split() == ["REVOKED"] * JOBS
    assert_ends_as_a_calm_study(fresh, reference)


def test_a_sibling_forgets_a_job_that_the_origin_still_lists(fresh, start_cluster):
    cluster = start_cluster(accounting=True)
    cluster.ask("scontrol", "update", "PartitionName=cpu", "State=DOWN")
    wrap("squeue", '$REAL "$@" | grep -v COMPLET; true', fresh)
    with cluster.sibling() as sibling:
        fresh.snakemake("summarise", *COMMAND, "models=linear")
        assert len(sibling.jobs(fresh.folder)) == len(started(fresh)) == 1


def test_slurm_is_asked_seldom_once_the_study_has_lasted(fresh, start_cluster):
    """Also just after a job has ended, which in a large study is always."""
    start_cluster()
    wrap("squeue", 'date +%s >> asked; exec $REAL "$@"', fresh)
    fresh.set_site(before_job=[COUNT, f"mkdir first && sleep 160 || {HOLD}"])
    with fresh.in_background(*COMMAND):
        (log,) = wait_until(fresh.snakemake_logs, "Snakemake's log")
        wait_until(lambda: re.search(r"\(Rule: (train|fit)\)", log.read_text()), "a job's end", 600)
        earlier = len((fresh.folder / "asked").read_text().split())
        wait_until(lambda: len((fresh.folder / "asked").read_text().split()) > earlier, "squeue")
    *_, before, last = map(int, (fresh.folder / "asked").read_text().split())
    assert last - before >= 30
