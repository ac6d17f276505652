"""A full disk, or a kill at any step of a write, leaves nothing that passes for whole."""

import os
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from support.aligning import margins, save

from pairflow.base import files

pytestmark = pytest.mark.usefixtures("in_empty_folder")

WRITES = """
import os, signal, sys
from pathlib import Path
from pairflow.base.files import whole_files, whole_folder

steps = iter(range(int(sys.argv[2]), -1, -1))
def kill(event, _):
    if event in ("open", "os.rename", "os.remove", "os.rmdir") and not next(steps):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill)
new = dict.fromkeys("abc", b"new")
if sys.argv[1] == "folder":
    with whole_folder(Path("out")) as folder:
        for name in new:
            (folder / name).write_bytes(new[name])
else:
    whole_files(Path("out"), new, replacing="abc")
os._exit(0)
"""


@pytest.mark.parametrize("kind", ["folder", "files"])
def test_a_kill_at_each_step(kind):
    environment = os.environ | {"PYTHONPATH": str(Path(files.__file__).parents[2])}
    for step in count():
        files.whole_files(Path("out"), dict.fromkeys("abc", b"old"), replacing=[])
        status = subprocess.call([sys.executable, "-Sc", WRITES, kind, str(step)], env=environment)
        seen = {path.name: path.read_bytes() for path in Path("out").glob("[!.]*")}
        assert set(seen.values()) in ({b"old"}, {b"new"}, set())
        # Of files that belong together, the last vouches for the rest.
        assert len(seen) == 3 or not (seen if kind == "folder" else "c" in seen)
        if status != -signal.SIGKILL:
            break
    assert (status, set(seen.values())) == (0, {b"new"})
    assert step > 8


@pytest.mark.parametrize(("command", "out"), [("adjust", "out/a.csv"), ("audit", "out")])
def test_a_write_that_runs_out_of_room(annotations, command, out):
    Path("out").mkdir()
    content = 'An earlier page, with "groups.csv"'
    earlier = [Path(save(f"out/{name}", content)) for name in ("a.csv", "audit.html", "groups.csv")]
    population = save("people.csv", margins(gender={"female": 0.5, "male": 0.5}))
    arguments = [
        command,
        save("rows.csv", annotations),
        "--label",
        "rude",
        "--population",
        population,
    ]
    pairflow = Path(sys.executable).with_name("pairflow")
    limited = ["bash", "-c", 'ulimit -f 50; exec "$@"', "-", pairflow, *arguments, "--out", out]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    outcome = subprocess.run(limited, capture_output=True, text=True, env=environment)
    assert outcome.returncode == 2
    assert "Cannot write" in outcome.stderr
    assert {path: path.read_text() for path in Path("out").iterdir()} == dict.fromkeys(
        earlier, content
    )
