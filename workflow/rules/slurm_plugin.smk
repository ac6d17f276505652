# Every workaround for Snakemake's Slurm plugin. They rest on its private names, so pyproject.toml
# allows only the versions that the tests have run.

import os
import re
import shlex
import subprocess
import threading
import time
from types import SimpleNamespace

import snakemake_executor_plugin_slurm as slurm_plugin
import snakemake_executor_plugin_slurm_jobstep as jobstep_plugin
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

from pairflow.planning.batch_script import LAST_WORDS, batch_script, state_in_log
from pairflow.planning.failures import NEVER_BEGAN, Ending, tail
from pairflow.planning.queue import LONGEST_PAUSE, NoAnswer, ask, jobs_named, pause_after
from pairflow.planning.slurm import NOT_NOW, SLURM_IS_AWAY

SETTLING = 90  # seconds after an outage in which Slurm may start a job and then refuse its step


class PatientExecutor(slurm_plugin.Executor):
    """The plugin's executor, made to outlast outages and full queues."""

    def __init__(self, workflow, logger):
        # Inside a job of its own the plugin drops every SLURM_ variable, and SLURM_CONF with them.
        if "SLURM_JOB_ID" in os.environ:
            for name in [name for name in os.environ if re.match("SLURM_(?!CONF)", name)]:
                del os.environ[name]
        self.submitted = {}  # by Snakemake's job: its latest SubmittedJobInfo
        self.endings = {}  # by Snakemake's job: how it last failed
        self.known_ids = set()
        self.unmade = {}  # by Snakemake's job: its output, unless it is forced to make that again
        self.refusals = {}
        self.unexplained_since = {}
        self.settled_at = float("-inf")
        self.first_submitted_at = None
        self.warned = set()
        self.room = threading.Condition()
        self.is_stopping = False
        super().__init__(workflow, logger)
        self._fallback_partition = ""  # Slurm knows its default better than the plugin's guess
        self.array_jobs = set()  # arrays report false failures
        workflow.executor_settings.pass_command_as_script = True  # a shell would expand --wrap

    def warn_once(self, message):
        if message not in self.warned:
            self.warned.add(message)
            self.logger.warning(message)

    def cluster_flags(self):
        clusters = ",".join(self._submitted_job_clusters.copy())
        return [f"--clusters={clusters}"] if clusters else []

    def queue(self):
        """None while Slurm is away."""
        away = "Slurm does not answer. The jobs go on, and the workflow waits for it."
        try:
            jobs = jobs_named(self.run_uuid, *self.cluster_flags())
        except NoAnswer as error:
            self.logger.debug(str(error))
            self.warn_once(away)
            self.settled_at = time.monotonic() + SETTLING
            return None
        self.warned.discard(away)
        return jobs

    # Submitting.

    def get_account_arg(self, job):
        """The plugin guesses an account, and checks it with tools that a site may close."""
        account = job.resources.get("slurm_account")
        flags = [f"--account={str(account).split(',')[0]}"] if account else []
        yield shlex.join([*flags, *SLURM.sbatch_flags])

    def format_job_exec(self, job):
        command, minutes = super().format_job_exec(job), job.resources.get("runtime")
        return batch_script(command, minutes, SLURM.before_job, self.unmade.get(job))

    def run_job(self, job):
        """The plugin counts every refusal by sbatch as a failed attempt."""
        if stage_of(job):
            output = Path(job.output[0])
            self.unmade[job] = None if output.exists() else output.absolute()
        pause, may_be_queued = 2, False
        while not self.is_stopping:
            # After a call that timed out, only the queue can tell whether Slurm took the job.
            if (queue := self.queue() if may_be_queued else {}) is not None:
                if self.adopt(job, queue):
                    return
                super().run_job(job)
                if (refusal := self.refusals.pop(job, None)) is None:
                    return
                may_be_queued = bool(SLURM_IS_AWAY.search(refusal))
                if not (may_be_queued or NOT_NOW.search(refusal)):
                    return self.fail(SubmittedJobInfo(job), Ending("REFUSED", refusal))
                self.warn_once(f"Waiting until Slurm takes more jobs. It said: {refusal}")
            with self.room:
                self.room.wait(0 if self.is_stopping else pause)
            pause = min(2 * pause, LONGEST_PAUSE)

    def _report_job_error_threadsafe(self, job_info, msg):
        said = re.search(r"The error message was '(.*?)'\.\n +sbatch call", msg, re.DOTALL)
        lines = (said[1] if said else msg).splitlines()
        self.refusals[job_info.job] = "; ".join(
            line.removeprefix("sbatch: error: ") for line in lines
        )

    def adopt(self, job, queue):
        wildcards = slurm_plugin.get_job_wildcards(job)
        comment = f"rule_{job.name}" + f"_wildcards_{wildcards}" * bool(wildcards)
        for twin in queue.values():
            if twin.comment == comment and twin.id not in self.known_ids:
                kind = "group" if job.is_group() else "rule"
                log = self.slurm_logdir / f"{kind}_{job.name}" / wildcards / f"{twin.id}.log"
                self.report_job_submission(SubmittedJobInfo(job, twin.id, {"slurm_logfile": log}))
                return True
        return False

    def report_job_submission(self, job_info, register_job=True):
        job_info.aux["submitted_at"] = time.monotonic()
        self.first_submitted_at = self.first_submitted_at or time.monotonic()
        self.submitted[job_info.job] = job_info
        self.known_ids.add(job_info.external_jobid)
        super().report_job_submission(job_info, register_job)

    # Watching.

    async def check_active_jobs(self, active_jobs):
        """The plugin drops its jobs in an outage, and waits for ever for one that it cannot see."""
        queue = self.queue() if active_jobs else None
        still_active = [info for info in active_jobs if queue is None or self.goes_on(info, queue)]
        pause = self.workflow.executor_settings.init_seconds_before_status_checks
        if still_active:
            pause = pause_after(time.monotonic() - self.first_submitted_at, shortest=pause)
        self.next_seconds_between_status_checks = pause
        if len(still_active) < len(active_jobs):
            self.wake_submitters()
        for info in still_active:
            yield info

    def goes_on(self, info, queue):
        """If the job has ended, report how."""
        listed, log = queue.get(info.external_jobid), info.aux["slurm_logfile"]
        if listed and listed.state == "REVOKED" and LAST_WORDS in tail(log):
            listed = None  # it has ended on a sibling cluster, which has already forgotten it
        if listed and not listed.has_ended:
            if listed.is_held_back:
                reason = listed.reason.partition(":")[0]  # a changing list of nodes may follow
                self.warn_once(
                    f"Slurm holds a job back for the reason {reason!r}. The workflow waits. "
                    "If that reason will not pass, press Ctrl-C and ask `pairflow doctor`."
                )
            return True
        text = tail(log)
        state = listed.state if listed else state_in_log(text)
        if state in (None, "FAILED") and not state_in_log(text):  # a shared disk may lag
            since = self.unexplained_since.setdefault(info.external_jobid, time.monotonic())
            if time.monotonic() - since < self.workflow.execution_settings.latency_wait:
                return True
        output = self.unmade.get(info.job)
        if state == "COMPLETED" or (output and output.exists()):  # outputs appear whole
            if not self.workflow.executor_settings.keep_successful_logs:
                log.unlink(missing_ok=True)
            self.report_job_success(info)
        elif NEVER_BEGAN.search(text) and info.aux["submitted_at"] < self.settled_at:
            if time.monotonic() < self.settled_at or self.is_stopping:
                return True
            self.warn_once("Jobs that could not begin in Slurm's outage are submitted again.")
            self._job_submission_executor.submit(self.run_job, info.job)
        else:
            self.fail(info, Ending(state or "UNKNOWN", text))
        return False

    def fail(self, info, ending):
        self.endings[info.job] = ending
        if info.external_jobid is None:
            self.submitted.pop(info.job, None)
            self.report_job_error(info, msg=f"Slurm refused the job: {ending.text}. ")
        else:
            message = f"Slurm's job {info.external_jobid} ended as {ending.state}. "
            self.report_job_error(info, msg=message, aux_logs=[str(info.aux["slurm_logfile"])])

    # Stopping.

    def wake_submitters(self):
        with self.room:
            self.room.notify_all()

    def stop_submitting(self):
        self.is_stopping = True
        self.wake_submitters()
        self._job_submission_executor.shutdown(cancel_futures=True)

    def cancel_jobs(self, active_jobs):
        """By name, since `active_jobs` lacks those that are being submitted or asked about."""
        self.stop_submitting()
        command = ["scancel", f"--name={self.run_uuid}", *self.cluster_flags()]
        try:
            ask(*command)
        except NoAnswer as error:
            self.logger.error(f"{error} To end the jobs later: {shlex.join(command)}")

    def shutdown(self):
        self.stop_submitting()
        super().shutdown()


def gpu_flags(job):
    """The plugin refuses a hyphen in a GPU's type, as in v100-32."""
    gres, model, count = map(job.resources.get, ("gres", "gpu_model", "gpu"))
    gpus = f"{model}:{count or 1}" if model else count
    flags = {"--gres": gres, "--gpus": gpus}
    return "".join(f" {flag}={shlex.quote(str(value))}" for flag, value in flags.items() if value)


def popen_with_slurm_conf(*arguments, env, **options):
    """Within a job, the plugin drops SLURM_CONF before it calls srun."""
    kept = {name: value for name, value in os.environ.items() if name.startswith("SLURM_CONF")}
    return subprocess.Popen(*arguments, env=env | kept, **options)


def mend_slurm_plugin():
    if is_chosen_executor(jobstep_plugin.Executor):
        jobstep_plugin.subprocess = SimpleNamespace(
            **vars(subprocess) | {"Popen": popen_with_slurm_conf}
        )
    elif is_chosen_executor(slurm_plugin.Executor):
        for name in ("_report_job_error_threadsafe", "get_account_arg"):
            internal(name, slurm_plugin.Executor)
        slurm_plugin.set_gres_string = gpu_flags
        choose_executor(PatientExecutor)


after_parsing(mend_slurm_plugin)
