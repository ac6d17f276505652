"""Dropout with cheaper random numbers on the CPU."""

import torch
from torch import Tensor, nn

LEVELS = 2**16


def dropout(values: Tensor, rate: float) -> Tensor:
    """On the CPU, split each 64-bit draw into four. The rate is then accurate to 2**-17."""
    if rate == 0 or values.device.type != "cpu":
        return nn.functional.dropout(values, rate)
    size, dropped = values.numel(), round(rate * LEVELS)
    draws = torch.empty(-(-size // 4), dtype=torch.int64).random_(-(2**63), None)
    keep = draws.view(torch.int16)[:size].view(values.shape) >= dropped - LEVELS // 2
    return values * keep.view(torch.uint8).to(values.dtype).mul_(LEVELS / (LEVELS - dropped))
