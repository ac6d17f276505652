rule doctor:
    """Try each neural recipe for a few steps: on Slurm, in one short job with one GPU."""
    input:
        inputs_of_doctor,
    output:
        RESULTS / node_job.FINDINGS,
    log:
        RESULTS / node_job.LOG,
    conda:
        ENVIRONMENT
    threads: 4 if HAS_NEURAL_RUNS else 1
    resources:
        **SLURM.placement(gpu=HAS_NEURAL_RUNS and SETTINGS.config.device != "cpu"),
        runtime=lambda wildcards: node_job.NodeJob(plan()).minutes,
        mem_mb=lambda wildcards: node_job.NodeJob(plan()).memory_mb,
    params:
        command=command_of_doctor,
    shell:
        "HF_HUB_OFFLINE=1 {params.command} {output:q} &> {log:q}"
