# What follows when a job fails.


def on_error():
    failed = sorted(filter(stage_of, failed_jobs()), key=log_of)
    by_cause = {}
    for job in failed:
        by_cause.setdefault(cause(log_of(job)), []).append(job)
    for message, jobs in by_cause.items():
        lines = [f"  {stage_of(job)} failed; its log is {log_of(job)}" for job in jobs]
        logger.error("\n".join([f"\n{MISTAKE}{message}", *lines]))
    if any(stage_of(job) in ("train", "fit") for job in failed):
        logger.error(
            "\nThe same command tries these again and keeps all finished runs. "
            "The target `partial` draws tables and figures from those."
        )
    if (RESULTS / "tables").exists() and not plan().summarise.output.exists():
        logger.error(f"The tables and the report in {RESULTS} are still those of earlier settings.")


def cause(log):
    """A user's mistake in full, or the last line of a crash."""
    if not os.path.exists(log):
        return "The job ended before it began its log. See Slurm's, in .snakemake/slurm_logs."
    text = Path(log).read_text(errors="replace").strip()
    if MISTAKE in text:
        return text.rpartition(MISTAKE)[2]
    if "Traceback" in text:
        return text.rpartition("\n")[2]
    return "The job was stopped from outside, as by a limit on time or memory, or by scancel."
