rule evaluate:
    """Score one model's runs against each reference."""
    input:
        weighed=keyed(rules.weigh.output),
        ingested=keyed(rules.ingest.output),
        # The stage gets the runs' folders in its order: a command line could not hold them all.
        runs=finished_or_trained(),
    output:
        RESULTS / "evaluate/{task}/{subset}/{beta}/{model}/{key}/.done",
    log:
        RESULTS / "logs/evaluate/{task}/{subset}/{beta}/{model}/{key}.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage,
    shell:
        "{params.stage} --log {log:q} --output {output:q} --weighed {input.weighed:q}"
        " --ingested {input.ingested:q}"
