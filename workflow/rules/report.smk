rule report:
    """Draw the figures and write the report."""
    input:
        needs("report"),
    output:
        directory(plan().report.output),
        directory(RESULTS / "figures"),
        RESULTS / "report.html",
    log:
        RESULTS / "logs/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("report"),
    shell:
        "{params.command} &> {log:q}"


rule partial:
    """Tables, figures and a report from the runs finished so far. It trains nothing."""
    log:
        RESULTS / "logs/partial.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("partial"),
    shell:
        "{params.command} &> {log:q}"
