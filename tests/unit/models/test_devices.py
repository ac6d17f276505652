"""What is said and set up for a GPU. A script stands in for nvidia-smi, and no card is needed."""

import os
import traceback

import pytest
import torch
from accelerate import Accelerator
from accelerate.state import PartialState
from golden.cases import examples
from support.project import ROOT

from pairflow.base.errors import InputError
from pairflow.cluster.failures import diagnose
from pairflow.models.base import Context, model_for
from pairflow.models.neural import devices
from pairflow.models.neural.devices import gpu_fault, hardware_for
from pairflow.models.neural.loop import Loop
from pairflow.models.neural.torch_builds import BUILDS, RELEASE, Card
from pairflow.settings.recipes import BiLstmRecipe, TransformerRecipe

TABLE = examples("soft")
TRAIN, DEV = (TABLE[TABLE["split"] == name] for name in ("train", "dev"))
SMALL = BiLstmRecipe(epochs=1, units=4)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """One where torch, built for `cuda`, finds no GPU, and nvidia-smi prints `card`."""
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)

    def having(card, cuda="13.0"):
        monkeypatch.setattr(torch.version, "cuda", cuda)
        script = f"echo '{card}'" if card else "echo No devices were found; exit 6"
        if card and card.count(",") == 1:
            script = f'case "$1" in *compute_cap) exit 2;; esac; {script}'
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    return having


@pytest.mark.parametrize(
    ("card", "cuda", "said"),
    [
        ("Tesla V100-SXM2-32GB, 580.65.06, 7.0", "13.0", "+cu126 --index-url"),
        ("NVIDIA A100-SXM4-40GB, 535.104.05, 8.0", "13.0", "+cu126 --index-url"),
        ("NVIDIA B200, 570.86.15, 10.0", "12.6", "+cu129 --index-url"),
        ("NVIDIA H100 PCIe, 580.65.06, 9.0", None, "+cu130 --index-url"),
        ("NVIDIA H100 PCIe, 580.65.06, 9.0", "13.0", "This build fits both"),
        ("Tesla K80, 470.82.01", "13.0", "Tesla K80, with driver 470. No build"),
        ("NVIDIA H100 PCIe, 595.45.04, 9.0", "13.2", "This build fits both"),
        ("Tesla V100-SXM2-32GB, 580.65.06, 7.0", "13.2", "+cu126 --index-url"),
        ("NVIDIA H100 PCIe, 610.1, 9.0", "14.0", "Check on pytorch.org that this build fits"),
        (None, "13.0", "no card either"),
    ],
)
def test_the_fault_names_the_build_to_install(machine, card, cuda, said):
    machine(card, cuda)
    assert said in gpu_fault()


def test_a_card_that_has_no_kernels_is_found_by_launching_one(machine, monkeypatch):
    def launch(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with…")

    machine("Tesla P100-PCIE-16GB, 580.65.06, 6.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", launch)
    assert "no kernel image is available'. The card is Tesla P100" in gpu_fault()


def test_the_builds_have_the_kernels_that_torch_lists_for_them():
    assert f"torch=={RELEASE}\n" in (ROOT / "envs/requirements.txt").read_text()
    assert {build.cuda for build in BUILDS} == torch.cuda.PYTORCH_RELEASES_CODE_CC.keys()
    for build in BUILDS:
        kernels = torch.cuda.PYTORCH_RELEASES_CODE_CC[build.cuda]["x86_64"]
        for card in (37, 52, 60, 61, 70, 75, 80, 86, 89, 90, 100, 103, 120):
            listed = any(card in torch.cuda.DEVICE_REQUIREMENT[kernel] for kernel in kernels)
            assert build.fits(Card("", 580, card / 10)) == listed


@pytest.mark.parametrize(
    ("card", "cuda", "retried"),
    [
        (None, "13.0", False),
        ("V100, 580.65, 7.0", "13.0", False),
        ("H100, 580.65, 9.0", None, False),
        ("H100, 580.65, 9.0", "13.0", True),
        ("H100, 610.1, 9.0", "14.0", True),
    ],
)
def test_a_gpu_that_cannot_be_used_is_tried_again_if_torch_may_fit(machine, card, cuda, retried):
    machine(card, cuda)
    with pytest.raises(RuntimeError if retried else InputError, match="cannot use it") as raised:
        hardware_for("gpu", "fp32")
    log = "".join(traceback.format_exception(raised.value))
    assert bool(diagnose(log, None).mended_by) == retried


def test_a_run_that_falls_back_to_the_cpu_says_so(machine, caplog):
    machine("V100, 580.65, 7.0")
    model = model_for(SMALL, Context(device="any"))
    (at_the_start,) = caplog.messages
    (recorded,) = model.fit(TRAIN, DEV).warnings
    assert "+cu126" in recorded and at_the_start == f"Warning: {recorded}"


def test_the_cpu_is_no_surprise_if_it_was_chosen_or_there_is_no_card(machine, monkeypatch):
    machine(None)
    assert hardware_for("any", "fp32").warnings == ()
    machine("V100, 580.65, 7.0")
    assert hardware_for("cpu", "fp32").warnings == ()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert hardware_for("any", "fp32").warnings == ()
    assert "hides every card" in gpu_fault()


def test_a_mac_is_told_that_its_gpu_is_not_used(machine, monkeypatch):
    machine(None, cuda=None)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    hardware = hardware_for("any", "fp32")
    assert hardware.device.type == "cpu" and "Apple's GPUs" in hardware.warnings[0]
    assert hardware_for("cpu", "fp32").warnings == ()


def test_a_gpu_uses_tf32_only_when_mixed_and_never_cudnns_attention(monkeypatch):
    monkeypatch.setattr(devices, "gpu_fault", lambda: None)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: True)
    backends = torch.backends
    for precision, tf32 in [("mixed", True), ("fp32", False)]:
        assert hardware_for("gpu", precision).device.type == "cuda"
        assert (backends.cudnn.rnn.fp32_precision == "tf32") == tf32
        assert (backends.cuda.matmul.fp32_precision == "tf32") == tf32
        assert not backends.cuda.cudnn_sdp_enabled()


def test_a_run_on_the_cpu_can_follow_one_on_another_device():
    Accelerator()
    PartialState().device = torch.device("meta")
    Accelerator().state.device = torch.device("meta")
    with pytest.raises(ValueError, match="already been initialized"):
        Accelerator(cpu=True)
    assert model_for(SMALL, Context(device="cpu")).fit(TRAIN, DEV).device == "cpu"


@pytest.mark.parametrize(
    ("raised", "expected", "said"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried"), InputError, "batch_size.*gpu_type"),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"), InputError, "max_tokens"),
        (RuntimeError("CUDA error: uncorrectable ECC error"), RuntimeError, "ECC"),
    ],
)
def test_a_full_gpu_is_the_users_to_mend(encoder, monkeypatch, raised, expected, said):
    def take_step(loop, rows):
        raise raised

    monkeypatch.setattr(Loop, "take_step", take_step)
    for recipe in (SMALL, TransformerRecipe(encoder=str(encoder))):
        with pytest.raises(expected, match=said):
            model_for(recipe, Context(device="cpu")).fit(TRAIN, DEV)
