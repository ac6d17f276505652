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
        order=order("weigh"),
    shell:
        "{PYTHON:q} {SCRIPTS:q}/weigh.py <<< {params.order:q} &> {log:q}"
