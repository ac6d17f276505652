# For a user's own rules: see docs/extending.md.


def runs(**labels):
    """An input function for the folders of the runs that have these labels."""

    def folders(wildcards):
        chosen, key = WIRING.chosen_runs(labels)
        # Unless a checkpoint is forced, a rule whose output exists is taken to be up to date.
        if any(run.pending for run in chosen):
            force(PLAN.data.check.marker)
            checkpoints.check.get()
        if key:
            force(RESULTS / ".markers/trained" / key)
            checkpoints.trained.get(key=key)
        return [str(run.output) for run in chosen]

    return folders


checkpoint trained:
    """Wait for the missing runs that a user's rule reads."""
    input:
        lambda wildcards: WIRING.awaited(wildcards),
    output:
        touch(RESULTS / ".markers/trained/{key}"),
    localrule: True
