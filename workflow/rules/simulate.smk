rule simulate:
    """Draw each annotator type's labels at one β."""
    input:
        ingested=output_of("ingest", read_by="simulate"),
    output:
        directory(RESULTS / "simulate/{task}/{beta}/{key}"),
    log:
        RESULTS / "logs/simulate/{task}/{beta}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("simulate"),
    shell:
        "{params.stage} --output {output:q} --ingested {input.ingested:q} &> {log:q}"
