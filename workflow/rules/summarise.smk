rule summarise:
    """Write the three tables."""
    input:
        needs("summarise"),
    output:
        directory(plan().summarise.output),
        [RESULTS / f"tables/{name}.csv" for name in ("label_rates", "metrics", "summary")],
    log:
        RESULTS / "logs/summarise.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        order=order("summarise"),
    shell:
        "{PYTHON:q} {SCRIPTS:q}/summarise.py <<< {params.order:q} &> {log:q}"
