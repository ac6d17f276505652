rule examples:
    """Write what each model will train on."""
    input:
        ingested=output_of("ingest", read_by="examples"),
        weighed=output_of("weigh", read_by="examples"),
    output:
        directory(RESULTS / "examples/{task}/{subset}/{beta}/{key}"),
    log:
        RESULTS / "logs/examples/{task}/{subset}/{beta}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("examples"),
    shell:
        "{params.stage} --output {output:q} --ingested {input.ingested:q}"
        " --weighed {input.weighed:q} &> {log:q}"


checkpoint check:
    """Hold training back until all data is made, and key each run by its examples."""
    input:
        examples=output_of("examples", read_by="check"),
        encoders=output_of("download_encoder", read_by="check"),
    output:
        directory(DATA.check.output),
    log:
        RESULTS / "logs/check.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("check"),
    shell:
        "{params.stage} --output {output:q} --examples {input.examples:q}"
        " --encoders {input.encoders:q} &> {log:q}"
