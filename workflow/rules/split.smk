rule split:
    """Assign each item to train, dev or test."""
    input:
        needs("split"),
    output:
        directory(RESULTS / "split/{task}/{key}"),
    log:
        RESULTS / "logs/split/{task}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("split"),
    shell:
        "{params.command} &> {log:q}"
