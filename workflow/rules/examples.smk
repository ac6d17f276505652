rule examples:
    """Write what each model will train on."""
    input:
        needs("examples"),
    output:
        directory(RESULTS / "examples/{task}/{subset}/{beta}/{key}"),
    log:
        RESULTS / "logs/examples/{task}/{subset}/{beta}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("examples"),
    shell:
        "{params.command} &> {log:q}"


checkpoint check:
    """Hold training back until all data is made, and key each run by its examples."""
    input:
        needs("check"),
    output:
        directory(DATA.check.output),
    log:
        RESULTS / "logs/check.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("check"),
    shell:
        "{params.command} &> {log:q}"
