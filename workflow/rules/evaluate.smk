rule evaluate:
    """Score one model's runs against each reference."""
    input:
        weighed=output_of("weigh", read_by="evaluate"),
        ingested=output_of("ingest", read_by="evaluate"),
        # The runs' folders come with the params: there can be too many for a command line.
        runs=output_of("train", "fit", read_by="evaluate"),
        checked=until_checked("evaluate"),
    output:
        directory(RESULTS / "evaluate/{task}/{subset}/{beta}/{model}/{key}"),
    log:
        RESULTS / "logs/evaluate/{task}/{subset}/{beta}/{model}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("evaluate"),
    shell:
        "{params.stage} --output {output:q} --weighed {input.weighed:q}"
        " --ingested {input.ingested:q} &> {log:q}"
