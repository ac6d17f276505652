rule report:
    """Draw the figures and write the report."""
    input:
        summary=output_of("summarise", read_by="report"),
        audited=output_of("audit", read_by="report"),
    output:
        report(
            directory(plan().report.output),
            patterns=["public/{page,[^/]+}.html", "public/figures/{figure}.png"],
            category="Report",
        ),
    log:
        RESULTS / "logs/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 2
    params:
        stage=stage("report"),
    shell:
        "{params.stage} --output {output:q} --summary {input.summary:q}"
        " --audited {input.audited:q} --threads {threads} &> {log:q}"


rule partial:
    """Tables, figures and a report from the runs finished so far. It trains nothing."""
    output:
        directory(plan().partial.output),
    log:
        RESULTS / "logs/partial.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("partial"),
    shell:
        "{params.stage} --output {output:q} &> {log:q}"
