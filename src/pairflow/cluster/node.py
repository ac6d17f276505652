"""How a job knows that it was sent to a node. Every job loads this: keep it light."""

import os

ON_NODE_VARIABLE = "PAIRFLOW_ON_NODE"
FOLLOWED_VARIABLE = "PAIRFLOW_FOLLOWED"  # pairflow's executor keeps the job's note


def is_on_a_node() -> bool:
    return ON_NODE_VARIABLE in os.environ


def device_for(setting: str) -> str:
    """Under `auto`, a job on a node must use the GPU that it holds. Elsewhere the CPU will do."""
    if setting == "auto":
        return "gpu" if is_on_a_node() else "any"
    return setting
