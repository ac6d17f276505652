"""Tell whether a job runs on a Slurm node. Every job imports this, so keep its imports light."""

import os

ON_NODE_VARIABLE = "PAIRFLOW_ON_NODE"
FOLLOWED_VARIABLE = "PAIRFLOW_FOLLOWED"  # set if pairflow's executor writes the job's note


def is_on_a_node() -> bool:
    return ON_NODE_VARIABLE in os.environ


def device_for(setting: str) -> str:
    """Under `auto`, a job on a node must use the GPU that it holds. Elsewhere the CPU will do."""
    if setting == "auto":
        return "gpu" if is_on_a_node() else "any"
    return setting
