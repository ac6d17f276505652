# What happens before the first job and after the last.

import os

from pairflow.base.files import read_json
from pairflow.base.fork_server import start_server
from pairflow.base.warm_start import ADDRESS_VARIABLE
from pairflow.models.neural.progress import TERMINAL_VARIABLE
from pairflow.planning.lock import claim

HELD = []  # the lock and the server, which last as long as this process
# Slurm passes the controller's environment on, but its jobs must do their work where they are sent.
os.environ.pop(ADDRESS_VARIABLE, None)


def on_start():
    jobs = [job for job in jobs_to_run() if stage_of(job)]
    with one_message():
        if any(stage_of(job) != "partial" for job in jobs):
            HELD.append(claim(RESULTS))
            note_start()
            take_over(jobs)
        if not submits_jobs() and sys.stderr.isatty():
            os.environ[TERMINAL_VARIABLE] = os.ttyname(sys.stderr.fileno())
    follow_jobs()
    if jobs and not HAS_OWN_PYTHON:
        HELD.append(start_server([*PYTHON, str(SCRIPTS / "server.py")]))


def before_job(job):
    clear_forced_runs(job)
    if stage_of(job):
        damaged = [run for run in runs_in_batch(job) if run.is_damaged()]
        make_way([planned(stage_of(job), job.wildcards), *damaged])
    if stage_of(job) and submits_jobs() and not is_local(job):
        orders.send(RESULTS, (stage_of(job), *job.wildcards), planned(stage_of(job), job.wildcards))


def on_success():
    hand_over()
    return_users_files()
    finished = set(map(stage_of, finished_jobs()))
    if finished - {None, "partial"}:  # so this is the study's only controller
        orders.discard(RESULTS)
    if "summarise" in finished:
        for warning in read_json(plan().summarise.output / "warnings.json"):
            logger.warning(f"Warning: {warning}")
    if "keep" in finished:
        logger.warning(f"The kept models are in {RESULTS / 'models'}")
    elif (
        "summarise" in finished
        and not KEEPS_MODELS
        and any(RESULTS.glob("models/*/*/*/pairflow.json"))
    ):
        logger.warning(f"Warning: {RESULTS / 'models'} holds the models of earlier settings.")
    for name, folder in [("report", RESULTS), ("partial", RESULTS / "partial")]:
        if name in finished:
            logger.warning(f"The report is {folder / 'report.html'}")


def explain_pending_runs():
    """After an upgrade a dry run lists every run again, which looks as if all were lost."""
    pending = [run for run in plan().select_runs() if run.pending and run.output.parent.exists()]
    if pending:
        logger.warning(
            f"Earlier runs whose data must first be made again: {len(pending):,}. They are listed "
            "with the key `pending`, and are not trained again if their examples come out the "
            "same. For the exact list, make the target `check` before a dry run."
        )


def warn_of_an_unused_image():
    if SETTINGS.config.container and not IMAGE:
        logger.warning("Warning: without --sdm apptainer, no job runs in the image `container`.")
    elif deploys_with("apptainer") and not IMAGE:
        logger.warning("Warning: pairflow's jobs run in no image, since `container` names none.")


def attach():
    # Settings and code are hashed into each output's path, so Snakemake's records of them could
    # only rerun good work.
    ignore_records(is_exempt=stage_of)
    # Outputs appear whole, and `claim` is a lock that no kill leaves behind.
    ignore_interruptions(is_exempt=lambda job: stage_of(job) or is_public_name(job))
    heed_flags()
    if not is_remote_job():
        redo_damaged([DATA.check, plan().summarise, plan().report, plan().keep, plan().partial])
        before_each_job(before_job)
        warn_of_an_unused_image()
    add_handler("onstart", on_start)
    add_handler("onstart", refuse_to_touch_what_is_missing)
    add_handler("onsuccess", on_success)
    add_handler("onerror", on_error)
    explain_pending_runs()


after_parsing(attach)
