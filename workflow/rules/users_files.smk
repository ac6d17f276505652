# Snakemake deletes a job's output before it starts the job, with all that a user has put there.

from pairflow.base import set_aside

MOVED = {}  # by a user's file: where it waits while its folder is made again


def make_way(jobs):
    with one_message():
        for job in jobs:
            MOVED.update(set_aside.vacate(job.output, RESULTS))


def return_users_files():
    set_aside.put_back(MOVED, RESULTS)
    if (RESULTS / set_aside.FOLDER).exists():
        logger.warning(
            f"Warning: files that stood at names which pairflow needs are in "
            f"{RESULTS / set_aside.FOLDER}. They are yours, were edited, or come from an earlier "
            "version. Take what you need, and delete that folder."
        )
