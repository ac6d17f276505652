"""Choose a device and set it up for speed."""

import ctypes
import platform
from typing import Any

import torch
from accelerate import Accelerator
from numpy.typing import NDArray

from pairflow.base.errors import InputError

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def accelerator_for(device: str, precision: str) -> Accelerator:
    """`device` is `cpu`, `gpu` (a working one, or an error) or `any`."""
    fault = None if device == "cpu" else _gpu_fault()
    if fault and device == "gpu":
        raise InputError(
            f"This job was given a GPU and cannot use it: {fault}. Install a build of torch that "
            "fits the node's driver, or allow the CPU with `--config device=any`, or ask for no "
            "GPU with `--config device=cpu`."
        )
    if device == "cpu" or fault:
        _keep_freed_memory()
        return Accelerator(cpu=True, mixed_precision="no")
    mixed = precision == "mixed"
    torch.set_float32_matmul_precision("high" if mixed else "highest")  # "high" is TF32
    bf16 = mixed and torch.cuda.is_bf16_supported(including_emulation=False)
    return Accelerator(mixed_precision="bf16" if bf16 else "no")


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


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def to_device(array: NDArray[Any], device: torch.device) -> torch.Tensor:
    """Copy without making the CPU wait for the GPU."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
