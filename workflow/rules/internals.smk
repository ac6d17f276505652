# All that pairflow takes from Snakemake beyond its documented interface.
# slurm_plugin.smk does the same for the Slurm plugin. No other file may.

import inspect
from operator import attrgetter

from snakemake.api import DAGApi
from snakemake.exceptions import WorkflowError
from snakemake.settings.types import DeploymentMethod, RerunTrigger

# Snakemake's checks of a job against its record of that job, by the trigger that each serves.
RECORD_CHECKS = {
    "PARAMS": "params_changed",
    "INPUT": "input_changed",
    "CODE": "code_changed",
    "SOFTWARE_ENV": "software_stack_changed",
}


def unsupported(fact):
    return WorkflowError(
        f"pairflow cannot work with this Snakemake: {fact}. Upgrade pairflow, or install the "
        "versions of Snakemake and its Slurm plugin that pairflow's envs/requirements.txt names."
    )


def internal(name, holder=workflow):
    try:
        return attrgetter(name)(holder)
    except AttributeError:
        raise unsupported(f"it has no `{name}`") from None


def is_remote_job():
    return internal("remote_exec")


def submits_jobs():
    return internal("non_local_exec")


def is_done_elsewhere(wildcards):
    """On a node, Snakemake also looks at the jobs that made the inputs of the one it is to do."""
    targets = internal("dag_settings.target_jobs")
    return is_remote_job() and all(job.wildcards_dict != dict(wildcards) for job in targets)


def only_touches():
    return internal("touch")


def folder_of_the_command():
    """Where Snakemake was called, before it changed to a --directory or a `workdir:`."""
    callers = (call.frame.f_locals.get("self") for call in inspect.stack(0))
    api = next(caller for caller in callers if isinstance(caller, DAGApi))
    return internal("workflow_api._workdir_handler.olddir", api) or internal("workdir_init")


def deploys_with(method):
    return DeploymentMethod[method.upper()] in internal("deployment_settings.deployment_method")


def jobs_to_run():
    return list(internal("dag.needrun_jobs")())


def finished_jobs():
    return list(internal("dag.finished_jobs"))


def running_jobs():
    return list(internal("scheduler.running"))


def params_of(job):
    """As the rule wrote them, so functions are not yet called."""
    return () if job.is_group() else internal("rule.params", job)


def log_of(job):
    return internal("log", job)[0]


def resources_of(job):
    return internal("resources", job)


def is_local(job):
    return internal("is_local", job)


def is_chosen_executor(kind):
    return bool(plugin := internal("executor_plugin")) and issubclass(plugin.executor, kind)


def choose_executor(kind):
    internal("executor_plugin").executor = kind


def main_executor():
    return internal("scheduler._executor")


def watch_jobs(is_watched, started, submitted, succeeded, failed):
    """`failed(job, has_retries)` decides whether Snakemake tries the job again."""
    scheduler = internal("scheduler")

    def precede(name, action):
        original = internal(name, scheduler)

        def both(given, *arguments, **options):
            for job in filter(is_watched, given if name == "run" else [given]):
                action(job)
            return original(given, *arguments, **options)

        setattr(scheduler, name, both)

    def allow_retry(job):
        retries = internal("restart_times", job)
        if not failed(job, internal("attempt", job) <= retries):
            job.attempt = retries + 1

    precede("run", started)
    precede("submit_callback", submitted)
    precede("finish_callback", succeeded)
    precede("_handle_error", allow_retry)


def force(path):
    """Run the job that makes `path`, even if all that depends on it exists."""
    internal("dag.forcefiles").add(str(path))


def is_forced(job):
    return internal("dag.reason")(job).forced


def params_of_forced_rules():
    return [param for rule in internal("dag.forcerules") for param in rule.params]


def modified_at(path):
    """As Snakemake tells the age of a folder."""
    stamp = path / ".snakemake_timestamp"
    return (stamp if stamp.exists() else path).stat().st_mtime


def is_rule_forced(proxy):
    """`proxy` is as in `rules.train`. A module may have renamed the rule, or replaced it."""
    return internal("rule.name", proxy) in {rule.name for rule in internal("dag.forcerules")}


