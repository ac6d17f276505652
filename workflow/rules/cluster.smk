# What has to hold before jobs are sent to Slurm.

from pairflow.planning import slurm

PARTITION_MINUTES = {}  # by stage and model: the time limit of the partition that its jobs go to


def slurm_executor():
    """None if the jobs run elsewhere."""
    executor = main_executor()
    return executor if isinstance(executor, slurm_plugin.Executor) else None


def take_over(jobs):
    """Be the only one that has jobs at work on the results."""
    if executor := slurm_executor():
        fit_partitions([job for job in jobs if not is_local(job)])
    try:
        is_outdated = slurm.outlast_earlier_jobs(RESULTS)
    except InputError:
        if executor:
            raise
        is_outdated = False  # the results may have been copied from a cluster
    if is_outdated:  # the DAG was built before those jobs ended, so start over
        os.chdir(folder_of_the_command())
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    if executor:
        slurm.note_job_name(RESULTS, executor.run_uuid)


def hand_over():
    """Once all jobs have ended, the next controller need not look for any."""
    if slurm_executor() and not running_jobs():
        slurm.forget_job_name(RESULTS, slurm_executor().run_uuid)


def fit_partitions(jobs):
    """Refuse a partition that does not exist. Slurm keeps a job pending that asks one too much."""
    known = slurm.partition_minutes() if jobs else {}
    for job in jobs:
        asked, name = resources_of(job), (stage_of(job), job.wildcards.get("model"))
        setting = "gpu_partition" if asked.get("gpu") or asked.get("gres") else "cpu_partition"
        longest = slurm.longest_in(str(asked.get("slurm_partition") or ""), setting, known)
        PARTITION_MINUTES[name] = min(longest, PARTITION_MINUTES.get(name, longest))
