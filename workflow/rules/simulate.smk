rule simulate:
    """Draw each annotator type's labels at one β."""
    input:
        needs("simulate"),
    output:
        directory(RESULTS / "simulate/{task}/{beta}/{key}"),
    log:
        RESULTS / "logs/simulate/{task}/{beta}/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=command("simulate"),
    shell:
        "{params.command} &> {log:q}"
