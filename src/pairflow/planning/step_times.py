"""The seconds per training step that `doctor` measured on the cluster. They affect no key."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from pairflow.base.files import hash_text, write_json
from pairflow.planning.settings import Settings
from pairflow.settings.recipes import Recipe

# These fields do not change the work in one step, so a sweep over them needs only one measurement.
SAME_STEP = {
    *("merge_items", "epochs", "learning_rate", "warmup_share", "warmup_steps"),
    *("weight_decay", "max_grad_norm", "select_by", "l2"),
}


class StepTime(BaseModel):
    seconds: float = Field(gt=0, allow_inf_nan=False)
    device: str  # gpu or cpu
    mean_characters: float = Field(ge=0, allow_inf_nan=False)  # the length of the timed texts


def step_of(recipe: Recipe) -> str:
    """A text that is equal for recipes whose training steps take the same time."""
    return json.dumps(recipe.model_dump(mode="json", exclude=SAME_STEP), sort_keys=True)


def step_times(settings: Settings) -> dict[str, dict[str, Any]]:
    """Each model's step time, if it was measured on the nodes that these settings ask for."""
    stored = _stored(settings)
    keys = {model: _key(settings, model) for model in settings.recipes}
    return {model: stored[key].model_dump() for model, key in keys.items() if key in stored}


def store(settings: Settings, measured: Mapping[str, Mapping[str, Any]]) -> None:
    """Save the times `measured` for each model, and keep those of other recipes and nodes."""
    new = {_key(settings, model): StepTime(**time) for model, time in measured.items()}
    times = _stored(settings) | new
    write_json(_file(settings), {key: time.model_dump() for key, time in times.items()})


def _file(settings: Settings) -> Path:
    return settings.results / "doctor" / "step_times.json"


def _stored(settings: Settings) -> dict[str, StepTime]:
    try:
        return TypeAdapter(dict[str, StepTime]).validate_json(_file(settings).read_bytes())
    except (OSError, ValidationError):  # the requests then fall back on their estimates
        return {}


def _key(settings: Settings, model: str) -> str:
    slurm = settings.config.slurm
    placement = slurm.placement(gpu=settings.config.device != "cpu")
    nodes = {name: placement[name] for name in placement.keys() - {"slurm_account", "qos"}}
    return hash_text(json.dumps([step_of(settings.recipes[model]), nodes], sort_keys=True))
