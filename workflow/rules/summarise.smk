rule summarise:
    """Write the tables."""
    input:
        evaluated=keyed(rules.evaluate.output, of="summarise"),
        ingested=keyed(rules.ingest.output, of="summarise"),
        simulated=keyed(rules.simulate.output, of="summarise"),
        weighed=keyed(rules.weigh.output, of="summarise"),
        examples=keyed(rules.examples.output, of="summarise"),
    output:
        PLAN.summarise.marker,
    log:
        RESULTS / "logs/summarise.log",
    retries: 0
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage_of("summarise"),
    shell:
        "{params.stage} --log {log:q} --output {output:q}"
        " --evaluated {input.evaluated:q} --ingested {input.ingested:q}"
        " --simulated {input.simulated:q} --weighed {input.weighed:q}"
        " --examples {input.examples:q}"
