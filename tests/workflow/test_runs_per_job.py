"""`runs_per_job`, and jobs that wait in Slurm's queue while the study is edited."""

import pandas as pd
import pytest
from support.slurm import wait_until

from pairflow.store.attempts import attempts

ON_SLURM = ["summarise", "--profile", "slurm", "--config"]
SKEWED_CHECKPOINTS = "train/*/*/*/tiny/skewed/*/*/checkpoints/[!.]*"
LIST_RUNS = """
rule list_runs:
    input:
        runs(model="tiny", dataset="skewed", seed=3),
    output:
        "runs.txt",
    shell:
        "ls {input:q} > {output:q}"
"""


@pytest.fixture
def project(fresh, cluster):
    fresh.environment |= cluster.environment
    yield fresh
    set_partitions(cluster, "State=UP", "MaxTime=UNLIMITED")
    cluster.empty_queue()


def set_partitions(cluster, *changes):
    for name in ("cpu", "gpu"):
        cluster.ask("scontrol", "update", f"PartitionName={name}", *changes)


def predictions(project):
    paths = project.results.glob("train/**/predictions.parquet")
    return {path.relative_to(project.results): path.read_bytes() for path in paths}


@pytest.mark.slow
def test_batches_give_the_same_bytes_and_another_size_redoes_nothing(fresh, reference):
    outcome = fresh.tabulate("runs_per_job=2")
    assert outcome.done["train"] == 1
    assert predictions(fresh) == predictions(reference)
    assert fresh.table("metrics").equals(reference.table("metrics"))
    for size in (1, 3):
        text = fresh.snakemake("summarise", "-n", "--config", f"runs_per_job={size}").text
        assert "Nothing to be done" in text and "provenance" not in text


@pytest.mark.slow
def test_a_users_rule_partial_tables_and_kept_models_get_runs_from_batches(finished):
    with (finished.folder / "Snakefile").open("a") as file:
        file.write(LIST_RUNS)
    settings = ["-c2", "--config", "runs_per_job=3", "seeds=1,2,3", "keep_models=tiny"]

    outcome = finished.snakemake("runs.txt", *settings)
    assert outcome.trained == {f"0.3/tiny/skewed/{seed}" for seed in (1, 2, 3)}
    assert "predictions.parquet" in (finished.folder / "runs.txt").read_text()

    finished.snakemake("partial", *settings)
    assert "Partial: 5 of 8 runs" in (finished.results / "partial/report.html").read_text()

    assert finished.snakemake("keep", *settings).done == {
        "train": 1,
        "evaluate": 1,
        "keep": 1,
    }
    assert len(list(finished.results.glob("models/rude/tiny/*/model.safetensors"))) == 6


@pytest.mark.parametrize(("size", "gpu_jobs"), [(1, 2), (2, 1)])
@pytest.mark.slow
def test_queued_jobs_run_as_planned_though_the_study_and_its_data_are_edited(
    project, cluster, reference, annotations, size, gpu_jobs
):
    project.edit("config/config.yaml", "runs_per_job: 1", f"runs_per_job: {size}")
    set_partitions(cluster, "State=DOWN")
    with project.in_background(*ON_SLURM, "device=any") as controller:
        wait_until(lambda: len(cluster.jobs(project.folder)) == gpu_jobs + 1, "the jobs")
        annotations.assign(note="unused").to_csv(project.folder / "annotations.csv", index=False)
        project.set("seeds", [0, 1])
        set_partitions(cluster, "State=UP")
        assert controller.wait(600) == 0, project.said()

    jobs = cluster.jobs(project.folder)
    assert [job["JobState"] for job in jobs] == ["COMPLETED"] * (gpu_jobs + 1)
    assert sum("gpu" in job.get("TresPerJob", "") for job in jobs) == gpu_jobs
    pd.testing.assert_frame_equal(project.table("metrics"), reference.table("metrics"), atol=1e-6)
    project.set("seeds", [1])
    assert project.tabulate().trained == set()


@pytest.mark.slow
def test_a_killed_batch_keeps_its_finished_run_and_resumes_the_next(project, cluster, tmp_path):
    project.set("models", ["tiny"])
    project.set("recipes.tiny", {"encoder": "./encoder", "epochs": 10, "batch_size": 1})
    one_thread = ["--set-threads", "train=1"]
    calm = project.copy(tmp_path / "calm")
    calm.snakemake("summarise", "-c2", *one_thread)

    settings = ["device=any", "runs_per_job=2", "checkpoint_minutes=0.01"]
    with project.in_background(*ON_SLURM, *settings, *one_thread) as controller:
        wait_until(lambda: any(project.results.glob(SKEWED_CHECKPOINTS)), "a checkpoint", 600)
        (note,) = attempts(project.results).values()
        cluster.ask("scancel", note.slurm_job)
        assert controller.wait(600) == 0, project.said()

    killed, retry = cluster.jobs(project.folder)
    assert (killed["JobState"], retry["JobState"]) == ("CANCELLED", "COMPLETED")
    first, second = (project.records()[f"0.3/tiny/{name}/1"] for name in ("adjusted", "skewed"))
    assert (first["slurm_job_id"], first["resumed_at_step"]) == (killed["JobId"], None)
    assert second["slurm_job_id"] == retry["JobId"] and second["resumed_at_step"] > 0
    assert predictions(project) == predictions(calm)
    assert project.table("metrics").equals(calm.table("metrics"))
    assert attempts(project.results) == {}


@pytest.mark.slow
def test_a_batch_is_sized_by_the_rule_train_and_a_fault_of_its_runs_costs_one_job(project, cluster):
    """The GPUs are placeholders. The limit of the partition for `fit` is not the batch's."""
    project.set_site(cpu_partition="cpu")
    cluster.ask("scontrol", "update", "PartitionName=cpu", "MaxTime=5")
    sizes = ["--set-resources", "train:mem_mb=3456", "--set-threads", "train=3"]
    outcome = project.snakemake(*ON_SLURM, "runs_per_job=2", "seeds=1,2", *sizes, succeeds=False)

    jobs = cluster.jobs(project.folder)
    batches = [job for job in jobs if job["Partition"] == "gpu"]
    assert (len(batches), len(jobs)) == (2, 3)
    assert {(job["MinMemoryNode"], job["CPUs/Task"]) for job in batches} == {("3456M", "3")}
    assert all(pd.Timedelta(job["TimeLimit"]) > pd.Timedelta(minutes=10) for job in batches)
    notes = attempts(project.results).values()
    assert {note.slurm_job for note in notes} == {job["JobId"] for job in batches}
    (cause,) = {note.failure for note in notes}
    assert cause.startswith("Every run of the job failed: This job was given a GPU")
    lines = [f"Log: results/small/{note.log}" for note in notes]
    assert (
        "\n".join(["pairflow: 2 jobs of the step `train` failed.", cause, *sorted(lines)])
        in outcome.text
    )
