rule summarise:
    """Write the three tables."""
    input:
        needs("summarise"),
    output:
        directory(plan().summarise.output),
        [RESULTS / f"tables/{name}.csv" for name in ("label_rates", "metrics", "summary")],
    log:
        RESULTS / "logs/summarise.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("summarise"),
    shell:
        "{params.command} &> {log:q}"