def stand_in(proxy, for_rule):
    """Have the flags that force, cut and size a rule reach the one that does its work instead."""
    name, other = internal("rule.name", proxy), internal("rule.name", for_rule)
    resources = internal("get_rule")(name).resources
    for named in (other, name):
        resources.update(internal("resource_settings._parsed_overwrite_resources").get(named, {}))
        if named in (threads := internal("resource_settings._parsed_overwrite_threads")):
            resources["_cores"] = threads[named]
    if is_rule_forced(for_rule):
        internal("dag.forcerules").remove(internal("get_rule")(other))
        internal("dag.forcerules").add(internal("get_rule")(name))
    for names in map(internal, ("dag.untilrules", "dag.omitrules")):
        if other in names:
            names.add(name)


def keep_cut_through_checkpoints(outputs_in_place_of):
    """Under --until or --omit-from, Snakemake forgets at a checkpoint what it was to make.

    The jobs at the cut have become its targets, and none that needs their outputs is left.
    """
    dag, carry_on = internal("dag"), internal("dag.postprocess_after_update")

    async def want_outputs_and_carry_on():
        targets = internal("dag.targetjobs")
        for job in list(targets):
            if (paths := outputs_in_place_of(job)) is not None:
                targets.remove(job)
                for path in map(str, paths):
                    targets.add(await dag.update(await dag.file2jobs(path), file=path))
        internal("dag.targetfiles").update(path for job in targets for path in job.output)
        await carry_on()

    if any(internal(name, dag) for name in ("untilrules", "untilfiles", "omitrules", "omitfiles")):
        dag.postprocess_after_update = want_outputs_and_carry_on


def before_each_job(action):
    """Call `action` with each job that is about to be really run, and again for each retry."""
    register = internal("dag.register_running")

    def act_and_register(jobs):
        for job in jobs:
            for member in job if job.is_group() else [job]:
                action(member)
        register(jobs)

    if not (internal("dryrun") or only_touches()):
        workflow.dag.register_running = act_and_register


def ignore_interruptions(is_exempt):
    """Lock no exempt job's outputs, and take none for incomplete, whatever a kill left behind."""
    outputs, incomplete = map(internal, ("persistence.all_outputfiles", "persistence.incomplete"))

    def locked_outputs():
        exempt = {path for job in jobs_to_run() if is_exempt(job) for path in job.output}
        return [path for path in outputs() if path not in exempt]

    async def incomplete_outputs(job):
        return [] if is_exempt(job) else await incomplete(job)

    workflow.persistence.all_outputfiles = locked_outputs
    workflow.persistence.incomplete = incomplete_outputs


def after_parsing(action):
    """Call `action` once every Snakefile is read, and before the DAG is built."""
    prepare_dag = internal("_prepare_dag")

    def prepare_and_act(*arguments, **options):
        prepare_dag(*arguments, **options)
        action()

    workflow._prepare_dag = prepare_and_act


def after_an_idle_start(action):
    """Call `action` if a real start finds nothing to be done, where Snakemake calls no handler."""
    execute = internal("execute")

    def execute_and_act(*arguments, **options):
        execute(*arguments, **options)
        if not (internal("dryrun") or is_remote_job() or finished_jobs()):
            action()

    workflow.execute = execute_and_act


def add_handler(event, handler):
    """As `onstart:` and its like, which a module cannot use, and a user's own would replace."""
    users_handler = internal(f"_{event}")

    def both(log):
        handler()
        users_handler(log)

    setattr(workflow, f"_{event}", both)


def ignore_records(is_exempt):
    """Rerun no exempt job because its params, inputs, code or environment differ from the record.

    `--rerun-triggers` would switch those off for a user's rules too.
    """
    if unknown := {trigger.name for trigger in RerunTrigger} - {"MTIME", *RECORD_CHECKS}:
        raise unsupported(f"its rerun trigger {unknown.pop()} could delete finished runs")

    def unless_exempt(check):
        return lambda job, **options: () if is_exempt(job) else check(job, **options)

    for name in RECORD_CHECKS.values():
        setattr(workflow.persistence, name, unless_exempt(internal(f"persistence.{name}")))
    # A run from a batch has no record, and needs no warning of that.
    has_record = internal("persistence.has_metadata")
    workflow.persistence.has_metadata = lambda job: bool(is_exempt(job)) or has_record(job)
