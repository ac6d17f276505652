rule audit:
    """Examine who annotated one task."""
    input:
        ingested=keyed(rules.ingest.output),
    output:
        RESULTS / "audit/{task}/{key}/.done",
    log:
        RESULTS / "logs/audit/{task}/{key}.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage,
    shell:
        "{params.stage} --log {log:q} --output {output:q} --ingested {input.ingested:q}"
