"""`pairflow status` and `pairflow clean`, called in a project's folder."""

import io
import json
import subprocess
import sys
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout

from pairflow.cli import main


def said(folder, *arguments, status=0):
    with chdir(folder), redirect_stdout(io.StringIO()) as text, redirect_stderr(text):
        assert main(arguments) == status, text.getvalue()
    return text.getvalue()


def status_of(folder, *settings, study="small.yaml"):
    config = ["--config", *settings] * bool(settings)
    return json.loads(said(folder, "status", study, "--json", *config))


def by_run(status, *fields):
    """By model/dataset/seed. Runs whose fields are all empty are left out."""
    found = {
        f"{run['model']}/{run['dataset']}/{run['seed']}": tuple(run[field] for field in fields)
        for run in status["runs"]
    }
    return {name: row if fields[1:] else row[0] for name, row in found.items() if any(row)}


def snapshot(folder):
    return {path: (path.lstat().st_size, path.lstat().st_mtime_ns) for path in folder.rglob("*")}


@contextmanager
def process(code, *arguments, cwd=None):
    """Another process, which has run `code` and stays for the block."""
    command = [sys.executable, "-c", f"{code}\nprint(flush=True); input()", *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=cwd) as other:
        try:
            assert other.stdout.readline()
            yield other
        finally:
            other.kill()


def holding_the_lock(results):
    results.mkdir(parents=True, exist_ok=True)
    code = "import fcntl, sys; lock = open(sys.argv[1], 'w'); fcntl.lockf(lock, fcntl.LOCK_EX)"
    return process(code, results / ".lock")


def put_squeue(folder, monkeypatch, script):
    """The only program on the PATH."""
    (folder / "bin").mkdir(exist_ok=True)
    (folder / "bin/squeue").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin/squeue").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder / "bin"))
