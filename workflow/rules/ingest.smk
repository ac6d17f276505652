rule ingest:
    """Read one task's items and annotations."""
    input:
        needs("ingest"),
    output:
        directory(RESULTS / "ingest/{task}/{key}"),
    log:
        RESULTS / "logs/ingest/{task}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("ingest"),
    shell:
        "{params.command} &> {log:q}"
