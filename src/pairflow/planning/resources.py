"""How much time and memory a training job asks for. Generous: a job that runs out is rerun."""

import math
from typing import Any

from pairflow.settings.recipes import BiLstmRecipe, LinearRecipe, Recipe, TransformerRecipe

# Stands in for the facts of the data and the encoder in a dry run, before they are known.
TYPICAL = {
    "train_rows": 24_000,
    "train_items": 2_000,
    "items": 3_000,
    "mean_characters": 90,
    "encoder_bytes": 500e6,
}
START_UP_MINUTES = 10
CHARACTERS_PER_TOKEN = 3
FLOPS = {"cpu": 60e9, "gpu": 2e12}  # two slow cores; an old card
LEAST_SECONDS_PER_STEP = 0.1
LINEAR_CHARACTERS_PER_SECOND = 20_000
BILSTM_BYTES = 20e6

Workload = list[tuple[Recipe, dict[str, Any]]]


def minutes(workload: Workload, device: str) -> int:
    seconds = sum(_seconds(recipe, TYPICAL | facts, device) for recipe, facts in workload)
    return START_UP_MINUTES + math.ceil(seconds / 60)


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
    flops_per_step = (
        6 * _weight_bytes(recipe, facts) / 4 * _tokens(recipe, facts) * recipe.batch_size
    )
    seconds_per_step = flops_per_step / FLOPS["gpu" if device == "gpu" else "cpu"]
    steps = recipe.epochs * rows / recipe.batch_size
    return float(steps * max(seconds_per_step, LEAST_SECONDS_PER_STEP))


def _bytes(recipe: Recipe, facts: dict[str, Any], device: str) -> float:
    table = facts["train_rows"] * (200 + 4 * facts["mean_characters"])
    if isinstance(recipe, LinearRecipe):
        return float(1e9 + table + 300 * facts["items"] * facts["mean_characters"])
    # Weights, gradients, two moments, the best epoch, and a checkpoint of them as it is written.
    model = 9 * _weight_bytes(recipe, facts)
    activations = _weight_bytes(recipe, facts) / 200 * _tokens(recipe, facts) * recipe.batch_size
    return float(3e9 + table + model + (0 if device == "gpu" else activations))
