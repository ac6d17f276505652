"""The release's command lines, on its own files and kept models, give what they gave then."""

import shlex
from pathlib import Path

import pytest
import yaml
from support.aligning import command
from support.released import RELEASED, assert_same_table, assert_table_holds, unpack

LINES = (RELEASED / "commands.txt").read_text().splitlines()


@pytest.mark.parametrize("line", LINES, ids=lambda line: Path(line.split()[-1]).name)
def test_a_command_line_of_the_release(line, tmp_path, monkeypatch):
    monkeypatch.chdir(unpack(tmp_path))
    name, *flags = shlex.split(line)
    if name == "init":
        assert command(name, *flags) == 0
        new, old = (
            yaml.safe_load(Path(name).read_text()) for name in ("study.yaml", "out/study.yaml")
        )
        for later in ("recalibrated", "softened"):
            del new["datasets"][later]
        assert new == old | {"precision": "mixed"}
        return
    old = Path(flags[-1])
    assert command(name, *flags[:-1], new := Path(old.name)) == 0
    if name == "adjust" and old.suffix != ".parquet":  # whose bytes name the writer
        assert new.read_bytes() == old.read_bytes()
    elif name == "audit":
        assert len(tables := list(old.iterdir())) == 10
        for table in tables:
            assert_table_holds(new / table.name, table, 1e-6)
    else:
        assert_same_table(new, old, 0 if name == "adjust" else 1e-6)
