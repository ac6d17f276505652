HAS_NEURAL_RUNS = any(run.rule == "train" for run in PLAN.select_runs())


rule doctor:
    """Try each neural recipe for a few steps: on Slurm, in one short job with one GPU."""
    input:
        ancient(lambda wildcards: WIRING.markers(NodeJob(WIRING.plan).inputs)),
    output:
        RESULTS / "doctor/findings.json",
    log:
        RESULTS / "logs/doctor/job.log",
    conda:
        ENVIRONMENT
    threads: 4 if HAS_NEURAL_RUNS else 1
    resources:
        **CONFIG.slurm.placement(gpu=HAS_NEURAL_RUNS and CONFIG.device != "cpu"),
        runtime=lambda wildcards: NodeJob(WIRING.plan).minutes,
        mem_mb=lambda wildcards: NodeJob(WIRING.plan).memory_mb,
    params:
        stage=lambda wildcards: DoctorCommand(python("doctor.py"), NodeJob(WIRING.plan).order()),
    shell:
        "HF_HUB_OFFLINE=1 {params.stage} {output:q} {log:q}"
