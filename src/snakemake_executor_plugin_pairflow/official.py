"""All that the executor takes from beyond Snakemake's plugin interface.

pyproject.toml holds Snakemake and its Slurm plugin to the minor versions that the tests run.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as slurm
from snakemake_executor_plugin_slurm_jobstep import get_cpu_setting

from pairflow.control.commands import Command

SnakemakeJob = Any


class RefusalError(Exception):
    """sbatch did not take a job. The message is what it said."""


class OfficialExecutor(slurm.Executor):
    """The Slurm plugin, with names of our own for the private parts that we use."""

    def __init__(self, workflow: Any, logger: Any) -> None:
        # Inside a job of its own the plugin drops every SLURM_ variable, and SLURM_CONF with them.
        if "SLURM_JOB_ID" in os.environ:
            for name in [name for name in os.environ if re.match("SLURM_(?!CONF)", name)]:
                del os.environ[name]
        super().__init__(workflow, logger)
        self._fallback_partition = ""  # Slurm knows its default better than the plugin's guess
        self.array_jobs: set[str] = set()  # arrays report false failures
        self.submitters = self._job_submission_executor

    def additional_general_args(self) -> str:
        """The batch script calls srun, so the node needs no second Snakemake to do that."""
        return ""

    def jobs_for_slurm(self) -> list[SnakemakeJob]:
        return [job for job in self.dag.needrun_jobs() if not job.is_local]

    def comment_of(self, job: SnakemakeJob) -> str:
        wildcards = slurm.get_job_wildcards(job)
        return f"rule_{job.name}" + f"_wildcards_{wildcards}" * bool(wildcards)

    def slurm_log_of(self, job: SnakemakeJob, slurm_id: str) -> Path:
        folder = f"{'group' if job.is_group() else 'rule'}_{job.name}"
        return Path(self.slurm_logdir, folder, slurm.get_job_wildcards(job), f"{slurm_id}.log")

    def sbatch(self, job: SnakemakeJob, flags: list[str], script: str) -> str:
        """Returns Slurm's id of the job. `flags` outrank those that the plugin chooses."""
        slurm.validate_slurm_extra(job)
        (log := self.slurm_log_of(job, "%j")).parent.mkdir(parents=True, exist_ok=True)
        places = {
            "run_uuid": self.run_uuid,
            "slurm_logfile": log,
            "comment_str": self.comment_of(job),
            "account": "",  # the plugin would guess one, with tools that a site may close
            "partition": self.get_partition_arg(job),
            "workdir": self.workflow.workdir_init,
        }
        call = slurm.get_submit_command(job, places, self.executor_settings, self._failed_nodes)
        command = f"{call} {shlex.join(flags)} /dev/stdin"
        answer = subprocess.run(command, shell=True, input=script, capture_output=True, text=True)
        if answer.returncode:
            lines = answer.stderr.strip().splitlines()
            raise RefusalError("; ".join(line.removeprefix("sbatch: error: ") for line in lines))
        said = answer.stdout
        return str(slurm.validate_or_get_slurm_job_id(said.strip().split(";")[0], said))


def cpu_flags(job: SnakemakeJob) -> list[str]:
    """For srun, which does not inherit them from sbatch."""
    has_gpu = bool(job.resources.get("gpu")) or "gpu" in job.resources.get("gres", "")
    return str(get_cpu_setting(job, has_gpu)).split()


def command_of(job: SnakemakeJob) -> Command | None:
    """None for a user's own rule, and for a group of jobs."""
    command = None if job.is_group() else job.params.get("stage")
    return command if isinstance(command, Command) else None


def shell_command_of(job: SnakemakeJob) -> str:
    return str(job.shellcmd)


def has_retries(job: SnakemakeJob) -> bool:
    return bool(job.attempt <= job.restart_times)


def forgo_retries(job: SnakemakeJob) -> None:
    job.attempt = job.restart_times + 1
