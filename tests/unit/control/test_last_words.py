"""However large a study is, its log file and its closing message stay short."""

import io
import logging

from pairflow.control.closing import failures
from pairflow.store.attempts import Attempt
from snakemake_logger_plugin_pairflow.narrator import Narrator
from snakemake_logger_plugin_pairflow.screens import LogFile


def lines_for(runs, seconds_each):
    narrator = Narrator(LogFile(stream := io.StringIO()), logging.LogRecord.getMessage)

    def tell(when, **fields):
        narrator.hear(logging.makeLogRecord({"created": when, **fields}))

    tell(0, event="run_info", stats={"train": runs, "total": runs})
    for run in range(runs):
        when = run * seconds_each
        tell(when, event="job_info", jobid=run, rule_name="train", wildcards={}, log=[])
        tell(when, msg="The job reached its time limit. It is tried again.")
        tell(when + seconds_each, event="job_finished", job_id=run)
    narrator.finish()
    return stream.getvalue().splitlines()


def test_a_long_stage_gets_a_line_per_tenth_and_a_quick_one_only_its_ends():
    def counts(lines):
        return [int(line.split()[2]) for line in lines if "Training" in line]

    assert counts(lines_for(480, 600)) == list(range(0, 481, 48))
    assert counts(lines_for(480, 0.1)) == [0, 480]


def test_a_trouble_of_many_jobs_is_told_once():
    assert sum("time limit" in line for line in lines_for(480, 600)) == 1


def test_many_failures_end_in_a_few_paragraphs_that_count_them_all(tmp_path):
    failed = [
        Attempt("train", f"run{run}", f"{run:03}.log", 0, failure=f"Cause {run % 8}.")
        for run in range(480)
    ]
    (tmp_path / "000.log").write_text("Cause 0.")
    paragraphs = list(failures([Attempt("fit", "stopped", "0.log", 0), *failed], tmp_path))
    assert paragraphs[0].splitlines()[:3] == [
        "pairflow: 60 jobs of the step `train` failed.",
        "Cause 0.",
        f"Log: {tmp_path / '000.log'}",
    ]
    assert paragraphs[3].startswith("301 jobs failed for other causes") and len(paragraphs) == 5
