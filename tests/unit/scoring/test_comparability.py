import pytest

from pairflow.scoring.comparability import warnings_of_mixed_runs


def run(model="roberta", kind="transformer", device="NVIDIA A100", **versions):
    versions = {"torch": "2.13.0+cpu", "scikit-learn": "1.9.1", "pairflow": "0.1.0"} | versions
    return {"model": model, "recipe": {"kind": kind}, "device": device, "versions": versions}


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (
            run(torch="2.14.1"),
            "roberta used different versions of torch: 2 with 2.13 and 1 with 2.14.",
        ),
        (
            run(device="cpu"),
            "roberta used different kinds of device: 2 with NVIDIA A100 and 1 with cpu.",
        ),
    ],
)
def test_a_mixture_is_named_and_counted(other, expected):
    (warning,) = warnings_of_mixed_runs([run(), run(), other])
    assert expected in warning


def test_a_mixed_run_that_the_release_made_on_a_cpu_counts_as_fp32():
    stored = run(device="cpu") | {"recipe": {"kind": "transformer", "precision": "mixed"}}
    assert not list(warnings_of_mixed_runs([stored, stored | {"precision": "fp32"}]))
    (warning,) = warnings_of_mixed_runs([stored, stored | {"precision": "bf16"}])
    assert "used different number formats: 1 with fp32 and 1 with bf16" in warning


def test_a_bilstm_that_was_mixed_on_a_gpu_counts_as_fp16():
    stored = run("bilstm") | {"recipe": {"kind": "bilstm", "precision": "mixed"}}
    (warning,) = warnings_of_mixed_runs([stored | {"precision": one} for one in ("bf16", "fp32")])
    assert "used different number formats: 1 with fp16 and 1 with fp32" in warning


@pytest.mark.parametrize(
    "other",
    [
        run(torch="2.13.1+cu130"),
        run(pairflow="0.2.0"),
        run(**{"scikit-learn": "2.0.0"}),  # which a transformer does not use
        run("linear", "linear", "cpu", torch="2.14.1"),
    ],
)
def test_what_cannot_move_a_models_scores_is_no_warning(other):
    assert list(warnings_of_mixed_runs([run(), other])) == []
