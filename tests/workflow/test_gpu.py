"""The GPU path. Each run is a process of its own, since accelerate keeps to one device."""

import pytest
import torch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("precision", ["fp32", "mixed"])
def test_a_run_on_the_gpu_learns(finished, precision):
    del finished.environment["CUDA_VISIBLE_DEVICES"]
    finished.set("recipes.tiny", {"encoder": "./encoder", "epochs": 30, "learning_rate": 0.01})
    finished.set("recipes.tiny.precision", precision)
    finished.run("datasets=adjusted", "seeds=2")
    assert finished.records()["0.3/tiny/adjusted/2"]["device"] == torch.cuda.get_device_name()
    acb = finished.table("metrics").query("metric == 'acb' and reference == 'population'")
    tiny, linear = (acb.query("model == @name")["value"].item() for name in ("tiny", "linear"))
    assert tiny < linear + 0.05
