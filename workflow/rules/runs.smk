# For a user's own rules: see docs/extending.md.


def runs(**labels):
    """An input function for the folders of the runs that have these labels."""

    def folders(wildcards):
        with one_message():
            chosen = plan().select_runs(**labels)
        # Unless a checkpoint is forced, a rule whose output exists is taken to be up to date.
        if any(run.pending for run in chosen):
            force(DATA.check.output)
            checkpoints.check.get()
        if not all(run.output.exists() for run in chosen if plan().is_batched(run)):
            force(plan().fitted.output)
            checkpoints.fitted.get(key=plan().fitted.key)
        return [str(run.output) for run in chosen]

    return folders


checkpoint fitted:
    """Wait for the cheap models' runs, which are written in batches and are no rule's outputs."""
    input:
        batches=output_of("fit", read_by="fitted"),
    output:
        touch(RESULTS / "fitted/{key}"),
    localrule: True
