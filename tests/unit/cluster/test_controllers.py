"""One controller follows another, or works beside a command that looks on."""

import subprocess
import sys

import pytest

from pairflow.base.errors import InputError
from pairflow.cluster import slurm
from pairflow.store.lock import claim, is_claimed

HOLDS_THE_LOCK = """
import pathlib, sys
from pairflow.store.lock import claim
lock = claim(pathlib.Path(sys.argv[1]))
print(flush=True)
input()
"""


def test_the_lock_is_seen_from_outside_and_ends_with_a_killed_controller(tmp_path):
    assert not is_claimed(tmp_path)
    command = [sys.executable, "-c", HOLDS_THE_LOCK, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as controller:
        controller.stdout.readline()
        assert is_claimed(tmp_path)
        with pytest.raises(InputError, match="Another Snakemake"):
            claim(tmp_path)
        controller.kill()
    assert not is_claimed(tmp_path)


def test_an_earlier_controllers_jobs_are_waited_for_once(tmp_path, monkeypatch):
    left = [1, 1, 0]
    monkeypatch.setattr(slurm, "jobs_left", lambda name, results: left.pop(0))
    monkeypatch.setattr(slurm, "SHORTEST_PAUSE", 0)
    slurm.note_job_name(tmp_path, "earlier")
    slurm.outlast_earlier_jobs(tmp_path)
    assert left == []
    slurm.outlast_earlier_jobs(tmp_path)
