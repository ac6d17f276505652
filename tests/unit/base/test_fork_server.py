"""A job that the server forks must behave as a process of its own would."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from pairflow.base.fork_server import start_server
from pairflow.base.warm_start import ADDRESS_VARIABLE

SERVER = """
import os, sys, time
from pairflow.base.fork_server import serve
prepared = []
serve(lambda job: prepared.append(eval(job["prepare"])), lambda job: eval(job["run"]))
"""
CLIENT = """
import sys
from pairflow.base.warm_start import ask_server
status = ask_server({"prepare": sys.argv[1], "run": sys.argv[2]})
sys.exit(99 if status is None else status)
"""


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv(ADDRESS_VARIABLE, "")  # so that it is put back
    with start_server([sys.executable, "-c", SERVER]) as process:
        yield process


def start(run, prepare="0"):
    command = [sys.executable, "-c", CLIENT, prepare, run]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def job(run, prepare="0"):
    with start(run, prepare) as process:
        text = process.communicate(timeout=60)[0]
    return process.returncode, text


def test_a_job_has_its_own_output_status_and_environment(server, monkeypatch):
    monkeypatch.setenv("WORD", "late")
    assert job("print(os.environ['WORD']) or 2") == (2, "late\n")
    status, text = job("1 / 0")
    assert status == 1 and text.endswith("ZeroDivisionError: division by zero\n")


def test_jobs_share_what_was_prepared_and_nothing_else(server):
    assert job("prepared.append('by a job') or 0", prepare="'first'")[0] == 0
    assert job("print(prepared) or 0", prepare="1 / 0") == (0, "['first']\n")


def test_a_job_that_is_killed_fails_and_the_next_one_runs(server):
    assert job("os.kill(os.getpid(), 9)") == (1, "")
    assert job("0") == (0, "")


def test_a_job_ends_when_its_command_is_killed(server):
    with start("print(os.getpid(), flush=True) or time.sleep(600)") as command:
        fork = psutil.Process(int(command.stdout.readline()))
        assert job("0") == (0, "")  # it holds up no other
        command.kill()
        fork.wait(60)


def test_the_server_leaves_nothing_behind_and_jobs_then_run_alone(server):
    folder = Path(os.environ[ADDRESS_VARIABLE]).parent
    assert folder.stat().st_mode & 0o077 == 0
    server.stdin.close()
    assert server.wait(60) == 0 and not folder.exists()
    assert job("0") == (99, "")


def test_a_temporary_folder_too_deep_for_a_socket_means_no_server(tmp_path, monkeypatch):
    (deep := tmp_path / ("x" * 110)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    assert start_server(["false"]) is None
    assert not list(deep.iterdir())
