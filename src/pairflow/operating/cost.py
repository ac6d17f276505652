"""The jobs that starting the study would run, and the resources that they would request."""

from dataclasses import dataclass

from pairflow.planning.resources import BILSTM_BYTES, TYPICAL, requested_minutes
from pairflow.planning.run_jobs import Plan
from pairflow.settings.recipes import NeuralRecipe, TransformerRecipe
from pairflow.store.job import Job

JOBS_AT_ONCE = 100  # the limit in the Slurm profile
RUN_BYTES = 20_000  # a run's record and its log
PREDICTION_BYTES = 20  # per item
DATA_BYTES = 15  # per training row, in all the data stages
LINEAR_MODEL_BYTES = 5e6
CHECKPOINT_FACTOR = 4  # weights, two moments and the best epoch


@dataclass(frozen=True)
class Cost:
    gpu_jobs: int
    cpu_jobs: int
    local_jobs: dict[str, int]  # by stage
    gpu_hours: float  # the sum of the time requests
    cpu_hours: float
    disk_bytes: int  # permanent
    checkpoint_bytes: int  # temporary
    is_checked: bool  # whether these figures use the real sizes of the data


def jobs_to_do(plan: Plan) -> list[Job]:
    """The jobs that a start would run. As in Snakemake, a job runs only if a due job needs it."""
    waiting = [plan.summarise, plan.report, *[plan.keep] * plan.settings.keeps_models]
    seen, found = set(), []
    while waiting:
        job = waiting.pop()
        job = job if job.is_done() else plan.job_for(job)
        if job.output not in seen:
            seen.add(job.output)
            if _is_due(job):
                found.append(job)
                waiting += job.needs + [plan.data.check] * (job.stage == "evaluate")
    return found


def _is_due(job: Job) -> bool:
    """Whether a job has to run.

    A job that publishes files also runs again if an input is damaged, or if an input that publishes
    is due. So the report is remade whenever the tables are.
    """
    followed = job.inputs if job.published_in else []
    return not job.is_done() or any(
        _is_due(need) if need.published_in else need.is_damaged() for need in followed
    )


def cost_of(plan: Plan, jobs: list[Job], runs: list[Job]) -> Cost:
    """`runs` are those that the `jobs` will train."""
    config = plan.settings.config
    training = [job for job in jobs if job.workload]
    neural = [job for job in training if job.rule == "train"]
    on_gpu = set(neural if config.device != "cpu" else [])
    on_cpu = set(training) - on_gpu
    local = [job.stage for job in jobs if not job.workload]
    checkpoints = sorted(CHECKPOINT_FACTOR * _model_bytes(job) for job in neural)
    return Cost(
        gpu_jobs=len(on_gpu),
        cpu_jobs=len(on_cpu),
        local_jobs={stage: local.count(stage) for stage in sorted(set(local))},
        gpu_hours=round(sum(requested_minutes(job.workload, config) for job in on_gpu) / 60, 2),
        cpu_hours=round(sum(requested_minutes(job.workload, config) for job in on_cpu) / 60, 2),
        disk_bytes=round(sum(map(_run_bytes, runs)) + _data_bytes(plan, local)),
        checkpoint_bytes=round(sum(checkpoints[-JOBS_AT_ONCE:])),
        is_checked=not any(job.pending for job in training),
    )


def _model_bytes(job: Job) -> float:
    recipe, facts = job.workload[0]
    if isinstance(recipe, TransformerRecipe):
        return float((TYPICAL | facts)["encoder_bytes"])
    return BILSTM_BYTES if isinstance(recipe, NeuralRecipe) else LINEAR_MODEL_BYTES


def _run_bytes(run: Job) -> float:
    predictions = PREDICTION_BYTES * float((TYPICAL | run.workload[0][1])["items"])
    return RUN_BYTES + predictions + (_model_bytes(run) if run.arguments["keep"] else 0)


def _data_bytes(plan: Plan, stages: list[str]) -> float:
    tables = stages.count("examples") * len(plan.study.datasets) * plan.study.replicates
    encoders = stages.count("download_encoder") * TYPICAL["encoder_bytes"]
    return tables * TYPICAL["train_rows"] * DATA_BYTES + encoders
