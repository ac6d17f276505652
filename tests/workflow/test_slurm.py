"""The workflow through the official executor plugin, on a real Slurm."""

import pandas as pd
import pytest
from support.slurm import GPU_TYPE

PROFILE = ("--profile", "slurm")


@pytest.fixture
def project(fresh, cluster):
    fresh.environment |= cluster.environment
    return fresh


def of_rule(rule, jobs):
    return [job for job in jobs if job["Comment"].startswith(f"rule_{rule}_")]


def test_a_study_finishes_with_one_gpu_per_run_and_the_local_metrics(project, cluster, reference):
    project.edit("config/config.yaml", "gpu_type: null", f"gpu_type: {GPU_TYPE}")
    project.snakemake(*PROFILE, "--config", "device=any")

    jobs = cluster.jobs(project.folder)
    train, (fit,) = of_rule("train", jobs), of_rule("fit", jobs)
    assert (len(train), len(jobs)) == (2, 3)
    assert {job["JobState"] for job in jobs} == {"COMPLETED"}
    assert {(job["Partition"], job["TresPerJob"]) for job in train} == {
        ("gpu", f"gres:gpu:{GPU_TYPE}:1")
    }
    assert fit["Partition"] == "cpu"
    assert "gpu" not in str(fit.values()).replace(str(project.folder), "")
    recorded = {record["slurm_job_id"] for record in project.records().values()}
    assert recorded == {job["JobId"] for job in jobs}
    pd.testing.assert_frame_equal(project.table("metrics"), reference.table("metrics"), atol=1e-6)
    assert project.snakemake(*PROFILE, "-n", "--config", "device=any").listed == {}


def test_a_job_that_cannot_use_its_gpu_fails_and_its_retry_asks_for_more(project, cluster):
    outcome = project.snakemake(
        *PROFILE, "--retries", "1", "--config", "datasets=skewed", succeeds=False
    )

    ending = outcome.text[-1500:]
    assert "was given a GPU and cannot use it" in ending
    assert "train failed; its log is results/small/logs/train/rude/all/0.3/tiny/skewed" in ending
    assert outcome.trained == {"0.3/linear/skewed/none"}
    first, second = sorted(
        of_rule("train", cluster.jobs(project.folder)), key=lambda job: int(job["JobId"])
    )
    assert pd.Timedelta(second["TimeLimit"]) == 2 * pd.Timedelta(first["TimeLimit"])
    memory = [int(job["MinMemoryNode"].removesuffix("M")) for job in (first, second)]
    assert memory[1] == 2 * memory[0]


def test_device_cpu_serves_a_cluster_with_no_gpu_partition(finished, cluster):
    finished.environment |= cluster.environment
    finished.edit("config/config.yaml", "gpu_partition: gpu", "gpu_partition: absent")
    finished.edit("config/config.yaml", "account: null", "account: lab")
    finished.snakemake(*PROFILE, "--config", "device=cpu", "seeds=2", "datasets=skewed")

    (job,) = cluster.jobs(finished.folder)
    assert (job["Partition"], job["Account"], job.get("TresPerJob")) == ("cpu", "lab", None)


def test_a_missing_partition_is_reported_once_before_anything_is_submitted(project, cluster):
    project.edit("config/config.yaml", "gpu_partition: gpu", "gpu_partition: volta")
    outcome = project.snakemake(*PROFILE, succeeds=False)

    assert outcome.status == 2
    assert outcome.text.count("no partition 'volta'") == 1
    assert "cpu, gpu, urgent" in outcome.text
    assert (outcome.done, cluster.jobs(project.folder)) == ({}, [])
