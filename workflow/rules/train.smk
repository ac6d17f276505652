rule train:
    """One run of a neural model: on Slurm, one job with one GPU."""
    input:
        examples=output_of("examples", read_by="train"),
        encoder=output_of("download_encoder", read_by="train"),
        checked=output_of("check", read_by="train"),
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
        runtime=request(minutes, "train", most=SLURM.max_minutes),
        mem_mb=request(memory_mb, "train"),
        slurm_extra="--signal=URG@120",
    params:
        stage=stage("train"),
    shell:
        "HF_HUB_OFFLINE=1 {params.stage} --output {output:q} --examples {input.examples:q}"
        " --encoder {input.encoder:q} &> {log:q}"


rule train_batch:
    """Up to `runs_per_job` runs of a neural model, one after another on one GPU."""
    input:
        examples=output_of("examples", read_by="fit"),
        encoder=output_of("download_encoder", read_by="fit"),
        checked=output_of("check", read_by="fit"),
    output:
        directory(RESULTS / "batches/{task}/{subset}/{beta}/{model}/{batch}/{key}"),
    log:
        RESULTS / "logs/train/{task}/{subset}/{beta}/{model}/batch-{batch}-{key}.log",
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        **SLURM.placement(gpu=SETTINGS.config.device != "cpu"),
        runtime=request(minutes, "fit", most=SLURM.max_minutes),
        mem_mb=request(memory_mb, "fit"),
        slurm_extra="--signal=URG@120",
    params:
        stage=stage("fit"),
    shell:
        # Not on the fork server: torch reads each job's own environment on import.
        "unset PAIRFLOW_SERVER; HF_HUB_OFFLINE=1 {params.stage} --output {output:q}"
        " --examples {input.examples:q} --encoder {input.encoder:q} &> {log:q}"


rule fit:
    """All the runs of a cheap model on one task, subset and β. It takes no GPU."""
    input:
        examples=output_of("examples", read_by="fit"),
        checked=output_of("check", read_by="fit"),
    output:
        directory(RESULTS / "train/{task}/{subset}/{beta}/{model}/{key}"),
    log:
        RESULTS / "logs/train/{task}/{subset}/{beta}/{model}/{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **SLURM.placement(gpu=False),
        runtime=request(minutes, "fit", most=SLURM.max_minutes),
        mem_mb=request(memory_mb, "fit"),
    params:
        stage=stage("fit"),
    shell:
        "{params.stage} --output {output:q} --examples {input.examples:q} --encoder &> {log:q}"
