# What Snakemake's own flags mean where outputs are keyed, and runs are trained in batches.

CLEARED = set()  # forced jobs that have started: a retry keeps what the first try finished


def heed_flags():
    if SETTINGS.config.runs_per_job > 1:
        stand_in(rules.train_batch, for_rule=rules.train)
    if is_remote_job():
        return
    if is_rule_forced(rules.train_batch):
        FORCED_MODELS.update(model for _, model in plan().runs.keys() - plan().fits.keys())
    if is_rule_forced(rules.fit):
        FORCED_MODELS.update(model for _, model in plan().fits)
    if FORCED_MODELS:
        plan_when.cache_clear()
    keep_cut_through_checkpoints(outputs_once_checked)


def is_named_by_a_flag(job):
    """Whether --forcerun or --forceall has the planner's job run again."""
    if job.stage == "fit":
        return plan().is_forced(job)
    return job.stage in map(STAGE_OF_COMMAND.get, filter(callable, params_of_forced_rules()))


def is_training_forced():
    return bool(FORCED_MODELS) or is_rule_forced(rules.train)


def outputs_once_checked(job):
    """What takes the place of a job whose key was pending. None if the job stands."""
    if stage_of(job) and job.wildcards.get("key") == "pending" and DATA.check.is_done():
        return awaited_outputs().get((stage_of(job), *job.wildcards[:-1]), [])
    return None


@cache
def awaited_outputs():
    jobs = [job for evaluation in plan().evaluations.values() for job in evaluation.waits_for]
    return {(job.stage, *job.labels): [job.output] for job in jobs}


def clear_forced_runs(job):
    """What rests on the runs goes first, so that a plain start completes a forced one."""
    if stage_of(job) in ("train", "fit") and is_forced(job) and job not in CLEARED:
        CLEARED.add(job)
        forced = planned(stage_of(job), job.wildcards)
        if forced.is_damaged():  # forced by `redo_damaged`, and not by a flag
            return
        evaluations = [
            evaluation
            for evaluation in plan().evaluations.values()
            if any(need.output == forced.output for need in evaluation.waits_for)
        ]
        make_way([plan().summarise, *evaluations, forced, *runs_in_batch(job)])


def refuse_to_touch_what_is_missing():
    jobs = filter(stage_of, jobs_to_run()) if only_touches() else []
    steps = [planned(stage_of(job), job.wildcards) for job in jobs]
    if missing := {step.stage for step in steps if not step.is_done()}:
        with one_message():
            raise InputError(
                "--touch cannot pass earlier results off as those of the present settings, since "
                f"each lies under its own key. These steps have to run: {', '.join(sorted(missing))}. "
                "Start without --touch, or put the settings back."
            )
