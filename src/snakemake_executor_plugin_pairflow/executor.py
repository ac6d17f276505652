"""Submit jobs, watch them, and stop them."""

import shlex
import sys
import threading
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

from pairflow.base.errors import InputError
from pairflow.cluster import site, slurm
from pairflow.cluster.batch_script import LAST_WORDS, state_in_log
from pairflow.cluster.failures import NEVER_BEGAN, Ending, tail
from pairflow.cluster.queue import LONGEST_PAUSE, NoAnswer, SlurmJob, ask, jobs_named, pause_after
from pairflow.control.commands import StageCommand
from pairflow.control.messages import one_message
from snakemake_executor_plugin_pairflow import official, scripts
from snakemake_executor_plugin_pairflow.official import RefusalError, SnakemakeJob
from snakemake_executor_plugin_pairflow.tries import Tries, partition_limit

SETTLING_SECONDS = 90  # after an outage, Slurm may start a job and then refuse its step


@dataclass
class Sent:
    """A job that Slurm has taken."""

    id: str
    log: Path
    submitted_at: float
    unexplained_since: float | None = None  # when it left the queue with no ending in its log


class PatientExecutor(official.OfficialExecutor):
    def __init__(self, workflow: Any, logger: Any) -> None:
        self.tries: dict[SnakemakeJob, Tries] = {}  # of a study's jobs, and not of a user's rules
        self.under_way: set[SnakemakeJob] = set()
        self.known_ids: set[str] = set()
        self.clusters: set[str] = set()  # that jobs have named in their resources
        self.settled_at = float("-inf")
        self.first_submitted_at = 0.0
        self.warned: set[str] = set()
        self.room = threading.Condition()  # notified when a job ends, which may make room
        self.is_stopping = False
        super().__init__(workflow, logger)
        site.is_heeded = True
        with one_message():
            _refuse_flags_of_the_official_plugin()
            jobs = [job for job in self.jobs_for_slurm() if _stage_of(job)]
            self.partition_minutes = slurm.partition_minutes() if jobs else {}
            for job in jobs:
                partition_limit(job, self.partition_minutes)

    def warn_once(self, message: str) -> None:
        if message not in self.warned:
            self.warned.add(message)
            self.logger.warning(message)

    def queue(self) -> dict[str, SlurmJob] | None:
        """This workflow's jobs in Slurm's queue, or None while Slurm does not answer."""
        away = "Slurm does not answer. The jobs go on, and the workflow waits for it."
        try:
            jobs = jobs_named(self.run_uuid, *self._cluster_flags())
        except NoAnswer as error:
            self.logger.debug(str(error))
            self.warn_once(away)
            self.settled_at = time.monotonic() + SETTLING_SECONDS
            return None
        self.warned.discard(away)
        return jobs

    def _cluster_flags(self) -> list[str]:
        return [f"--clusters={','.join(self.clusters.copy())}"] if self.clusters else []

    # Submitting.

    def run_jobs(self, jobs: list[SnakemakeJob]) -> None:
        with one_message():
            for results in site.claimed:
                slurm.note_job_name(results, self.run_uuid)
        for job in jobs:
            self.under_way.add(job)
            if (command := _stage_of(job)) and job not in self.tries:
                self._follow(job, command)
        super().run_jobs(jobs)

    def _follow(self, job: SnakemakeJob, command: StageCommand) -> None:
        with one_message():
            # `check` can add jobs, so a start with none for Slurm may need the limits now.
            self.partition_minutes = self.partition_minutes or slurm.partition_minutes()
            limit = partition_limit(job, self.partition_minutes)
        self.tries[job] = Tries(job, command, self.run_uuid, limit)

    def run_job(self, job: SnakemakeJob) -> None:
        """This runs in a thread, where an error would be lost and leave Snakemake waiting."""
        try:
            if tries := self.tries.get(job):
                if tries.finish_if_done():  # as when a killed controller's job has ended since
                    return self._succeed(SubmittedJobInfo(job))
                tries.begin()
            self._submit_patiently(job)
        except Exception as error:
            self._fail(SubmittedJobInfo(job), Ending("REFUSED", str(error)))

    def _submit_patiently(self, job: SnakemakeJob) -> None:
        """If Slurm refuses the job only for now, wait and submit it again. This uses no retry."""
        pause, may_be_queued = 2, False
        while not self.is_stopping:
            # After a call that timed out, only the queue can tell whether Slurm took the job.
            if (queue := self.queue() if may_be_queued else {}) is not None:
                try:
                    return self._report_sent(job, self._twin_in(queue, job) or self._submit(job))
                except RefusalError as refusal:
                    may_be_queued = bool(slurm.SLURM_IS_AWAY.search(str(refusal)))
                    if not (may_be_queued or slurm.NOT_NOW.search(str(refusal))):
                        raise
                    self.warn_once(f"Waiting until Slurm takes more jobs. It said: {refusal}")
            with self.room:
                self.room.wait(0 if self.is_stopping else pause)
            pause = min(2 * pause, LONGEST_PAUSE)

    def _twin_in(self, queue: dict[str, SlurmJob], job: SnakemakeJob) -> str | None:
        twins = (one.id for one in queue.values() if one.comment == self.comment_of(job))
        return next((twin for twin in twins if twin not in self.known_ids), None)

    def _submit(self, job: SnakemakeJob) -> str:
        flags, minutes = scripts.placement_flags(job), job.resources.get("runtime")
        if tries := self.tries.get(job):
            minutes = tries.minutes() or minutes
            requests = {"--time": tries.minutes(), "--mem": tries.memory_mb()}
            flags += [f"{flag}={value}" for flag, value in requests.items() if value]
        names = map(job.resources.get, ("cluster", "clusters", "slurm_cluster"))
        self.clusters.update(filter(None, names))
        return self.sbatch(job, flags, scripts.script_for(job, self._command(job), minutes))

    def _command(self, job: SnakemakeJob) -> str:
        """pairflow's own rules need no Snakemake on the node, unless that has to set up more."""
        deploys = self.workflow.deployment_settings.deployment_method
        precommand = self.workflow.remote_execution_settings.precommand
        if official.command_of(job) and not (deploys or precommand or job.benchmark):
            command = official.shell_command_of(job)
            if len(command) < scripts.LONGEST_COMMAND:
                latency_wait = self.workflow.execution_settings.latency_wait
                return scripts.without_snakemake(job, command, latency_wait)
        return str(self.format_job_exec(job))

    def _report_sent(self, job: SnakemakeJob, slurm_id: str) -> None:
        sent = Sent(slurm_id, self.slurm_log_of(job, slurm_id), time.monotonic())
        self.first_submitted_at = self.first_submitted_at or sent.submitted_at
        self.known_ids.add(slurm_id)
        if tries := self.tries.get(job):
            tries.note(sent.id, sent.log)
        self.logger.info(f"Job {job.jobid} is Slurm's job {sent.id} (log: {sent.log}).")
        self.report_job_submission(SubmittedJobInfo(job, sent.id, {"sent": sent}))

    # Watching.

    async def check_active_jobs(
        self, active_jobs: list[SubmittedJobInfo]
    ) -> AsyncIterator[SubmittedJobInfo]:
        """Replaces the Slurm plugin's, which drops jobs in an outage and hangs on a lost one."""
        queue = self.queue() if active_jobs else None
        still_active = [info for info in active_jobs if queue is None or self._goes_on(info, queue)]
        pause = self.executor_settings.init_seconds_before_status_checks
        if still_active:
            pause = pause_after(time.monotonic() - self.first_submitted_at, shortest=pause)
        self.next_seconds_between_status_checks = pause
        if len(still_active) < len(active_jobs):
            self._wake_submitters()
        for info in still_active:
            yield info

    def _goes_on(self, info: SubmittedJobInfo, queue: dict[str, SlurmJob]) -> bool:
        """Whether the job is still queued or running. If it has ended, tell Snakemake how."""
        sent = _sent(info)
        assert sent
        listed = queue.get(sent.id)
        if listed and listed.state == "REVOKED" and LAST_WORDS in tail(sent.log):
            listed = None  # it has ended on a sibling cluster, which has already forgotten it
        if listed and not listed.has_ended:
            if listed.is_held_back:
                reason = listed.reason.partition(":")[0]  # a changing list of nodes may follow
                self.warn_once(
                    f"Slurm holds a job back for the reason {reason!r}. The workflow waits. "
                    "If that reason will not pass, press Ctrl-C and ask `pairflow doctor`."
                )
            return True
        text, tries = tail(sent.log), self.tries.get(info.job)
        state = listed.state if listed else state_in_log(text)
        if state in (None, "FAILED") and not state_in_log(text):  # a shared disk may lag
            sent.unexplained_since = since = sent.unexplained_since or time.monotonic()
            if time.monotonic() - since < self.workflow.execution_settings.latency_wait:
                return True
        if state == "COMPLETED" or (tries and tries.finish_if_done()):
            if not self.executor_settings.keep_successful_logs:
                sent.log.unlink(missing_ok=True)
            self._succeed(info)
        elif NEVER_BEGAN.search(text) and sent.submitted_at < self.settled_at:
            if time.monotonic() < self.settled_at or self.is_stopping:
                return True
            self.warn_once("Jobs that could not begin in Slurm's outage are submitted again.")
            self.submitters.submit(self.run_job, info.job)
        else:
            self._fail(info, Ending(state or "UNKNOWN", text))
        return False

    def _succeed(self, info: SubmittedJobInfo) -> None:
        if tries := self.tries.get(info.job):
            tries.forget()
        self.under_way.discard(info.job)
        self.report_job_success(info)

    def _fail(self, info: SubmittedJobInfo, ending: Ending) -> None:
        """Snakemake tries the job again if it has retries, unless those would end the same way."""
        sent = _sent(info)
        if tries := self.tries.get(info.job):
            failure = tries.failure(ending)
            if tries.earns_retry(failure):
                cause = failure.cause.partition(". ")[0].rstrip(".")
                self.logger.warning(f"{cause}. It is tried again.")
            else:
                official.forgo_retries(info.job)
                tries.note(sent.id if sent else None, sent.log if sent else None, failure.cause)
        self.under_way.discard(info.job)
        if sent:
            message = f"Slurm's job {sent.id} ended as {ending.state}. "
            self.report_job_error(info, msg=message, aux_logs=[str(sent.log)])
        else:
            self.report_job_error(info, msg=f"Slurm refused the job: {ending.text}. ")

    # Stopping.

    def _wake_submitters(self) -> None:
        with self.room:
            self.room.notify_all()

    def _stop_submitting(self) -> None:
        self.is_stopping = True
        self._wake_submitters()
        self.submitters.shutdown(cancel_futures=True)

    def cancel_jobs(self, active_jobs: list[SubmittedJobInfo]) -> None:
        """Cancel by job name, since `active_jobs` lacks those being submitted or polled."""
        self._stop_submitting()
        command = ["scancel", f"--name={self.run_uuid}", *self._cluster_flags()]
        try:
            ask(*command)
        except NoAnswer as error:
            self.logger.error(f"{error} To end the jobs later: {shlex.join(command)}")

    def shutdown(self) -> None:
        self._stop_submitting()
        super().shutdown()
        for job in self.under_way & self.tries.keys():
            self.tries[job].forget()
        if not self.under_way:  # so the next controller need not look for any job
            for results in site.claimed:
                slurm.forget_job_name(results, self.run_uuid)


def _stage_of(job: SnakemakeJob) -> StageCommand | None:
    command = official.command_of(job)
    return command if isinstance(command, StageCommand) else None


def _sent(info: SubmittedJobInfo) -> Sent | None:
    return info.aux["sent"] if info.aux else None


def _refuse_flags_of_the_official_plugin() -> None:
    """Snakemake would accept them, and pass them to an executor that is not in use."""
    for flag in (word.partition("=")[0] for word in sys.argv if word.startswith("--slurm-")):
        ours = flag.replace("--slurm-", "--pairflow-", 1)
        raise InputError(f"This profile has pairflow's own executor. Write {ours} for {flag}.")
