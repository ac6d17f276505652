"""Check whether an encoder can be trained on a study's texts.

Importing torch can take a minute on a login node. So if an encoder's files show that it is of a
common type and intact, it passes without torch. Any other encoder is loaded and tried.
"""

from collections.abc import Collection, Sequence
from importlib import import_module
from pathlib import Path

from safetensors import safe_open
from tokenizers import Tokenizer

from pairflow.base.files import read_json
from pairflow.settings.recipes import TransformerRecipe

SAMPLE, LONGEST = 1000, 20
ORDINARY_MODELS = {"bert", "roberta", "xlm-roberta"}
ORDINARY_TOKENIZERS = {"Bert", "Roberta", "XLMRoberta", "PreTrained", "TokenizersBackend", ""}


def fault_in_encoder(recipe: TransformerRecipe, folder: Path, texts: Collection[str]) -> str | None:
    if not any(path.stat().st_size for path in folder.glob("*.safetensors")):
        return (
            "It has no weights in the safetensors format. "
            "Load it with transformers and write it again with `save_pretrained`."
        )
    ordered = sorted(texts, key=lambda text: (len(text), text))
    sample = ordered[: -LONGEST : 1 + len(ordered) // SAMPLE] + ordered[-LONGEST:]
    try:
        if _is_plainly_sound(folder, recipe.max_tokens, sample):
            return None
    except Exception:  # tokenizers raises nothing narrower, and the trial will name the cause
        pass
    fault: str | None = import_module("pairflow.models.neural.trial").fault(recipe, folder, sample)
    return fault


def _is_plainly_sound(folder: Path, max_tokens: int, texts: Sequence[str]) -> bool:
    config, settings = (
        read_json(folder / f"{name}.json") for name in ("config", "tokenizer_config")
    )
    kind = settings.get("tokenizer_class", "").removesuffix("Fast").removesuffix("Tokenizer")
    if config["model_type"] not in ORDINARY_MODELS or kind not in ORDINARY_TOKENIZERS:
        return False
    with safe_open(folder / "model.safetensors", "np") as file:
        shapes = {
            name.removeprefix("bert.").removeprefix("roberta."): file.get_slice(name).get_shape()
            for name in list(file.keys())
        }
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    special = tokenizer.get_added_tokens_decoder()
    encoded = tokenizer.encode_batch(texts, add_special_tokens=False)
    known = [token not in special for text in encoded for token in text.ids]
    first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    most_tokens = min(max_tokens, settings.get("model_max_length", max_tokens))
    return bool(
        sum(known) > len(known) / 2
        and "quantization_config" not in config
        and tokenizer.encode("").ids  # it adds a special token for the head to read
        and tokenizer.get_vocab_size() <= config["vocab_size"]
        and first_position + most_tokens <= config["max_position_embeddings"]
        and shapes["embeddings.word_embeddings.weight"]
        == [config["vocab_size"], config["hidden_size"]]
        and f"encoder.layer.{config['num_hidden_layers'] - 1}.output.dense.weight" in shapes
    )
