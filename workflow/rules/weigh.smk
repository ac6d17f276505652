rule weigh:
    """Form each dataset's pool, and adjust it to the population."""
    input:
        needs("weigh"),
    output:
        directory(RESULTS / "weigh/{task}/{subset}/{beta}/{key}"),
    log:
        RESULTS / "logs/weigh/{task}/{subset}/{beta}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("weigh"),
    shell:
        "{params.command} &> {log:q}"
