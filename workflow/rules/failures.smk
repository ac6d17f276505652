# What follows when a job fails: a retry if that can mend it, and else a message with the cause.

from collections import Counter
from contextlib import suppress

from pairflow.base.disk import fault_in_writing_to
from pairflow.planning import attempts
from pairflow.planning.failures import diagnose, tail

SHORTAGES = Counter()  # how often a job has run out, by its stage, its wildcards and of what
ESTIMATED = set()  # the requests that are ours to double, and not fixed by --set-resources
UNDER_WAY = {}  # by Snakemake's job: when it was started
CAUSES = {}  # by Snakemake's job


def request(estimate, stage_name, most=float("inf")):
    """An estimate of time or memory that doubles each time the job runs out of that."""
    what = "time" if estimate is minutes else "memory"

    def resource(wildcards):
        first = estimate(planned(stage_name, wildcards).workload, SIZED_FOR)
        ESTIMATED.add(asked := (stage_name, tuple(wildcards), what))
        doubled = first * 2 ** SHORTAGES[asked]
        name = stage_name, wildcards.get("model")
        allowed = PARTITION_MINUTES.get(name, most) if what == "time" else most
        return int(min(doubled, most, allowed))

    return resource


def within_results(path):
    return os.path.relpath(path, RESULTS)


def sent_to_slurm(job):
    """None for a local job, and for one that Slurm has not taken."""
    return slurm_executor() and slurm_executor().submitted.get(job)


def runs_in_batch(job):
    return plan().batches.get(planned("fit", job.wildcards), []) if stage_of(job) == "fit" else []


def note_attempt(job, failure=None):
    executor, sent = not is_local(job) and slurm_executor(), sent_to_slurm(job)
    attempt = attempts.Attempt(
        stage_of(job),
        within_results(job.output[0]),
        within_results(log_of(job)),
        UNDER_WAY[job],
        slurm_name=executor.run_uuid if executor else None,
        slurm_job=sent.external_jobid if sent else None,
        slurm_log=str(sent.aux["slurm_logfile"].absolute()) if sent else None,
        failure=failure,
        runs=[within_results(run.output) for run in runs_in_batch(job)],
    )
    with suppress(OSError):  # as on a full disk, which the job itself will report
        attempts.record(RESULTS, attempt)


def on_job_start(job):
    with one_message():  # an earlier failure must not pass for this one's
        Path(log_of(job)).unlink(missing_ok=True)
    if sent_to_slurm(job):
        del slurm_executor().submitted[job]
    UNDER_WAY[job] = time.time()
    note_attempt(job)


def on_job_submitted(job):
    if job in UNDER_WAY and sent_to_slurm(job):
        note_attempt(job)


def forget_attempt(job):
    attempts.forget(RESULTS, within_results(job.output[0]))


def on_job_failure(job, has_retries):
    """Returns whether to try the job again."""
    ending = slurm_executor() and slurm_executor().endings.pop(job, None)
    log = Path(log_of(job))
    failure = diagnose(tail(log), ending, fault_in_writing_to(log.parent))
    shortage = stage_of(job), tuple(job.wildcards), failure.mended_by
    # The same time again takes a run further from its checkpoint. The same memory does not.
    is_futile = failure.mended_by == "memory" and shortage not in ESTIMATED
    if has_retries and failure.mended_by and not is_futile:
        logger.warning(f"{failure.cause.partition('. ')[0].rstrip('.')}. It is tried again.")
        SHORTAGES[shortage] += 1
        return True
    CAUSES[job] = failure.cause
    note_attempt(job, failure.cause)
    return False


def follow_jobs():
    if not only_touches():
        watch_jobs(stage_of, on_job_start, on_job_submitted, forget_attempt, on_job_failure)


def where_to_look(job):
    if tail(Path(log_of(job))):
        return f"; its log is {log_of(job)}"
    if (sent := sent_to_slurm(job)) and sent.aux["slurm_logfile"].exists():
        return f"; Slurm's log is {sent.aux['slurm_logfile']}"
    return f" to make {job.output[0]}"


def on_error():
    hand_over()
    return_users_files()
    for job in filter(stage_of, running_jobs()):  # stopped by Ctrl-C
        forget_attempt(job)
    by_cause = {}
    for job in sorted(CAUSES, key=log_of):
        by_cause.setdefault(CAUSES[job], []).append(job)
    for message, jobs in by_cause.items():
        lines = [f"  {job.name} failed{where_to_look(job)}" for job in jobs]
        logger.error("\n".join([f"\n{MISTAKE}{message}", *lines]))
    if any(stage_of(job) in ("train", "fit") for job in CAUSES):
        logger.error(
            "\nThe same command tries these again and keeps all finished runs. "
            "The target `partial` draws tables and figures from those."
        )
    if (RESULTS / "tables").exists() and not plan().summarise.is_done():
        logger.error(f"The tables and the report in {RESULTS} are still those of earlier settings.")
