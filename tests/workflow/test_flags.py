"""Snakemake's own flags and signals, where outputs are keyed and training waits for `check`."""

import shutil
import signal
from contextlib import suppress

import psutil
import pytest
from support.slurm import wait_until

DATA = dict.fromkeys(["ingest", "simulate", "split", "weigh", "examples", "check"], 1)
LINEAR = {"0.3/linear/skewed/none", "0.3/linear/adjusted/none"}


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
        # A terminal that is closed signals them all.
        for process in [controller, *psutil.Process(controller.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(end)
        assert controller.wait(60) == -end
    assert finished.snakemake("check", "-c1").done == {"check": 1}
