rule split:
    """Assign each item to train, dev or test."""
    input:
        ingested=output_of("ingest", read_by="split"),
    output:
        directory(RESULTS / "split/{task}/{key}"),
    log:
        RESULTS / "logs/split/{task}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("split"),
    shell:
        "{params.stage} --output {output:q} --ingested {input.ingested:q} &> {log:q}"
