TABLES = ["label_rates", "metrics", "summary", "differences", "comparison"]


rule summarise:
    """Write the tables."""
    input:
        needs("summarise"),
    output:
        directory(plan().summarise.output),
        [report(RESULTS / f"tables/{name}.csv", category="Tables") for name in TABLES],
    log:
        RESULTS / "logs/summarise.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("summarise"),
    shell:
        "{params.command} &> {log:q}"
