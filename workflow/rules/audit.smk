rule audit:
    """Examine who annotated one task."""
    input:
        needs("audit"),
    output:
        directory(RESULTS / "audit/{task}/{key}"),
    log:
        RESULTS / "logs/audit/{task}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("audit"),
    shell:
        "{params.command} &> {log:q}"
