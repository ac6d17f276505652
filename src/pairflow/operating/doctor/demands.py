"""What a study's jobs will ask of Slurm."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from pairflow.operating.doctor.profile import Profile
from pairflow.planning.resources import memory_mb, minutes, sized_for
from pairflow.planning.run_jobs import Plan
from pairflow.settings.site import Config, Slurm
from pairflow.store.job import Job

TRAINING_THREADS = 4  # as in the rule `train`


@dataclass(frozen=True)
class Demand:
    """The largest request that any job of one rule makes on its first try."""

    slurm: Slurm
    rule: str
    gpu: bool
    placement: Mapping[str, str]  # keyed by the executor plugin's names for resources
    jobs: int
    minutes: int
    most_minutes: int  # the workflow caps every request at this
    memory_mb: int
    threads: int

    @property
    def topic(self) -> str:
        return "linear jobs" if self.rule == "fit" else "neural jobs"

    @property
    def setting(self) -> str:
        return "slurm.gpu_partition" if self.gpu else "slurm.cpu_partition"

    def asks(self, resource: str) -> str:
        """The requested value of one resource, or ""."""
        return self.placement.get(resource, "")


def demands(plan: Plan, profile: Profile, partition_minutes: Mapping[str, float]) -> list[Demand]:
    """The demand of each rule that trains, with the neural runs first."""
    by_rule: dict[str, list[Job]] = {"train": [], "fit": []}
    for job in dict.fromkeys(map(plan.job_for, plan.select_runs())):
        by_rule[job.rule].append(job)
    config = plan.settings.config
    return [
        _demand(config, profile, rule, jobs, partition_minutes)
        for rule, jobs in by_rule.items()
        if jobs
    ]


def _demand(
    config: Config, profile: Profile, rule: str, jobs: list[Job], limits: Mapping[str, float]
) -> Demand:
    gpu, device = rule != "fit" and config.device != "cpu", sized_for(config.device)
    fixed = profile.resources_of(rule)
    resources = profile.defaults | config.slurm.placement(gpu) | fixed
    placement = {name: str(value).strip("'\"") for name, value in resources.items()}
    names = placement.get("slurm_partition", "").split(",")
    most = int(min(config.slurm.max_minutes, max(limits.get(name, math.inf) for name in names)))
    numbers = {name: int(value) for name, value in fixed.items() if value.isdecimal()}
    return Demand(
        config.slurm,
        rule,
        gpu,
        placement,
        len(jobs),
        numbers.get("runtime") or min(most, max(minutes(job.workload, device) for job in jobs)),
        numbers.get("runtime") or most,
        numbers.get("mem_mb") or max(memory_mb(job.workload, device) for job in jobs),
        1 if rule == "fit" else TRAINING_THREADS,
    )
