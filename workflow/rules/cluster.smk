# What has to hold before jobs are sent to Slurm.

from pairflow.planning import slurm


def prepare_to_submit(jobs):
    if (job_name := slurm_job_name(jobs[0])) is None:
        return
    partitions = {}
    for asked in map(resources_of, jobs):
        if partition := asked.get("slurm_partition"):
            partitions["gpu_partition" if asked.get("gpu") else "cpu_partition"] = partition
    slurm.require_partitions(partitions)
    if slurm.take_over(RESULTS, job_name):
        # The DAG was built before those jobs ended, so start over.
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
