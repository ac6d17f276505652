rule keep:
    """Publish the models that the study keeps, each with its model card."""
    input:
        evaluated=output_of("evaluate", read_by="keep"),
        weighed=output_of("weigh", read_by="keep"),
        runs=output_of("train", "fit", read_by="keep"),
        checked=until_checked("keep"),
    output:
        directory(plan().keep.output),
    log:
        RESULTS / "logs/keep.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("keep"),
    shell:
        "{params.stage} --output {output:q}"
        " --evaluated {input.evaluated:q} --weighed {input.weighed:q} &> {log:q}"
