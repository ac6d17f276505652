"""The GPU path. Other tests hide the cards from the workflow."""

import os
from dataclasses import replace

import numpy as np
import pytest
import torch
from golden.cases import examples

from pairflow.models.base import Context, model_for
from pairflow.models.neural.loop import Loop
from pairflow.settings.recipes import BiLstmRecipe, TransformerRecipe

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

PRECISIONS = ["fp32", "mixed"]


@pytest.mark.parametrize("precision", PRECISIONS)
def test_runs_on_the_gpu_learn(finished, precision):
    # Slurm names there the cards that are this job's.
    finished.environment["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
    finished.set("recipes.tiny.epochs", 30)
    finished.set("recipes.bilstm.epochs", 30)
    finished.run(
        "models=tiny,bilstm,linear", "datasets=adjusted", "seeds=2", f"precision={precision}"
    )
    acb = finished.table("metrics").query("metric == 'acb' and reference == 'population'")
    acb = acb.set_index("model")["value"]
    for model in ("tiny", "bilstm"):
        record = finished.records()[f"0.3/{model}/adjusted/2"]
        assert record["device"] == torch.cuda.get_device_name()
        assert acb[model] < acb["linear"] + 0.05


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("kind", ["transformer", "bilstm"])
def test_a_resumed_run_ends_as_a_whole_one(encoder, tmp_path, monkeypatch, kind, precision):
    table = examples("soft")
    train, dev = (table[table["split"] == name] for name in ("train", "dev"))
    settings = {"epochs": 2, "batch_size": 8, "learning_rate": 0.01, "precision": precision}
    recipe = BiLstmRecipe(**settings)
    if kind == "transformer":
        recipe = TransformerRecipe(encoder=str(encoder), **settings)

    def outcome(context):
        model = model_for(recipe, context)
        return model.fit(train, dev).resumed_at_step, model.predict(dev["text"].tolist())

    def interrupted(loop, rows, take_step=Loop.take_step):
        if loop.state.step == 4:
            raise KeyboardInterrupt
        take_step(loop, rows)

    plain = Context(1, "gpu")
    saving = replace(plain, checkpoint=tmp_path / "run.safetensors", checkpoint_seconds=0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Loop, "take_step", interrupted)
        outcome(saving)
    (step, resumed), (_, whole) = outcome(saving), outcome(plain)
    assert step == 4
    # A GPU adds its gradients in no fixed order.
    np.testing.assert_allclose(resumed, whole, atol=1e-3 if precision == "fp32" else 2e-2)
    assert outcome(replace(plain, device="cpu"))[0] is None  # the process is not tied to the GPU
