"""The time and memory that a training job requests: generous, as running out means a rerun."""

import math
from typing import Any

from pairflow.settings.recipes import BiLstmRecipe, LinearRecipe, Recipe, TransformerRecipe
from pairflow.settings.site import Config
from pairflow.store.job import Workload

# Assumed sizes of the data and the encoder, for a dry run, when the real ones are not yet known.
TYPICAL = {
    "train_rows": 24_000,
    "train_items": 2_000,
    "items": 3_000,
    "mean_characters": 90,
    "encoder_bytes": 500e6,
}
START_UP_MINUTES = 10
MARGIN = 2  # a factor on measured times, since nodes are shared and checkpoints take time
CHARACTERS_PER_TOKEN = 3
FLOPS = {"cpu": 60e9, "gpu": 2e12}  # two slow cores; an old card
LEAST_SECONDS_PER_STEP = 0.1
LINEAR_CHARACTERS_PER_SECOND = 20_000
BILSTM_BYTES = 20e6


def sized_for(device: str) -> str:
    """The hardware, `gpu` or `cpu`, that requests must be sized for under this `device` setting."""
    return "gpu" if device == "auto" else "cpu"


def seconds(workload: Workload, device: str) -> float:
    """The time without start-up, as measured by `doctor` or else estimated for slow hardware."""
    return sum(_seconds(recipe, TYPICAL | facts, device) for recipe, facts in workload)


def is_measured(workload: Workload, device: str) -> bool:
    return all(_step_time(facts, device) for _, facts in workload)


def minutes(workload: Workload, device: str) -> int:
    margin = MARGIN if is_measured(workload, device) else 1
    return START_UP_MINUTES + math.ceil(margin * seconds(workload, device) / 60)


def requested_minutes(workload: Workload, config: Config) -> int:
    return min(minutes(workload, sized_for(config.device)), config.slurm.max_minutes)


def memory_mb(workload: Workload, device: str) -> int:
    return math.ceil(
        max(_bytes(recipe, TYPICAL | facts, device) for recipe, facts in workload) / 1e6
    )


def _weight_bytes(recipe: Recipe, facts: dict[str, Any]) -> float:
    return float(BILSTM_BYTES if isinstance(recipe, BiLstmRecipe) else facts["encoder_bytes"])


def _tokens(recipe: TransformerRecipe | BiLstmRecipe, facts: dict[str, Any]) -> float:
    return float(min(2 + facts["mean_characters"] / CHARACTERS_PER_TOKEN, recipe.max_tokens))


def _seconds(recipe: Recipe, facts: dict[str, Any], device: str) -> float:
    if isinstance(recipe, LinearRecipe):
        return float(facts["items"] * facts["mean_characters"] / LINEAR_CHARACTERS_PER_SECOND)
    rows = facts["train_items" if recipe.merge_items else "train_rows"]
    rows += (facts["items"] - facts["train_items"]) / 3  # a forward pass is a third of a step
    return float(recipe.epochs * rows / recipe.batch_size * _step_seconds(recipe, facts, device))


def _step_time(facts: dict[str, Any], device: str) -> dict[str, Any] | None:
    measured = facts.get("step_time")
    return measured if measured and measured["device"] == device else None


def _step_seconds(
    recipe: TransformerRecipe | BiLstmRecipe, facts: dict[str, Any], device: str
) -> float:
    tokens = _tokens(recipe, facts)
    if measured := _step_time(facts, device):
        # Scale up for longer texts, but never down: shorter ones may be no faster on a GPU.
        return float(measured["seconds"] * max(tokens / _tokens(recipe, measured), 1))
    flops = 6 * _weight_bytes(recipe, facts) / 4 * tokens * recipe.batch_size
    return max(flops / FLOPS["gpu" if device == "gpu" else "cpu"], LEAST_SECONDS_PER_STEP)


def _bytes(recipe: Recipe, facts: dict[str, Any], device: str) -> float:
    table = facts["train_rows"] * (200 + 4 * facts["mean_characters"])
    if isinstance(recipe, LinearRecipe):
        return float(1e9 + table + 300 * facts["items"] * facts["mean_characters"])
    # Five copies: weights, gradients, two moments and the best epoch. Four more for a checkpoint.
    model = 9 * _weight_bytes(recipe, facts)
    activations = _weight_bytes(recipe, facts) / 200 * _tokens(recipe, facts) * recipe.batch_size
    return float(3e9 + table + model + (0 if device == "gpu" else activations))
