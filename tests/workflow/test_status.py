"""`pairflow status` on real results, against what Snakemake and Slurm then do."""

import json
import shutil
import time
from pathlib import Path

import pandas as pd
import pytest
from support.looking import by_run, holding_the_lock, said, snapshot, status_of
from support.project import Project
from support.released import unpack
from support.slurm import wait_until

from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.overrides import settings_of
from pairflow.planning.run_jobs import Plan
from pairflow.store.attempts import Attempt, record

TINY = ["tiny/adjusted/1", "tiny/skewed/1"]
LINEAR = ["linear/adjusted/None", "linear/skewed/None"]
SHARES = {"A": {"share": 0.25, "shift": -1}, "B": {"share": 0.75, "shift": 1}}


def reasons(project, *settings):
    return by_run(status_of(project.folder, *settings), "again", "why")


def jobs_foretold(project):
    cost = status_of(project.folder)["to_do"]
    jobs = cost["local_jobs"] | {"train": cost["gpu_jobs"], "fit": cost["cpu_jobs"]}
    return {rule: count for rule, count in jobs.items() if count}


def test_a_finished_study_that_was_moved_has_each_runs_folder(finished):
    before = snapshot(finished.folder)
    status = status_of(finished.folder)
    assert by_run(status, "state") == dict.fromkeys(TINY + LINEAR, "finished")
    for name, folder in by_run(status, "folder").items():
        (predictions,) = finished.results.glob(
            "train/*/*/*/{}/{}/1/*/*/predictions.parquet".format(*name.split("/"))
        )
        assert Path(folder) == predictions.parent
    listed = {str(finished.results / folder) for folder in finished.table("runs")["folder"]}
    assert listed == set(by_run(status, "folder").values())
    assert "Nothing is left to do" in said(finished.folder, "status", "small.yaml")
    assert snapshot(finished.folder) == before


@pytest.mark.parametrize(
    ("key", "value", "runs", "again", "why"),
    [
        ("recipes.tiny.learning_rate", 5e-5, TINY, "yes", "learning_rate: 0.01 → 5e-5"),
        ("recipes.linear.ngrams", [1, 2], LINEAR, "yes", "ngrams: [2, 5] → [1, 2]"),
        ("precision", "mixed", TINY, "yes", "precision: fp32 → mixed"),
        ("keep_models", ["linear"], LINEAR, "yes", "keep_models: linear added"),
        ("split.test", [131, 159], TINY + LINEAR, "maybe", "split.test: [131, 160] → [131, 159]"),
        (
            "datasets.skewed.pool.B",
            2,
            [TINY[1], LINEAR[1]],
            "maybe",
            "datasets.skewed.pool.B: 3 → 2",
        ),
        ("seeds", [1, 2], [], None, None),
    ],
)
def test_a_changed_setting_is_named_for_the_runs_that_it_reaches(
    finished, key, value, runs, again, why
):
    finished.set(key, value)
    assert reasons(finished) == dict.fromkeys(runs, (again, [why]))


def test_changed_files_and_code_are_named(finished):
    finished.edit("encoder/config.json", "{", '{"note": 1, ')
    assert reasons(finished) == dict.fromkeys(TINY, ("yes", ["the files in encoder changed"]))
    with (finished.folder / "annotations.csv").open("a") as file:
        file.write("\n")
    assert reasons(finished)[LINEAR[0]] == ("maybe", ["annotations.csv changed"])
    (run,) = finished.results.glob("train/**/linear/skewed/1/none/*")
    run.rename(run.with_name("0" * 16))  # the same record under another key
    assert reasons(finished)[LINEAR[1]] == ("yes", ["the code that trains it changed"])


def test_what_it_foretells_is_what_snakemake_does(finished):
    finished.set("simulation.types", SHARES)
    why = ["simulation.types.A.share: 0.5 → 0.25", "simulation.types.B.share: 0.5 → 0.75"]
    assert reasons(finished) == dict.fromkeys([TINY[0], LINEAR[0]], ("maybe", why))
    finished.snakemake("check", "--cores", "2")
    assert reasons(finished) == dict.fromkeys([TINY[0], LINEAR[0]], ("yes", why))
    assert jobs_foretold(finished) == finished.snakemake("-n").listed


