"""`pairflow run`, up to the start of Snakemake."""

import subprocess
import sys

import pytest
from support.aligning import command, save

from pairflow import InputError
from pairflow.base.home import HOME
from pairflow.cli.launcher import snakemake_arguments

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "--cores=all --config study=demo"),
        ("-c2 --config seeds=1 -n", "-c2 --config study=demo seeds=1 -n"),
        ("--profile=slurm", f"--profile {HOME}/profiles/slurm --config study=demo"),
        ("--config a=1 -c2 -C b=2 c=3", "--config study=demo a=1 b=2 c=3 -c2"),
        ("--profile mine", "--profile mine --config study=demo"),
    ],
)
def test_the_flags_reach_snakemake(flags, expected):
    assert " ".join(snakemake_arguments("demo", flags.split())[2:]) == expected


@pytest.mark.parametrize("flags", ["-c2 --cores 4", "--until split -n --until=weigh"])
def test_a_flag_that_snakemake_would_drop_is_refused(flags):
    with pytest.raises(InputError, match="is given twice"):
        snakemake_arguments("demo", flags.split())


@pytest.mark.parametrize("flags", [["--configfile", "deep.yaml"], ["--configfiles=deep.yaml"]])
def test_a_configfile_past_the_limits_is_refused(flags, capsys, monkeypatch, in_empty_folder):
    monkeypatch.setattr("os.execv", lambda *_: pytest.fail("Snakemake was started"))
    save("deep.yaml", "[" * 3000)
    assert command("run", "demo", *flags) == 2
    assert "100 levels of nesting" in capsys.readouterr().err


def test_help_imports_nothing_heavy():
    code = (
        "import atexit, sys; from pairflow.cli import main\n"
        "atexit.register(lambda: print(sorted({'pydantic', 'numpy'} & set(sys.modules))))\n"
        "main(['--help'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("\n[]\n")
