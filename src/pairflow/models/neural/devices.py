"""Choose a device and a number format, and set them up for speed."""

import ctypes
import os
import platform
from dataclasses import dataclass
from typing import Any, Literal

import torch
from accelerate import Accelerator
from numpy.typing import NDArray

from pairflow.base.errors import InputError
from pairflow.base.provenance import cpu_fact

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


@dataclass(frozen=True)
class Hardware:
    accelerator: Accelerator
    precision: Literal["fp32", "bf16"]  # of the matrix products; weights stay in fp32

    @property
    def device(self) -> torch.device:
        return torch.device(self.accelerator.device)

    def autocast(self) -> torch.autocast:
        # Not accelerate's own, which allows one precision per process.
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bf16")


def hardware_for(device: str, precision: str, mixes_on_cpu: bool = True) -> Hardware:
    """`device` is `cpu`, `gpu` (a working one, or an error) or `any`."""
    fault = None if device == "cpu" else _gpu_fault()
    if fault and device == "gpu":
        raise InputError(
            f"This job was given a GPU and cannot use it: {fault}. Install a build of torch that "
            "fits the node's driver, or allow the CPU with `--config device=any`, or ask for no "
            "GPU with `--config device=cpu`."
        )
    mixed = precision == "mixed"
    if device == "cpu" or fault:
        _keep_freed_memory()
        _keep_few_kernels()
        bf16 = mixed and mixes_on_cpu and cpu_has_bf16()
        return Hardware(Accelerator(cpu=True, mixed_precision="no"), "bf16" if bf16 else "fp32")
    torch.set_float32_matmul_precision("high" if mixed else "highest")  # "high" is TF32
    # A card with no bf16 has no TF32 either.
    bf16 = mixed and torch.cuda.is_bf16_supported(including_emulation=False)
    return Hardware(Accelerator(mixed_precision="no"), "bf16" if bf16 else "fp32")


def cpu_has_bf16() -> bool:
    """Without these instructions torch still multiplies in bf16, but many times more slowly."""
    return not {"avx512_bf16", "amx_bf16"}.isdisjoint(cpu_fact("flags").split())


def _gpu_fault() -> str | None:
    if not torch.cuda.is_available():
        return f"torch {torch.__version__} finds no CUDA device"
    try:  # Launch a kernel: only that shows whether this build supports the card.
        torch.ones(2, device="cuda").sum().item()
    except RuntimeError as error:
        return str(error).partition("\n")[0]
    return None


def _keep_freed_memory() -> None:
    """Stop glibc from returning each step's tensors to the kernel, to be faulted in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def _keep_few_kernels() -> None:
    """Each batch has shapes of its own, and oneDNN's kernels for old ones would hold over 1 GB."""
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):  # its own, and torch's
        os.environ.setdefault(cache, "64")


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def to_device(array: NDArray[Any], device: torch.device) -> torch.Tensor:
    """Copy without making the CPU wait for the GPU."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
