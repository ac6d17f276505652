rule summarise:
    """Write the tables."""
    input:
        evaluated=output_of("evaluate", read_by="summarise"),
        ingested=output_of("ingest", read_by="summarise"),
        simulated=output_of("simulate", read_by="summarise"),
        weighed=output_of("weigh", read_by="summarise"),
        examples=output_of("examples", read_by="summarise"),
    output:
        summary=directory(plan().summarise.output),
        tables=[report(path, category="Tables") for path in published.tables(SETTINGS)],
    log:
        RESULTS / "logs/summarise.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("summarise"),
    shell:
        "{params.stage} --output {output.summary:q} --tables {output.tables:q}"
        " --evaluated {input.evaluated:q} --ingested {input.ingested:q}"
        " --simulated {input.simulated:q} --weighed {input.weighed:q}"
        " --examples {input.examples:q} &> {log:q}"