def test_the_time_left_follows_finished_runs_and_the_jobs_at_work(finished):
    for path in finished.results.glob("train/**/tiny/**/run.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"seconds": 600}))
    finished.set("seeds", [1, 2, 3, 4])
    assert status_of(finished.folder)["time_left"]["seconds"] == 6 * 600

    settings = settings_of(
        str(finished.folder / "small.yaml"), [f"results={finished.results.parent}"]
    )
    for run in Plan(DataJobs(settings)).select_runs(seed=2):
        output = str(run.output.relative_to(finished.results))
        record(finished.results, Attempt("train", output, "log", time.time()))
    with holding_the_lock(finished.results):
        seconds = status_of(finished.folder)["time_left"]["seconds"]
    assert 2 * 600 < seconds <= 3 * 600  # two at a time, less what those have spent


def test_a_second_study_file_of_the_same_name_is_refused(finished):
    (other := finished.folder / "b").mkdir()
    (other / "small.yaml").write_text((finished.folder / "config/studies/demo.yaml").read_text())
    before = snapshot(finished.results)
    outcome = finished.run("study=b/small.yaml", succeeds=False)
    assert (outcome.status, outcome.text.count("--config results=FOLDER")) == (2, 1)
    assert snapshot(finished.results) == before


@pytest.mark.slow
def test_a_local_study_from_its_start_through_a_failed_step(fresh):
    def states():
        return by_run(status_of(fresh.folder), "state")

    foretold = jobs_foretold(fresh)
    fresh.set("split.test", [900, 999])
    fresh.run(succeeds=False)
    (step,) = status_of(fresh.folder)["steps"]
    assert step["state"] == "failed"
    assert step["cause"] in Path(step["log"]).read_text()

    fresh.set("split.test", [131, 160])
    shutil.rmtree(fresh.results)
    with fresh.in_background("--cores", "2") as controller:
        wait_until(lambda: states()[TINY[0]] == "running", "a run", 900)
        assert "Another Snakemake" in said(fresh.folder, "clean", "small.yaml", "--yes", status=2)
        assert controller.wait(900) == 0
    assert set(states().values()) == {"finished"}
    assert fresh.said().count("Finished jobid") - 1 == sum(foretold.values())  # less the rule `all`


@pytest.mark.slow
def test_the_releases_runs_are_finished_once_checked_and_outlast_a_clean(tmp_path):
    project = Project.clone(unpack(tmp_path / "project"), "small")
    project.snakemake("check", "-c2", "--config", "study=small.yaml")
    assert set(by_run(status_of(project.folder), "state").values()) == {"finished"}
    assert "small/examples/" in said(project.folder, "clean", "small.yaml", "--yes")
    assert project.run("study=small.yaml").trained == set()


@pytest.mark.slow
def test_on_slurm_with_a_failed_a_running_and_a_changed_run(fresh, cluster, monkeypatch):
    project, folder, command = fresh, fresh.folder, ["--profile", "slurm", "--config", "device=any"]
    project.environment |= cluster.environment
    for name, value in (cluster.environment | {"SQUEUE_PARTITION": "urgent"}).items():
        monkeypatch.setenv(name, value)
    gate = "until [ -e go ] || [ -e go-$SLURM_JOB_ID ]; do sleep 0.2; done"
    project.edit("config/config.yaml", "before_job: []", f"before_job: {json.dumps([gate])}")
    project.set("seeds", [1, 2])

    def now(*fields):
        return by_run(status_of(folder, "device=any"), *fields)

    def slurms(field="JobState"):
        return {job["JobId"]: job[field] for job in cluster.jobs(folder)}

    assert list(now("state").values()) == ["waiting"] * 6
    project.snakemake("check", "--cores", "2")
    cost = status_of(folder, "device=any")["to_do"]
    (table,) = project.results.glob("examples/**/adjusted-1.parquet")
    intact = table.read_bytes()
    shutil.copy(table.with_name("skewed-1.parquet"), table)  # so its three runs fail

    with project.in_background(*command):
        # Each job waits at its gate, and the node has room for only some.
        wait_until(lambda: len(now("slurm_job")) == 6, "the jobs", 900)
        names = {"RUNNING": "running", "PENDING": "queued"}
        wait_until(lambda: {"running", "queued"} == set(now("state").values()), "a full node")
        wait_until(
            lambda: (
                dict(now("slurm_job", "state").values())
                == {job: names[state] for job, state in slurms().items()}
            ),
            "Slurm's own states",
            30,
        )
        hours = pd.to_timedelta(list(slurms("TimeLimit").values())).sum().total_seconds() / 3600
        assert cost["gpu_hours"] + cost["cpu_hours"] == pytest.approx(hours, abs=0.011)
        assert (cost["gpu_jobs"], cost["cpu_jobs"]) == (4, 1)
        assert sorted(slurms("Partition").values()) == ["cpu", *["gpu"] * 4]
        assert "Another Snakemake" in said(folder, "clean", "small.yaml", "--yes", status=2)

        held = now("slurm_job")["tiny/skewed/2"]
        for job in slurms().keys() - {held}:
            (folder / f"go-{job}").touch()
        ended = ["COMPLETED", "FAILED", "FAILED", "FAILED", "RUNNING"]
        wait_until(lambda: sorted(slurms().values()) == ended, "all but one to end", 900)
        expected = dict.fromkeys(["tiny/adjusted/1", "tiny/adjusted/2", LINEAR[0]], "failed")
        expected |= {TINY[1]: "finished", LINEAR[1]: "finished", "tiny/skewed/2": "running"}
        assert now("state") == expected
        for name, (cause, log) in now("cause", "log").items():
            if expected[name] == "failed":
                assert "is not what this run was planned for" in cause
                assert cause in Path(log).read_text()

        study = (folder / "small.yaml").read_text()
        project.set("recipes.linear.c", 3)
        assert now("state") == expected | dict.fromkeys(LINEAR, "waiting")
        assert now("again", "why") == {LINEAR[1]: ("yes", ["c: 10 → 3"])}
        text = said(folder, "status", "small.yaml", "--config", "device=any")
        assert f"seed 2 (Slurm job {held})" in text
        assert "1 run of linear on skewed will run again: c: 10 → 3" in text
        (folder / "small.yaml").write_text(study)

    # The controller is killed, and one job is left.
    assert not status_of(folder)["has_controller"]
    assert now("state") == expected
    assert "still in Slurm's queue: 1" in said(folder, "clean", "small.yaml", "--yes", status=2)
    (folder / "go").touch()
    wait_until(lambda: slurms()[held] == "COMPLETED", "the last job", 900)
    assert now("state") == expected | {"tiny/skewed/2": "finished"}

    table.write_bytes(intact)
    project.snakemake("--unlock")
    assert project.snakemake(*command).trained == {
        *("0.3/tiny/adjusted/1", "0.3/tiny/adjusted/2", "0.3/linear/adjusted/none")
    }
    assert set(now("state").values()) == {"finished"}
    assert "Nothing is left to do" in said(folder, "status", "small.yaml")
