rule weigh:
    """Form each dataset's pool, and adjust it to the population."""
    input:
        annotated=output_of("simulate", "ingest", read_by="weigh"),
        splits=output_of("split", read_by="weigh"),
    output:
        directory(RESULTS / "weigh/{task}/{subset}/{beta}/{key}"),
    log:
        RESULTS / "logs/weigh/{task}/{subset}/{beta}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("weigh"),
    shell:
        "{params.stage} --output {output:q} --annotated {input.annotated:q}"
        " --splits {input.splits:q} &> {log:q}"
