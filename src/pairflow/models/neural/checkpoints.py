"""Save and restore a run that is under way."""

import json
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from pairflow.base.files import whole_file
from pairflow.models.base import Context


@dataclass
class State:
    """All that the next step depends on: its batch and its dropout follow from `step`."""

    network: nn.Module
    optimizer: Optimizer
    epoch_loss: Tensor
    step: int = 0
    curve: list[dict[str, Any]] = field(default_factory=list)
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def weights(self) -> dict[str, Tensor]:
        return {name: weight.detach() for name, weight in self.network.named_parameters()}

    def set_weights(self, weights: dict[str, Tensor]) -> None:
        for name, weight in self.weights().items():
            weight.copy_(weights[name])


class Checkpoints:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.due_at = time.monotonic() + context.checkpoint_seconds
        self.warned = False

    @contextmanager
    def heeding_warning(self) -> Iterator[None]:
        """Take SIGURG as Slurm's warning of the time limit.

        Any other signal would end the Snakemake processes that stand between Slurm and this one.
        """
        previous = signal.signal(signal.SIGURG, lambda *_: setattr(self, "warned", True))
        try:
            yield
        finally:
            signal.signal(signal.SIGURG, previous)

    def save_if_due(self, state: State) -> bool:
        if self.context.checkpoint is None or not (self.warned or time.monotonic() >= self.due_at):
            return False
        self.warned = False
        groups = {
            "weights": state.weights(),
            "best": state.best_weights,
            "loss": {"epoch": state.epoch_loss},
            **state.optimizer.state_dict()["state"],
        }
        tensors = {
            f"{group}/{name}": tensor.contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        progress = json.dumps([state.step, state.curve])
        with whole_file(self.context.checkpoint) as scratch:
            save_file(tensors, scratch, {"run": self.context.fingerprint, "progress": progress})
        self.due_at = time.monotonic() + self.context.checkpoint_seconds
        return True

    def restore(self, state: State) -> bool:
        """Bring `state` up to the checkpoint, if this very run left one."""
        path = self.context.checkpoint
        if path is None or not path.exists():
            return False
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
        if metadata["run"] != self.context.fingerprint:
            return False
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in load_file(path).items():
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = tensor.clone()  # let go of the mapped file
        state.step, state.curve = json.loads(metadata["progress"])
        state.set_weights(groups.pop("weights"))
        state.best_weights = groups.pop("best", {})
        state.epoch_loss.copy_(groups.pop("loss")["epoch"])
        moments = {int(index): members for index, members in groups.items()}
        state.optimizer.load_state_dict(state.optimizer.state_dict() | {"state": moments})
        return True
