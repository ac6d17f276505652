"""A job's state, from the controller's note on it, its log and Slurm's answer."""

import os
from contextlib import nullcontext
from dataclasses import replace

import pytest
from support.looking import holding_the_lock, process, put_squeue

from pairflow.base.errors import InputError
from pairflow.cluster.slurm import jobs_left, note_job_name
from pairflow.operating.activity import activity
from pairflow.operating.idle import while_idle
from pairflow.store.attempts import Attempt, record

LOCAL = Attempt("train", "train/run", "run.log", started=100)
SENT = replace(LOCAL, slurm_name="name", slurm_job="7")
MISTAKE = "pairflow: No labels."
PASSING = "Traceback (most recent call last):\n  File x\nOSError: Stale file handle"


def state_of(results, note, has_controller, last_start=50):
    record(results, note)
    with holding_the_lock(results) if has_controller else nullcontext():
        found = activity(results, last_start)
    assert found.has_controller == has_controller
    job = found.jobs.get(results / note.output)
    return f"{job.state}: {job.cause}" if job else "waiting"


@pytest.mark.parametrize(
    ("slurm", "log", "has_controller", "expected"),
    [
        ("PENDING|Resources", "", True, "queued: Resources"),
        ("RUNNING|None", "", True, "running"),
        ("RUNNING|None", "", False, "running"),
        ("COMPLETED|None", "", True, "running"),  # its output is yet to show
        ("FAILED|None", MISTAKE, True, "failed: No labels."),
        ("FAILED|None", PASSING, True, "waiting"),  # for its retry
        ("FAILED|None", PASSING, False, "failed: OSError: Stale file handle"),
        ("TIMEOUT|None", "", True, "waiting"),
        ("TIMEOUT|None", "", False, "failed: The job reached its time limit"),
        ("CANCELLED|None", "", False, "waiting"),
        (None, MISTAKE, False, "failed: No labels."),  # Slurm has forgotten it
        (None, "step 10", False, "waiting"),
    ],
)
def test_a_job_on_slurm(tmp_path, monkeypatch, slurm, log, has_controller, expected):
    put_squeue(tmp_path, monkeypatch, f"echo '7|{slurm}|1:00|'" if slurm else "")
    (tmp_path / "run.log").write_text(log)
    assert state_of(tmp_path, SENT, has_controller).startswith(expected)


def test_a_colleagues_job_is_seen(tmp_path, monkeypatch):
    put_squeue(tmp_path, monkeypatch, "[ $1 = --me ] || echo '7|RUNNING|None|1:00|'")
    assert state_of(tmp_path, SENT, False) == "waiting"
    monkeypatch.setattr(os, "getuid", lambda: 4321)  # so the note is another's
    assert state_of(tmp_path, SENT, False).startswith("running")
    assert jobs_left("name", tmp_path) == 1  # which the next controller waits for
    with pytest.raises(InputError, match="still in Slurm's queue"), while_idle(tmp_path):
        pass


def test_while_slurm_is_away_the_logs_decide_and_nothing_is_deleted(tmp_path, monkeypatch):
    put_squeue(tmp_path, monkeypatch, "echo Unable to contact slurm controller >&2; exit 1")
    assert state_of(tmp_path, SENT, True).startswith("queued")
    (tmp_path / "run.log").touch()
    assert state_of(tmp_path, SENT, True).startswith("running")
    assert "Unable to contact" in activity(tmp_path, 50).warning
    with pytest.raises(InputError, match="Try again later"), while_idle(tmp_path):
        pass


def test_a_local_job_runs_while_its_controller_or_its_own_process_lasts(tmp_path):
    results = tmp_path / "results"
    assert state_of(results, LOCAL, True).startswith("running")
    assert state_of(results, LOCAL, True, last_start=200) == "waiting"  # a later controller
    with process("", "--log", "copy/run.log", cwd=tmp_path):
        assert state_of(results, LOCAL, False) == "waiting"
    with process("", "--log", "results/run.log", cwd=tmp_path) as orphan:
        assert state_of(results, LOCAL, False).startswith("running")
        with pytest.raises(InputError, match=f"kill {orphan.pid}$"), while_idle(results):
            pass


def test_results_are_idle_once_no_controller_and_no_job_is_left(tmp_path, monkeypatch):
    def refusal():
        try:
            with while_idle(tmp_path):
                return None
        except InputError as error:
            return str(error)

    with holding_the_lock(tmp_path):
        assert "Another Snakemake" in refusal()
    note_job_name(tmp_path, "name")
    put_squeue(tmp_path, monkeypatch, "echo '7|PENDING|Priority|0:00|'")
    assert "scancel --name=name" in refusal()
    put_squeue(tmp_path, monkeypatch, "echo '7|COMPLETED|None|1:00|'")
    assert refusal() is None
    (tmp_path / "bin/squeue").unlink()  # as on a laptop, with a copy of the results
    assert refusal() is None
    record(tmp_path, SENT)
    assert "Clean on a login node" in refusal()
