"""The executor `pairflow`: Snakemake's Slurm plugin, made to outlast outages and full queues.

Snakemake imports every plugin as it starts, before a Snakefile can choose its own clone of
pairflow. So this file imports nothing of pairflow.
"""

from dataclasses import dataclass
from typing import Any

import snakemake_executor_plugin_slurm as slurm

common_settings = slurm.common_settings


@dataclass
class ExecutorSettings(slurm.ExecutorSettings):
    """The Slurm plugin's settings. Their flags begin with `--pairflow-` in place of `--slurm-`."""


class Executor(slurm.Executor):
    def __new__(cls, workflow: Any, logger: Any) -> Any:
        from snakemake_executor_plugin_pairflow.executor import PatientExecutor

        return PatientExecutor(workflow, logger)
