rule ingest:
    """Read one task's items and annotations."""
    input:
        downloaded=output_of("download", read_by="ingest"),
        generated=output_of("generate", read_by="ingest"),
    output:
        directory(RESULTS / "ingest/{task}/{key}"),
    log:
        RESULTS / "logs/ingest/{task}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("ingest"),
    shell:
        "{params.stage} --output {output:q} --downloaded {input.downloaded:q}"
        " --generated {input.generated:q} &> {log:q}"
