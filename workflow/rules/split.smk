rule split:
    """Assign each item to train, dev or test."""
    input:
        ingested=keyed(rules.ingest.output),
    output:
        RESULTS / "split/{task}/{key}/.done",
    log:
        RESULTS / "logs/split/{task}/{key}.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage,
    shell:
        "{params.stage} --log {log:q} --output {output:q} --ingested {input.ingested:q}"
