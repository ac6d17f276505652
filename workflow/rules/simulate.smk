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
        order=order("simulate"),
    shell:
        "{PYTHON:q} {SCRIPTS:q}/simulate.py <<< {params.order:q} &> {log:q}"
