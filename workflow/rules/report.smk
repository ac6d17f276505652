rule report:
    """Draw the figures and write the report."""
    input:
        needs("report"),
    output:
        directory(plan().report.output),
        report(directory(RESULTS / "figures"), patterns=["{figure}.png"], category="Figures"),
        [directory(RESULTS / "audits")] if SETTINGS.study.grouping else [],
        report(RESULTS / "report.html", category="Report"),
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
