"""`pairflow run`, up to the start of Snakemake."""

import subprocess
import sys

import pytest
from support.aligning import command, save

from pairflow import InputError
from pairflow.base.home import HOME, SNAKEFILE
from pairflow.cli.launcher import snakemake_arguments
from pairflow.cli.parser import COMMANDS

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "study=demo LOGGER --cores=all SNAKEFILE"),
        ("keep -c2 --config seeds=1 -n", "study=demo seeds=1 LOGGER SNAKEFILE keep -c2 -n"),
        ("--profile=slurm", f"study=demo LOGGER SNAKEFILE --profile {HOME}/profiles/slurm"),
        ("--config a=1 -c2 -C b=2 c=3", "study=demo a=1 b=2 c=3 LOGGER SNAKEFILE -c2"),
        ("--profile mine", "study=demo LOGGER SNAKEFILE --profile mine"),
        ("-elocal --logger mine", "study=demo SNAKEFILE -elocal --logger mine"),
        ("--config=a=1 -- keep", "study=demo a=1 LOGGER --cores=all SNAKEFILE -- keep"),
    ],
)
def test_the_flags_reach_snakemake(flags, expected):
    expected = expected.replace("SNAKEFILE", f"--snakefile {SNAKEFILE}")
    expected = expected.replace("LOGGER", "--logger=pairflow")
    assert " ".join(snakemake_arguments("demo", flags.split())) == f"--config {expected}"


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


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_shows_its_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        command(name, "--help")
    assert capsys.readouterr().out.startswith(f"usage: pairflow {name}")


def test_help_imports_nothing_heavy():
    code = (
        "import atexit, sys; from pairflow.cli import main\n"
        "atexit.register(lambda: print(sorted({'pydantic', 'numpy'} & set(sys.modules))))\n"
        "main(['--help'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("\n[]\n")
