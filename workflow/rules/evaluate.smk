rule evaluate:
    """Score one model's runs against each reference."""
    input:
        needs("evaluate"),
        until_checked,
    output:
        directory(RESULTS / "evaluate/{task}/{subset}/{beta}/{model}/{key}"),
    log:
        RESULTS / "logs/evaluate/{task}/{subset}/{beta}/{model}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("evaluate"),
    shell:
        "{params.command} &> {log:q}"
