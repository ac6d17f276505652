"""Snakemake's own flags and signals, where outputs are keyed and training waits for `check`."""

import os
import shutil
import signal
from contextlib import suppress

import psutil
import pytest
from support.looking import status_of
from support.slurm import wait_until

DATA = dict.fromkeys(["ingest", "simulate", "split", "weigh", "examples", "check"], 1)
LINEAR = {"0.3/linear/skewed/none", "0.3/linear/adjusted/none"}


def signal_with_its_jobs(controller, number):
    for process in [controller, *psutil.Process(controller.pid).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("flags", "done"),
    [
        ("--until fit", {"fit": 1}),
        slow("--until evaluate --config models=linear", {"fit": 1, "evaluate": 1}),
        slow("--until train", {"train": 2}),
        slow("--until train --config runs_per_job=2", {"train_batch": 1}),
        slow("--omit-from evaluate --config models=linear", {"fit": 1}),
    ],
)
def test_a_cut_after_check_trains_all_up_to_it(fresh, flags, done):
    outcome = fresh.snakemake("-c2", *flags.split())
    assert (outcome.done, len(outcome.trained)) == (DATA | done, 2)


def test_forcerun_fit_fits_again(finished):
    outcome = finished.snakemake("-c2", "--forcerun", "fit", "--until", "evaluate")
    assert (outcome.done, outcome.trained) == ({"fit": 1, "evaluate": 1}, LINEAR)


@pytest.mark.slow
def test_forcerun_reaches_runs_that_other_jobs_made(finished):
    settings = ["--config", "runs_per_job=2", "datasets=skewed"]
    outcome = finished.snakemake("summarise", "-c2", "--forcerun", "fit", "train", *settings)
    assert outcome.trained == {"0.3/linear/skewed/none", "0.3/tiny/skewed/1"}
    assert (outcome.done["train_batch"], outcome.done.get("train")) == (1, None)


@pytest.mark.slow
@pytest.mark.parametrize(("rule", "model"), [("fit", "linear"), ("train", "tiny")])
def test_forcerun_waits_for_a_check_that_was_deleted(finished, rule, model):
    shutil.rmtree(finished.results / "check")
    outcome = finished.snakemake("summarise", "-c2", "--forcerun", rule)
    assert [name.split("/")[1] for name in outcome.trained] == [model] * 2


def test_touch_after_a_change_is_refused(finished):
    outcome = finished.snakemake("-c1", "--touch", "--config", "seeds=2", succeeds=False)
    assert "have to run: evaluate, report, summarise, train. Start without --touch" in outcome.text
    assert (outcome.status, outcome.done) == (2, {})


@pytest.mark.slow
def test_touching_everything_keeps_every_run(finished, reference):
    finished.snakemake("-c2", "--touch", "--forceall")
    assert finished.records() == reference.records()
    assert finished.snakemake("-n").listed == {}


@pytest.mark.parametrize("end", [signal.SIGHUP, slow(signal.SIGKILL)])
def test_a_local_run_that_was_ended_starts_again_as_it_is(finished, end):
    """It ends after a job has written its output, and before Snakemake has seen that."""
    for name in ("examples", "check"):
        shutil.rmtree(finished.results / name)
    hold = 'shell.suffix("; [ -e held ] || (touch held; sleep 600)")\n'
    finished.edit("Snakefile", "rule all:", f"{hold}rule all:")
    previous = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    with finished.in_background("check", "-c1") as controller:
        signal.signal(signal.SIGHUP, previous)
        wait_until((finished.folder / "held").exists, "the job")
        signal_with_its_jobs(controller, end)  # as a terminal does when it is closed
        assert controller.wait(60) == -end
    assert finished.snakemake("check", "-c1").done == {"check": 1}


@pytest.mark.parametrize("cause", ["train", "evaluate", "a newer run"])
def test_an_evaluation_that_runs_again_gets_its_deleted_run_back(finished, cause):
    gone, other = sorted(finished.results.glob("train/rude/all/0.3/tiny/*/1/1/*"))
    shutil.rmtree(gone)
    if cause == "a newer run":
        (other / ".snakemake_timestamp").touch()
    flags = [] if cause == "a newer run" else ["--forcerun", cause]
    assert finished.snakemake("-n", *flags).listed["train"] == 1 + (cause == "train")


@pytest.mark.parametrize("size", [slow(1), 2])
def test_a_plain_start_completes_a_forced_one_that_was_stopped(finished, size):
    """The job has only been started, as one that waits in Slurm's queue."""
    hold = 'shell.prefix("touch held; sleep 600; ")\n'
    finished.edit("Snakefile", "rule all:", f"{hold}rule all:")
    flags = ["-c1", "--forcerun", "train", "--config", f"runs_per_job={size}"]
    with finished.in_background(*flags) as controller:
        wait_until((finished.folder / "held").exists, "the job")
        status = status_of(finished.folder, f"runs_per_job={size}")
        signal_with_its_jobs(controller, signal.SIGKILL)
    assert [run["state"] for run in status["runs"]].count("running") == size
    assert status["to_do"]["gpu_jobs"] == 1
    finished.edit("Snakefile", hold, "")
    listed = finished.snakemake("-n").listed
    assert listed == {"train": size, "evaluate": 1, "summarise": 1, "report": 1}


def test_a_start_that_begins_anew_keeps_its_directory(finished, tmp_path):
    """It does so after a controller whose Slurm jobs may have outlived it."""
    (finished.results / ".slurm-job-name").write_text("earlier")
    (squeue := tmp_path / "squeue").write_text("#!/bin/sh\n")
    squeue.chmod(0o755)
    finished.environment["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    (work := finished.folder / "work").mkdir()
    for name in ("results", "small.yaml", "annotations.csv", "encoder"):
        (finished.folder / name).rename(work / name)
    outcome = finished.snakemake("check", "-c1", "--force", "--directory", "work")
    assert outcome.done == {"check": 1}
    assert not (work / "results/small/.slurm-job-name").exists()


def test_an_image_that_no_job_will_run_in_is_warned_of(finished):
    outcome = finished.snakemake("-n", "--config", "container=pairflow.sif")
    assert "without --sdm apptainer, no job runs in the image" in outcome.text
