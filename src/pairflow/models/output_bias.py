"""Write a shift of the logits into a saved transformer, so that `from_pretrained` has it too."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from pairflow.base.files import whole_file

# The last layer of transformers' sequence classifiers, as each family names it.
OUTPUT_BIAS = re.compile(
    r"(classifier|(classifier|classification_head)\.out_proj|logits_proj)\.bias"
)


def add_to_output_bias(folder: Path, shift: Sequence[float]) -> bool:
    """Add `shift` to each head's output bias, and return whether that was possible.

    It is not if the last layer has no bias, as in decoders, or if the weights are sharded.
    """
    if not (path := folder / "model.safetensors").exists():  # the weights are in several files
        return False
    with safe_open(path, "np") as file:
        names, metadata = list(filter(OUTPUT_BIAS.fullmatch, file.keys())), file.metadata()
    if len(names) != 1:
        return False
    weights = load_file(path)
    bias = weights[names[0]]
    weights[names[0]] = bias + np.resize(shift, len(bias)).astype(bias.dtype)
    with whole_file(path) as scratch:  # write a new file, as this one is hard-linked to the run's
        save_file(weights, scratch, metadata)
        scratch.chmod(0o444)
    return True
