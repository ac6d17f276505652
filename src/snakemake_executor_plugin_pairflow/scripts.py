"""What a job asks of sbatch, and what it runs on its node."""

import shlex
from pathlib import Path

from pairflow.cluster import site
from pairflow.cluster.batch_script import batch_script
from pairflow.cluster.node import FOLLOWED_VARIABLE, ON_NODE_VARIABLE
from snakemake_executor_plugin_pairflow.official import SnakemakeJob, cpu_flags

# Snakemake sets these to a job's threads.
THREAD_VARIABLES = [
    *(f"{name}_NUM_THREADS" for name in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")),
    "VECLIB_MAXIMUM_THREADS",
]
LONGEST_COMMAND = 1_000_000  # Slurm takes scripts of up to 4 MB by default


def placement_flags(job: SnakemakeJob) -> list[str]:
    """sbatch's flags for the GPU and QOS. The Slurm plugin refuses GPU types such as v100-32."""
    account, gres, model, count = map(
        job.resources.get, ("slurm_account", "gres", "gpu_model", "gpu")
    )
    values = {
        "--account": account and str(account).split(",")[0],
        "--gres": gres,
        "--gpus": f"{model}:{count or 1}" if model else count,
    }
    flags = [f"{flag}={value}" for flag, value in values.items() if value]
    return flags + site.settings.sbatch_flags


def without_snakemake(job: SnakemakeJob, command: str, latency_wait: int) -> str:
    """Run a rule's command as Snakemake would on the node, but for its seconds of start-up."""
    for path in [*job.output, *job.log]:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
    inputs = shlex.join(map(str, job.input))
    lines = [
        "set -euo pipefail",
        f"cd {shlex.quote(str(Path.cwd()))}",
        *(f"export {name}={job.threads}" for name in THREAD_VARIABLES),
        f"export {ON_NODE_VARIABLE}=1",
        # A shared disk may show the inputs late.
        f"until ls -d -- {inputs} &> /dev/null || ((SECONDS >= {latency_wait})); do sleep 1; done",
        command,
    ]
    return "\n".join(lines)


def script_for(job: SnakemakeJob, command: str, minutes: int | None) -> str:
    # An MPI job calls srun itself.
    srun = [] if job.resources.get("mpi") else ["srun", "--nodes=1", "--ntasks=1", *cpu_flags(job)]
    followed = f"export {FOLLOWED_VARIABLE}=1\n{command}"
    return batch_script(followed, srun, minutes, site.settings.before_job)
