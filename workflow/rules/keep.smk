rule keep:
    """Publish the models that the study keeps, each with its model card."""
    input:
        needs("keep"),
        until_checked,
    output:
        directory(plan().keep.output),
        directory(RESULTS / "models"),
    log:
        RESULTS / "logs/keep.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("keep"),
    shell:
        "{params.command} &> {log:q}"
