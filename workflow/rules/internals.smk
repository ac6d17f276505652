# All that the rules take from Snakemake beyond its documented interface: a few facts, and three
# patches. No finished run depends on a patch. docs/architecture.md says what each one's failure costs.

from collections import Counter

IS_ON_A_NODE = workflow.remote_exec
ALL_IS_TEMPORARY = workflow.storage_settings.all_temp
DEPLOYMENT = {method.name.lower() for method in workflow.deployment_settings.deployment_method}


def commands_to_run():
    return [job.params.get("stage") for job in workflow.dag.needrun_jobs()]


def count_jobs_left(record):
    """A filter of the log, for the progress bars. Snakemake's own counts end at a checkpoint."""
    if getattr(record, "event", None) == "job_started":
        record.jobs_left = Counter(job.rule.name for job in workflow.dag.needrun_jobs())
    return True


def jobs_run_here():
    return not workflow.non_local_exec


def is_cut():
    return bool(workflow.dag_settings.until or workflow.dag_settings.omit_from)


def force(marker):
    """Patch 1. Run the job that makes `marker`, even if all that depends on it exists."""
    workflow.dag.forcefiles.add(str(marker))


def ignore_changed_inputs():
    """Patch 2. Once a run is finished, its run.json takes its marker's place among the inputs.

    That must not rerun the evaluation. A job's key covers any other change of its inputs.
    """
    from snakemake.persistence import PersistenceBase

    input_changed = PersistenceBase.input_changed

    def unless_ours(records, job, file=None):
        is_ours = isinstance(job.params.get("stage"), Command)
        return () if is_ours else input_changed(records, job, file)

    PersistenceBase.input_changed = unless_ours


def keep_handlers(after_every_start, **handlers):
    """Patch 3. Snakemake drops the handlers of a module, and those that a user's own replace.

    It also calls none where there is nothing to be done.
    """
    execute = workflow.execute

    def precede(name, ours):
        if (theirs := getattr(workflow, f"_{name}")) is not ours.func:
            setattr(workflow, f"_{name}", lambda log: (ours(), theirs(log)))

    def execute_with_handlers(*arguments, **options):
        for name, handler in handlers.items():
            precede(name, handler)
        execute(*arguments, **options)
        if not workflow.dryrun:
            after_every_start()

    if workflow.is_main_process:
        workflow.execute = execute_with_handlers
