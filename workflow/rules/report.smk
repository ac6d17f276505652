rule report:
    """Draw the figures and write the report."""
    input:
        summary=output_of("summarise", read_by="report"),
        audited=output_of("audit", read_by="report"),
    output:
        marker=directory(plan().report.output),
        page=report(RESULTS / "report.html", category="Report"),
        figures=report(
            directory(RESULTS / "figures"), patterns=["{figure}.png"], category="Figures"
        ),
        each_figure=published.figures(SETTINGS),
        paper=published.paper_files(SETTINGS),
        audits=[directory(RESULTS / "audits")] if SETTINGS.study.grouping else [],
        audit_files=published.audit_files(SETTINGS),
    log:
        RESULTS / "logs/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 2
    params:
        stage=stage("report"),
    shell:
        "{params.stage} --output {output.marker:q} --page {output.page:q}"
        " --figures {output.figures:q} --summary {input.summary:q} --audited {input.audited:q}"
        " --threads {threads} &> {log:q}"


rule partial:
    """Tables, figures and a report from the runs finished so far. It trains nothing."""
    output:
        marker=directory(plan().partial.output),
        folder=directory(RESULTS / "partial"),
        page=RESULTS / "partial/report.html",
    log:
        RESULTS / "logs/partial.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("partial"),
    shell:
        "{params.stage} --output {output.marker:q} --folder {output.folder:q} &> {log:q}"
