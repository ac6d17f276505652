"""The tries of one of a study's jobs: what each asks for, and whether another can help."""

import os
import time
from collections import Counter
from pathlib import Path

from pairflow.base.disk import fault_in_writing_to
from pairflow.cluster.failures import Ending, Failure, diagnose, tail
from pairflow.cluster.slurm import longest_in
from pairflow.control.commands import StageCommand
from pairflow.store import attempts
from pairflow.store.layout import write_marker
from snakemake_executor_plugin_pairflow.official import SnakemakeJob, has_retries


def partition_limit(job: SnakemakeJob, partition_minutes: dict[str, float]) -> float:
    """The minutes that the job's partition allows. A partition that does not exist is refused."""
    asked = job.resources
    setting = "gpu_partition" if asked.get("gpu") or asked.get("gres") else "cpu_partition"
    return longest_in(str(asked.get("slurm_partition") or ""), setting, partition_minutes)


class Tries:
    def __init__(
        self, job: SnakemakeJob, command: StageCommand, slurm_name: str, most_minutes: float
    ) -> None:
        self.job, self.command, self.slurm_name = job, command, slurm_name
        self.results, self.log = command.settings.results, Path(job.log[0])
        self.most_minutes = min(most_minutes, command.settings.config.slurm.max_minutes)
        self.shortages: Counter[str | None] = Counter()  # how often it ran out of time, or memory
        self.began = time.time()

    def begin(self) -> None:
        self.log.unlink(missing_ok=True)  # an earlier failure must not pass for this one's
        self.began = time.time()
        self.note()

    def minutes(self) -> int | None:
        """The time to ask for, within the partition's limit. None if the user has fixed it."""
        if not self._is_estimate("runtime"):
            return None
        return int(min(self.command.minutes * 2 ** self.shortages["time"], self.most_minutes))

    def memory_mb(self) -> int | None:
        """None if the user has fixed the memory."""
        if not self._is_estimate("mem_mb") or self.job.resources.get("mem_mb_per_cpu"):
            return None
        return int(self.command.memory_mb * 2 ** self.shortages["memory"])

    def finish_if_done(self) -> bool:
        """Runs appear whole, so a job whose runs are there has succeeded, however it ended."""
        if is_done := self.command.job.made_once is not None and self.command.job.is_done():
            write_marker(Path(self.job.output[0]))
        return is_done

    def failure(self, ending: Ending) -> Failure:
        return diagnose(tail(self.log), ending, fault_in_writing_to(self.log.parent))

    def earns_retry(self, failure: Failure) -> bool:
        # A retry with the same time limit resumes from a checkpoint, and so can finish. One
        # with the same memory would fail again.
        is_futile = failure.mended_by == "memory" and self.memory_mb() is None
        self.shortages[failure.mended_by] += 1
        return has_retries(self.job) and failure.mended_by is not None and not is_futile

    def note(
        self, slurm_job: str | None = None, log: Path | None = None, failure: str | None = None
    ) -> None:
        planned = self.command.job
        attempt = attempts.Attempt(
            planned.rule,
            self._within_results(planned.output),
            self._within_results(self.log),
            self.began,
            self.slurm_name,
            slurm_job,
            slurm_log=str(log.absolute()) if log else None,
            failure=failure,
            runs=[self._within_results(run.output) for run in planned.runs or ()],
        )
        attempts.record(self.results, attempt)

    def forget(self) -> None:
        attempts.forget(self.results, self._within_results(self.command.job.output))

    def _is_estimate(self, resource: str) -> bool:
        if not self.command.job.workload:
            return False
        estimate = self.command.minutes if resource == "runtime" else self.command.memory_mb
        return bool(self.job.resources.get(resource) == estimate)

    def _within_results(self, path: Path) -> str:
        return os.path.relpath(path, self.results)
