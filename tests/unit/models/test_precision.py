"""Mixed precision on the CPU. torch can multiply in bf16 on any CPU, so only the check is faked."""

import numpy as np
import pytest
import torch
from golden.cases import NEURAL, examples
from support.encoders import save_tiny_encoder

from pairflow.base import provenance
from pairflow.models.base import Context, model_for
from pairflow.settings.recipes import BiLstmRecipe, TransformerRecipe

TABLE = examples("soft")
TRAIN, DEV = (TABLE[TABLE["split"] == name] for name in ("train", "dev"))


@pytest.fixture
def cpu_flags(tmp_path, monkeypatch):
    monkeypatch.setattr(provenance, "CPU_INFO", path := tmp_path / "cpuinfo")
    return lambda flags: path.write_text(f"vmx flags\t: amx_bf16\nflags\t\t: fpu {flags} sse\n")


def fitted(recipe):
    model = model_for(recipe, Context(seed=1, device="cpu"))
    return model, model.fit(TRAIN, DEV), model.predict(TRAIN["text"].tolist())


@pytest.mark.parametrize("kind", ["roberta", "bert", "distilbert"])
def test_bf16_learns_what_fp32_does_and_keeps_the_weights_in_fp32(tmp_path, cpu_flags, kind):
    cpu_flags("avx512_bf16")
    off = {"attention_probs_dropout_prob": 0, "attention_dropout": 0}  # their masks vary by format
    encoder = save_tiny_encoder(tmp_path / "e", TABLE["text"], kind, initializer_range=0.2, **off)
    (model, fit, mixed), (_, plain_fit, plain) = (
        fitted(TransformerRecipe(encoder=str(encoder), precision=precision, **NEURAL))
        for precision in ("mixed", "fp32")
    )
    assert (fit.precision, plain_fit.precision) == ("bf16", "fp32")
    assert {weight.dtype for weight in model.network.parameters()} == {torch.float32}
    assert 1e-5 < np.abs(mixed - plain).mean() < plain[:, 1].std() / 5


@pytest.mark.parametrize(
    ("flags", "used"), [("avx512_bf16", "bf16"), ("amx_bf16", "bf16"), ("avx2 avx512f", "fp32")]
)
def test_bf16_is_used_only_where_the_hardware_has_it(encoder, cpu_flags, flags, used):
    cpu_flags(flags)
    (_, fit, mixed), (_, _, plain) = (
        fitted(TransformerRecipe(encoder=str(encoder), epochs=1, precision=precision))
        for precision in ("mixed", "fp32")
    )
    assert (fit.precision, (mixed == plain).all()) == (used, used == "fp32")


def test_the_bilstm_stays_in_fp32_on_a_cpu(cpu_flags):
    cpu_flags("avx512_bf16")
    assert fitted(BiLstmRecipe(epochs=1, precision="mixed"))[1].precision == "fp32"
