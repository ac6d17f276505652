rule audit:
    """Examine who annotated one task."""
    input:
        ingested=output_of("ingest", read_by="audit"),
    output:
        directory(RESULTS / "audit/{task}/{key}"),
    log:
        RESULTS / "logs/audit/{task}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("audit"),
    shell:
        "{params.stage} --output {output:q} --ingested {input.ingested:q} &> {log:q}"
