rule simulate:
    """Draw each annotator type's labels at one β."""
    input:
        ingested=keyed(rules.ingest.output),
    output:
        RESULTS / "simulate/{task}/{beta}/{key}/.done",
    log:
        RESULTS / "logs/simulate/{task}/{beta}/{key}.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage,
    shell:
        "{params.stage} --log {log:q} --output {output:q} --ingested {input.ingested:q}"
