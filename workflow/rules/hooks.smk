# What happens before the first job and after the last.

from pairflow import cluster
from pairflow.files import read_json
from pairflow.models.progress import TERMINAL_VARIABLE

HELD_LOCKS = []


def prepare_to_submit(jobs):
    partitions = {}
    for job in jobs:
        if partition := job.resources.get("slurm_partition"):
            partitions["gpu_partition" if job.resources.get("gpu") else "cpu_partition"] = partition
    cluster.require_partitions(partitions)
    if cluster.wait_for_orphans(Path.cwd(), RESULTS.name):
        # The DAG was built before those jobs ended, so start over.
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def last_words(log):
    """A user's mistake in full, or else the log's last line."""
    text = Path(log).read_text(errors="replace").strip() if os.path.exists(log) else ""
    _, found, mistake = text.rpartition(MISTAKE)
    return mistake if found else text.rpartition("\n")[2] or "It left no log: see Slurm's, above."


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
    for name, folder in [("report", RESULTS), ("partial", RESULTS / "partial")]:
        if name in finished:
            logger.warning(f"The report is {folder / 'report.html'}")


onerror:
    failures = {}
    for job in sorted(workflow.scheduler.failed, key=lambda job: job.log[0]):
        failures.setdefault(last_words(job.log[0]), []).append(job)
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
