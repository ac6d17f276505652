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
        if fitted := plan().fitted(chosen):
            force(fitted.output)
            checkpoints.fitted.get(key=fitted.key)
        redo_damaged(chosen)
        return [str(run.output) for run in chosen]

    return folders


checkpoint fitted:
    """Wait for runs that are trained in batches, whose rules do not name them as outputs."""
    input:
        batches=output_of("fit", read_by="fitted"),
    output:
        touch(RESULTS / "fitted/{key}"),
    localrule: True
