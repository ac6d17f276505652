rule weigh:
    """Form each dataset's pool, and adjust it to the population."""
    input:
        annotated=keyed(rules.simulate.output, rules.ingest.output),
        splits=keyed(rules.split.output),
    output:
        RESULTS / "weigh/{task}/{subset}/{beta}/{key}/.done",
    log:
        RESULTS / "logs/weigh/{task}/{subset}/{beta}/{key}.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage,
    shell:
        "{params.stage} --log {log:q} --output {output:q} --annotated {input.annotated:q}"
        " --splits {input.splits:q}"
