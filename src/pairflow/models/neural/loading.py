"""Load a Hugging Face model from a folder, without fetching or running any code from the hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import constants

from pairflow.base.errors import InputError

WITH_OWN_KERNELS = {"mra", "yoso"}  # these always fetch a kernel, whatever the options say


def load_config(folder: Path | str) -> Any:
    with _offline():
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    is_quantised = bool(getattr(config, "quantization_config", None))
    if is_quantised or config.model_type in WITH_OWN_KERNELS:
        kind = "A quantised model" if is_quantised else f"The architecture {config.model_type!r}"
        raise InputError(f"{kind} runs code from the hub on a GPU. Choose another encoder.")
    return config


def load_tokenizer(folder: Path | str) -> Any:
    with _offline():
        return transformers.AutoTokenizer.from_pretrained(
            folder,
            split_special_tokens=True,  # treat "<pad>" in a user's text as plain text
            trust_remote_code=False,
        )


def load_classifier(folder: Path | str, **options: Any) -> Any:
    load_config(folder)  # called only for the errors it raises
    with _offline():
        return transformers.AutoModelForSequenceClassification.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            # On a GPU, transformers would replace layers such as GELU by kernels from the hub.
            use_kernels=False,
            # The folder's config.json can name such kernels too. None selects torch's own code.
            attn_implementation=None,
            experts_implementation=None,
            **options,
        )


@contextmanager
def _offline() -> Iterator[None]:
    """Block the hub altogether, in case a later transformers adds another way to reach it."""
    before, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, True
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = before
