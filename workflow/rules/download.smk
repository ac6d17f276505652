rule download:
    """Fetch a source's files, from the mirror if there is one."""
    output:
        RESULTS / "download/data/{name}/{key}/.done",
    log:
        RESULTS / "logs/download/data/{name}/{key}.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage,
    shell:
        "{params.stage} --log {log:q} --output {output:q}"


rule generate:
    """Generate the synthetic corpus."""
    output:
        RESULTS / "download/generated/{key}/.done",
    log:
        RESULTS / "logs/download/generated/{key}.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage,
    shell:
        "{params.stage} --log {log:q} --output {output:q}"


rule download_encoder:
    """Fetch an encoder's weights, so that training needs no network."""
    output:
        RESULTS / "download/encoders/{name}/{key}/.done",
    log:
        RESULTS / "logs/download/encoders/{name}/{key}.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage,
    shell:
        "{params.stage} --log {log:q} --output {output:q}"
