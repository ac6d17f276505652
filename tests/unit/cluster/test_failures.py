import errno
import subprocess
import sys
import tempfile
import time
from unittest.mock import Mock

import pytest

from pairflow.base.disk import FULL, fault_in_writing_to
from pairflow.cluster.batch_script import batch_script, state_in_log
from pairflow.cluster.failures import Ending, Failure, diagnose
from pairflow.cluster.queue import seconds_of


def traceback_of(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    ("code", "cause", "mended_by"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero", None),
        ("bytearray(2**60)", "ran out of memory", "memory"),
        ("raise OSError(116, 'Stale file handle')", "Stale file handle", "luck"),
        ("raise type('OutOfMemoryError', (Exception,), {})('CUDA is full')", "CUDA is full", None),
        ("raise ValueError('the cause\\nand general advice')", "ValueError: the cause", None),
    ],
)
def test_a_crash_is_retried_only_if_that_can_help(code, cause, mended_by):
    failure = diagnose(traceback_of(code), Ending("FAILED", "srun: error: Exited with exit code 1"))
    assert cause in failure.cause
    assert "general advice" not in failure.cause
    assert failure.mended_by == mended_by


@pytest.mark.parametrize(
    ("log", "state", "slurms_log", "cause", "mended_by"),
    [
        ("step 10", "TIMEOUT", "", "time limit", "time"),
        ("step 10", "OUT_OF_MEMORY", "", "out of memory", "memory"),
        ("step 10", "FAILED", "error: Detected 1 oom_kill event", "out of memory", "memory"),
        ("step 10", "NODE_FAIL", "", "node failed", "luck"),
        ("step 10", "PREEMPTED", "", "preempted", "luck"),
        ("step 10", "FAILED", "bash: 7 Illegal instruction python", "Illegal instruction", None),
        ("pairflow: No GPU.", "TIMEOUT", "", "No GPU.", None),
        ("", "REFUSED", "Invalid account", "Invalid account", None),
        ("", "FAILED", "", "could not write Slurm's log", None),
        ("", "FAILED", "sh: 1: /env/bin/python: not found\nbye", "python: not found", None),
        ("", "FAILED", "srun: error: Unable to confirm allocation", "allocation", "luck"),
    ],
)
def test_the_ending_names_the_cause(log, state, slurms_log, cause, mended_by):
    failure = diagnose(log, Ending(state, slurms_log))
    assert (cause in failure.cause, failure.mended_by) == (True, mended_by)


def run(folder, command, minutes=None, before_job=(), **environment):
    (folder / "script").write_text(batch_script(command, [], minutes, before_job))
    environment |= {"PATH": "/environment/bin:/usr/bin:/bin", "HOME": str(folder)}
    return subprocess.run(
        ["sh", "script"], cwd=folder, env=environment, capture_output=True, text=True
    )


@pytest.mark.parametrize(("status", "state"), [(0, "COMPLETED"), (10, "FAILED")])
def test_a_jobs_log_says_how_it_ended(tmp_path, status, state):
    job = run(tmp_path, f"sh -c 'exit {status}'")
    assert (job.returncode, state_in_log(job.stdout)) == (status, state)


def test_slurms_own_notice_outranks_the_exit_status(tmp_path):
    notice = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-01 DUE TO TIME LIMIT ***\n"
    assert state_in_log(notice + run(tmp_path, "false").stdout) == "TIMEOUT"
    assert state_in_log("step 10") is None


def test_a_job_knows_its_deadline(tmp_path):
    def deadline(**environment):
        return int(run(tmp_path, "printenv PAIRFLOW_DEADLINE", 90, **environment).stdout.split()[0])

    before = int(time.time())
    assert before <= deadline() - 90 * 60 <= time.time()
    assert deadline(SLURM_JOB_END_TIME="1800000000") == 1800000000


def test_commands_before_a_job_set_its_environment_and_keep_the_users_path(tmp_path):
    job = run(tmp_path, 'echo "$WORD $PATH"', before_job=['export WORD="it\'s" # a remark'])
    assert job.stdout.startswith("it's /environment/bin:")


def test_a_failing_command_stops_the_job_and_is_named(tmp_path):
    job = run(tmp_path, "touch trained", before_job=["true", "ls 'no such'"])
    failure = diagnose("", Ending(state_in_log(job.stdout), job.stderr + job.stdout))
    assert "ls 'no such'" in failure.cause
    assert (failure.mended_by, (tmp_path / "trained").exists()) == (None, False)


def test_a_command_may_be_longer_than_an_argument_and_stays_as_it_is(tmp_path):
    text = "$HOME `id` " * 20_000
    assert run(tmp_path, f"cat <<< '{text}'", before_job=["true"]).stdout.startswith(text)


@pytest.mark.parametrize(
    ("printed", "seconds"),
    [("0:07", 7), ("2:00:00", 7200), ("3-01:00:00", 262800), ("infinite", None), ("N/A", None)],
)
def test_slurms_times(printed, seconds):
    assert seconds_of(printed) == seconds


def test_a_job_that_could_write_no_log_to_a_full_disk_is_not_short_of_memory(tmp_path, monkeypatch):
    assert "memory" in diagnose("", None, fault_in_writing_to(tmp_path)).cause
    monkeypatch.setattr(tempfile, "TemporaryFile", Mock(side_effect=OSError(errno.EDQUOT, "")))
    assert diagnose("", None, fault_in_writing_to(tmp_path)) == Failure(FULL)


def test_a_librarys_own_error_for_a_full_disk():
    log = "Traceback (most recent call last):\nSafetensorError: I/O error: Disk quota exceeded"
    assert diagnose(log, Ending("FAILED", "")) == Failure(FULL)
