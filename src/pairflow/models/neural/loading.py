"""Load a Hugging Face model from a folder. No code is fetched from the hub, and none of it runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import constants


def load_config(folder: Path | str) -> Any:
    with _offline():
        return transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)


def load_tokenizer(folder: Path | str) -> Any:
    with _offline():
        return transformers.AutoTokenizer.from_pretrained(
            folder,
            split_special_tokens=True,  # "<pad>" in a user's text is text
            trust_remote_code=False,
        )


def load_classifier(folder: Path | str, **options: Any) -> Any:
    with _offline():
        return transformers.AutoModelForSequenceClassification.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            # On a GPU, transformers would replace layers such as GELU by kernels from the hub.
            use_kernels=False,
            # The folder's config.json can name such kernels too. None stands for torch's own.
            attn_implementation=None,
            experts_implementation=None,
            **options,
        )


@contextmanager
def _offline() -> Iterator[None]:
    """Some architectures fetch a kernel as they are built, whatever the options say."""
    before, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, True
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = before
