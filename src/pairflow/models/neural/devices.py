"""Choose a device and a number format, and set them up for speed."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import torch
from numpy.typing import NDArray

from pairflow.base.errors import InputError
from pairflow.base.provenance import cpu_fact
from pairflow.models.neural.progress import warn_at_once
from pairflow.models.neural.torch_builds import advice, first_card, torch_may_fit

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
# Only torch's own allocator raises OutOfMemoryError. CUDA's libraries have words of their own.
OUT_OF_MEMORY = ("CUDA out of memory", "CUDA error: out of memory", "_STATUS_ALLOC_FAILED")


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: Literal["fp32", "bf16"]  # of the matrix products; weights stay in fp32
    warnings: tuple[str, ...] = ()

    def autocast(self) -> torch.autocast:
        # Not accelerate's own, which allows one precision per process.
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bf16")


def hardware_for(device: str, precision: str) -> Hardware:
    """`device` is `cpu`, `gpu` (a working one, or an error) or `any`."""
    mixed, warnings = precision == "mixed", []
    fault = None if device == "cpu" else gpu_fault()
    if device != "cpu" and not fault:
        return _gpu(mixed)
    card = first_card() if fault else None
    if device == "gpu":
        # A retry may get a sound node, but it gets the same torch.
        raise (RuntimeError if card and torch_may_fit(card) else InputError)(
            f"This job was given a GPU and cannot use it: {fault} Or allow the CPU with "
            "`--config device=any`, or ask for no GPU with `--config device=cpu`."
        )
    if card:
        warnings.append(f"The CPU is used, and is far slower than this machine's GPU: {fault}")
    elif fault and torch.backends.mps.is_available():
        warnings.append("The CPU is used, since pairflow does not use Apple's GPUs.")
    for warning in warnings:
        warn_at_once(warning)
    _keep_freed_memory()
    _keep_few_kernels()
    bf16 = mixed and cpu_has_bf16()
    return Hardware(torch.device("cpu"), "bf16" if bf16 else "fp32", tuple(warnings))


def _gpu(mixed: bool) -> Hardware:
    torch.set_float32_matmul_precision("high" if mixed else "highest")  # "high" is TF32
    torch.backends.cudnn.allow_tf32 = mixed  # LSTMs heed this switch, which starts out on
    # cuDNN's attention compiles anew for each shape, and most batches have a shape of their own.
    torch.backends.cuda.enable_cudnn_sdp(False)
    # A card with no bf16 has no TF32 either.
    bf16 = mixed and torch.cuda.is_bf16_supported(including_emulation=False)
    return Hardware(torch.device("cuda"), "bf16" if bf16 else "fp32")


def cpu_has_bf16() -> bool:
    """Without these instructions torch still multiplies in bf16, but many times more slowly."""
    return not {"avx512_bf16", "amx_bf16"}.isdisjoint(cpu_fact("flags").split())


def gpu_fault() -> str | None:
    """Why torch cannot use a GPU here and what to do about it, or None if it can."""
    build = f"for CUDA {torch.version.cuda}" if torch.version.cuda else "without CUDA"
    symptom = "finds no GPU"
    if torch.cuda.is_available():
        try:  # Launch a kernel: only that shows whether this build supports the card.
            torch.ones(2, device="cuda").sum().item()
            return None
        except RuntimeError as error:
            symptom = "fails with " + repr(str(error).strip().partition("\n")[0])
    return f"torch {torch.__version__}, built {build}, {symptom}. {advice(first_card())}"


@contextmanager
def explaining_full_gpu() -> Iterator[None]:
    """A retry would get the same card and the same batches, so this is the user's to mend."""
    try:
        yield
    except RuntimeError as error:
        if not any(words in str(error) for words in OUT_OF_MEMORY):
            raise
        raise InputError(
            "The GPU ran out of memory. Lower the recipe's `batch_size` or `max_tokens`, ask for a "
            "larger card with `slurm.gpu_type`, or end other programs that use this one."
        ) from error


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
