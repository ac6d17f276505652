rule ingest:
    """Read one task's items and annotations."""
    input:
        downloaded=keyed(rules.download.output),
        generated=keyed(rules.generate.output),
    output:
        RESULTS / "ingest/{task}/{key}/.done",
    log:
        RESULTS / "logs/ingest/{task}/{key}.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage,
    shell:
        "{params.stage} --log {log:q} --output {output:q} --downloaded {input.downloaded:q}"
        " --generated {input.generated:q}"
