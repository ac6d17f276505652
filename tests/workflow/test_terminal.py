"""What a workflow prints under pairflow's logger, to a file and at a terminal."""

import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from support.project import Project

SHORT = ("--cores=2", "--logger=pairflow")
OWN_RULES = """
rule mended:
    output: "mended"
    retries: 1
    shell: "test -e tried && touch {output} || (touch tried; exit 1)"

rule broken:
    output: "broken"
    log: "broken.log"
    shell: "exit 3"

rule forgetful:
    output: "forgotten"
    shell: "true"

rule slow:
    output: "{name}.slow"
    log: "{name}.log"
    shell:
        "echo '2026-01-01 10:00:00 Warning: the CPU is used' > {log}; seq 9000 >> {log};"
        "printf '2026-01-01 10:00:10 step 5 of 9 [red] \\\\033]0;title' >> {log};"
        "until test -e seen; do sleep 0.1; done; touch {output}"
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "Snakefile").write_text(OWN_RULES)
    return Project(tmp_path)


def test_a_study_prints_its_stages_and_ends_with_the_finding_and_the_report(reference, finished):
    text = (reference.folder / "printed.txt").read_text()
    (answer,) = reference.results.glob("report/*/answer.json")
    ending = (
        "\n".join(json.loads(answer.read_text())) + "\n\nThe report is results/small/report.html\n"
    )
    assert text.endswith(ending) and len(ending.split()) > 20
    assert len(text.splitlines()) <= 25 and max(map(len, text.splitlines())) < 600
    finished_stages = re.findall(r"^[\d:]+ (.*): (\d+) of \2 jobs? done$", text, re.M)
    assert [name for name, _ in finished_stages] == [
        "Preparing the data",
        "Training",
        "Scoring",
        "Writing the results",
    ]
    (log,) = reference.snakemake_logs()
    assert log.name in text
    jobs = log.read_text().count("Finished jobid") - 1  # less the rule `all`
    assert sum(int(count) for _, count in finished_stages) == jobs

    again = finished.snakemake(*SHORT).text
    assert again.startswith("Nothing to be done") and again.endswith(ending)


def test_runs_that_the_check_spares_are_not_counted(finished):
    """Other bytes give the data a new key, and the runs then turn out to have the same examples."""
    with (finished.folder / "annotations.csv").open("a") as file:
        file.write("\n")
    outcome = finished.snakemake("summarise", *SHORT)
    assert outcome.text.count("The report in results/small is still that of earlier settings") == 1
    assert "train    " in outcome.full and not outcome.trained
    assert "Training" not in outcome.text and re.search(r"Scoring: (\d+) of \1 jobs", outcome.text)


def test_a_mistyped_column_is_one_paragraph(fresh):
    fresh.set("tasks", ["rdue"])
    outcome = fresh.snakemake(*SHORT, succeeds=False)
    assert len(outcome.text.splitlines()) <= 15
    what, why, log = outcome.text.rpartition("\n\n")[2].splitlines()
    assert what == "pairflow: A job of the step `ingest` failed." and "Did you mean 'rude'?" in why
    assert why in (fresh.folder / log.removeprefix("Log: ")).read_text()
    assert "Error in rule ingest" in outcome.full and "Error in rule" not in outcome.text


def test_the_failure_of_a_users_rule_is_told_unless_a_retry_mends_it(own):
    flags = [*SHORT, "--keep-going", "--latency-wait=0"]
    text = own.snakemake("mended", "broken", "forgotten", *flags, succeeds=False).text
    assert "mended: 1 of 1 job done\n" in text and "`mended` failed" not in text
    assert text.count("The job `broken` failed.") == 1 and text.endswith("Log: broken.log\n")
    assert "MissingOutputException in rule forgetful" in text


@pytest.mark.parametrize("flag", ["--dry-run", "--verbose"])
def test_a_dry_run_or_a_flag_gives_snakemakes_own_output(own, flag):
    text = own.snakemake("mended", *SHORT, flag).text
    assert "Building DAG" in text and "rule mended:" in text and "job done" not in text


def test_a_terminal_shows_each_jobs_last_line_in_place(own):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "snakemake", "a.slow", *SHORT]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "NO_COLOR": "1"}
    shown = b""
    with subprocess.Popen(
        ["timeout", "120", *command], cwd=own.folder, env=environment, stderr=theirs
    ):
        os.close(theirs)
        with suppress(OSError):  # at the end of a terminal's output
            while True:
                shown += os.read(ours, 4096)
                if b"step 5" in shown:
                    (own.folder / "seen").touch()
    os.close(ours)
    text = shown.decode()
    assert "  slow a: step 5 of 9 [red] ?]0;title" in text and "Warning: the CPU is used" in text
    last_picture = text.rpartition("\x1b[2K")[2]  # after the last line that was erased
    assert "1 of 1 job done" in last_picture and "step 5" not in last_picture
