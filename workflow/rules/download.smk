rule download:
    """Fetch a source's files, from the mirror if there is one."""
    output:
        directory(RESULTS / "download/data/{name}/{key}"),
    log:
        RESULTS / "logs/download/data/{name}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("download"),
    shell:
        "{params.stage} --output {output:q} &> {log:q}"


rule generate:
    """Generate the synthetic corpus."""
    output:
        directory(RESULTS / "download/generated/{key}"),
    log:
        RESULTS / "logs/download/generated/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("generate"),
    shell:
        "{params.stage} --output {output:q} &> {log:q}"


rule download_encoder:
    """Fetch an encoder's weights, so that training needs no network."""
    output:
        directory(RESULTS / "download/encoders/{name}/{key}"),
    log:
        RESULTS / "logs/download/encoders/{name}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("download_encoder"),
    shell:
        "{params.stage} --output {output:q} &> {log:q}"
