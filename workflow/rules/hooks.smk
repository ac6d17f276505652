# What happens before the first job and after the last.

from pairflow import cluster
from pairflow.files import read_json
from pairflow.models.progress import TERMINAL_VARIABLE

HELD_LOCKS = []


def prepare_to_submit(jobs):
    job_name = getattr(workflow.scheduler.get_executor(jobs[0]), "run_uuid", None)
    if job_name is None:  # another executor than Slurm's
        return
    partitions = {}
    for job in jobs:
        if partition := job.resources.get("slurm_partition"):
            partitions["gpu_partition" if job.resources.get("gpu") else "cpu_partition"] = partition
    cluster.require_partitions(partitions)
    if cluster.take_over(RESULTS, job_name):
        # The DAG was built before those jobs ended, so start over.
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def cause(log):
    """A user's mistake in full, or the last line of a crash."""
    if not os.path.exists(log):
        return "The job ended before it began its log. See Slurm's, in .snakemake/slurm_logs."
    text = Path(log).read_text(errors="replace").strip()
    if MISTAKE in text:
        return text.rpartition(MISTAKE)[2]
    if "Traceback" in text:
        return text.rpartition("\n")[2]
    return "The job was stopped from outside, as by a limit on time or memory, or by scancel."


onstart:
    jobs = list(workflow.dag.needrun_jobs())
    with one_message():
        if any(job.name != "partial" for job in jobs):
            HELD_LOCKS.append(cluster.claim(RESULTS))
        if workflow.non_local_exec:
            if submitted := [job for job in jobs if not job.is_local]:
                prepare_to_submit(submitted)
        elif sys.stderr.isatty():
            os.environ[TERMINAL_VARIABLE] = os.ttyname(sys.stderr.fileno())


onsuccess:
    finished = {job.name for job in workflow.dag.finished_jobs}
    if "summarise" in finished:
        for warning in read_json(plan().summarise.output / "warnings.json"):
            logger.warning(f"Warning: {warning}")
    if "keep" in finished:
        logger.warning(f"The kept models are in {RESULTS / 'models'}")
    elif "summarise" in finished and not KEEPS_MODELS and (RESULTS / "models").exists():
        logger.warning(f"Warning: {RESULTS / 'models'} holds the models of earlier settings.")
    for name, folder in [("report", RESULTS), ("partial", RESULTS / "partial")]:
        if name in finished:
            logger.warning(f"The report is {folder / 'report.html'}")


onerror:
    failures = {}
    for job in sorted(workflow.scheduler.failed, key=lambda job: job.log[0]):
        failures.setdefault(cause(job.log[0]), []).append(job)
    for message, jobs in failures.items():
        lines = [f"  {job.name} failed; its log is {job.log[0]}" for job in jobs]
        logger.error("\n".join([f"\n{MISTAKE}{message}", *lines]))
    if any(job.name in ("train", "fit") for jobs in failures.values() for job in jobs):
        logger.error(
            "\nThe same command tries these again and keeps all finished runs. "
            "The target `partial` draws tables and figures from those."
        )
    if (RESULTS / "tables").exists() and not plan().summarise.output.exists():
        logger.error(
            f"The tables and the report in {RESULTS} are still those of earlier settings."
        )
