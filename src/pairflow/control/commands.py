"""The commands of pairflow's rules. The executor starts these on a node with no Snakemake."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from pairflow.planning.resources import memory_mb, requested_minutes, sized_for
from pairflow.planning.settings import Settings
from pairflow.store.job import Job


@dataclass(frozen=True)
class Command:
    """A rule's param `stage`, which its shell command begins with.

    Snakemake records only plain params, and not this object. So moving pairflow reruns nothing.
    """

    program: Sequence[str]

    def order(self) -> str:
        """The program's standard input."""
        raise NotImplementedError

    def __str__(self) -> str:
        return f"{shlex.join(self.program)} <<< {shlex.quote(self.order())}"


@dataclass(frozen=True)
class StageCommand(Command):
    job: Job
    settings: Settings

    def order(self) -> str:
        return self.job.order(self.settings.results)

    @property
    def minutes(self) -> int:
        return requested_minutes(self.job.workload, self.settings.config)

    @property
    def memory_mb(self) -> int:
        return memory_mb(self.job.workload, sized_for(self.settings.config.device))


@dataclass(frozen=True)
class DoctorCommand(Command):
    trials: str

    def order(self) -> str:
        return self.trials
