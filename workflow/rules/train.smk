rule train:
    """One run of a neural model: on Slurm, one job with one GPU."""
    input:
        needs("train"),
    output:
        directory(
            RESULTS / "train/{task}/{subset}/{beta}/{model}/{dataset}/{replicate}/{seed}/{key}"
        ),
    log:
        RESULTS / "logs/train/{task}/{subset}/{beta}/{model}/{dataset}/{replicate}/{seed}/{key}.log",
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        **SLURM.placement(gpu=SETTINGS.config.device != "cpu"),
        runtime=request(requests.minutes, "train", most=SLURM.max_minutes),
        mem_mb=request(requests.memory_mb, "train"),
        slurm_extra="--signal=URG@120",
    params:
        command=command("train"),
    shell:
        "HF_HUB_OFFLINE=1 {params.command} &> {log:q}"


rule fit:
    """All the runs of a cheap model on one task, subset and β. It takes no GPU."""
    input:
        needs("fit"),
    output:
        directory(RESULTS / "train/{task}/{subset}/{beta}/{model}/{key}"),
    log:
        RESULTS / "logs/train/{task}/{subset}/{beta}/{model}/{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **SLURM.placement(gpu=False),
        runtime=request(requests.minutes, "fit", most=SLURM.max_minutes),
        mem_mb=request(requests.memory_mb, "fit"),
    params:
        command=command("fit"),
    shell:
        "{params.command} &> {log:q}"
