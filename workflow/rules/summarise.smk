rule summarise:
    """Write the tables."""
    input:
        evaluated=output_of("evaluate", read_by="summarise"),
        ingested=output_of("ingest", read_by="summarise"),
        simulated=output_of("simulate", read_by="summarise"),
        weighed=output_of("weigh", read_by="summarise"),
        examples=output_of("examples", read_by="summarise"),
    output:
        report(
            directory(plan().summarise.output),
            patterns=["public/tables/{table}.csv"],
            category="Tables",
        ),
    log:
        RESULTS / "logs/summarise.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("summarise"),
    shell:
        "{params.stage} --output {output:q}"
        " --evaluated {input.evaluated:q} --ingested {input.ingested:q}"
        " --simulated {input.simulated:q} --weighed {input.weighed:q}"
        " --examples {input.examples:q} &> {log:q}"
