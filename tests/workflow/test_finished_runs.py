"""Only `pairflow clean` deletes a finished run, whatever Snakemake is told."""

import re
import shutil

import pandas as pd
from support.looking import holding_the_lock, said

PATCHES = ["force", "ignore_changed_inputs", "keep_handlers"]


def files_of_runs(project):
    paths = filter(lambda path: path.is_file(), (project.results / "train").rglob("*"))
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}


def test_with_no_patch_runs_outlast_edited_rules_flags_and_lost_records(finished, reference):
    with (finished.folder / "workflow/rules/internals.smk").open("a") as file:
        file.writelines(f"\n{patch} = lambda *arguments, **options: None\n" for patch in PATCHES)
    before = files_of_runs(finished)
    for rules in ("train", "examples"):
        finished.edit(f"workflow/rules/{rules}.smk", "{params.stage} ", "{params.stage}  ")

    outcome = finished.tabulate()
    assert outcome.done == {"examples": 1, "evaluate": 2, "summarise": 1}
    forced = finished.snakemake("summarise", "-c2", "--forceall", "--forcerun", "train", "fit")
    assert forced.done["ingest"] == 1 and not {"train", "fit"} & forced.listed.keys()
    shutil.rmtree(finished.folder / ".snakemake")
    assert finished.tabulate().done == {}
    finished.snakemake("-c1", "--delete-all-output")

    assert files_of_runs(finished) == before and len(finished.records()) == 4
    assert finished.table("metrics").equals(reference.table("metrics"))


def test_clean_deletes_the_chosen_runs_and_the_next_start_trains_those(finished, reference):
    def clean(*flags, status=0):
        chosen = ["--runs", "model=linear", "--runs", "dataset=skewed"]
        return said(finished.folder, "clean", "small.yaml", *chosen, *flags, status=status)

    (run,) = finished.results.glob("train/**/linear/skewed/1/none/*")
    (run / "notes.txt").write_text("mine")
    # A copy under a former name would serve in the run's place.
    copy = shutil.copytree(run, run.parents[3] / "former/1/none" / run.name)
    listed = clean()
    assert all(str(path.relative_to(finished.folder)) in listed for path in (run, copy))
    with holding_the_lock(finished.results):
        clean("--yes", status=2)
    assert len(finished.records()) == 5

    clean("--yes")
    assert finished.records().keys() == reference.records().keys() - {"0.3/linear/skewed/none"}
    assert "No finished run" in clean("--yes")
    outcome = finished.tabulate()
    assert outcome.done == {"fit": 1, "evaluate": 1, "summarise": 1}
    assert outcome.trained == {"0.3/linear/skewed/none"}
    assert (run / "notes.txt").read_text() == "mine"
    pd.testing.assert_frame_equal(finished.table("metrics"), reference.table("metrics"))


def test_clean_deletes_no_run_on_a_slip_or_while_the_keys_are_unknown(finished):
    def refusal(choice):
        return said(finished.folder, "clean", "small.yaml", "--runs", choice, "--yes", status=2)

    assert "Did you mean 'linear'" in refusal("model=liner")
    assert "Did you mean 'model'" in refusal("models=linear")
    assert "KEY=VALUE" in refusal("model=")
    shutil.rmtree(finished.results / "check")
    assert "`check`" in refusal("model=linear")
    assert len(finished.records()) == 4


def test_runs_are_never_scored_against_examples_that_came_out_differently(finished):
    """Here a stage's output is changed under its key, as a download with no checksum can be."""
    (record,) = finished.results.glob("examples/**/record.json")
    record.write_text(re.sub(r'(?<="content": ")[^"]+', "other", record.read_text()))
    tables = (finished.results / "tables/metrics.csv").read_bytes()
    flags = ["summarise", "-c2", "--forcerun", "summarise"]
    assert "`check` and `evaluate`" in finished.snakemake(*flags, succeeds=False).text
    assert (finished.results / "tables/metrics.csv").read_bytes() == tables
