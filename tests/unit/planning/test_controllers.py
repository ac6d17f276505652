"""One controller follows another, or works beside a command that looks on."""

import subprocess
import sys

import pytest

from pairflow.base.errors import InputError
from pairflow.planning import slurm
from pairflow.planning.lock import claim, is_claimed

HOLDS_THE_LOCK = """
import pathlib, sys
from pairflow.planning.lock import claim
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


def test_a_plan_is_outdated_even_if_the_last_orphan_has_just_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(slurm, "jobs_named", lambda name, of_anyone: {})
    slurm.note_job_name(tmp_path, "earlier")
    assert slurm.outlast_earlier_jobs(tmp_path)
    assert not slurm.outlast_earlier_jobs(tmp_path)
