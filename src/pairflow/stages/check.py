"""The last step before training: gather the facts about data and encoders that runs' keys need."""

from pathlib import Path
from typing import Any

from pairflow.base.errors import InputError
from pairflow.base.files import read_json, whole_folder, write_json
from pairflow.base.revisions import encoder_revision


def check(
    output: Path,
    examples: list[Path],
    encoders: list[Path],
    tables: list[dict[str, str]],
    encoder_keys: list[str],
    users_encoders: dict[str, Path],
) -> None:
    """For each folder of `examples`, `tables` names its files by their datasets' keys."""
    facts: dict[str, dict[str, Any]] = {}
    for folder, names in zip(examples, tables, strict=True):
        recorded = read_json(folder / "record.json")["tables"]
        facts |= {key: recorded[name] for key, name in names.items()}
    downloaded = dict(zip(encoder_keys, encoders, strict=True))
    for key, folder in (downloaded | users_encoders).items():
        size = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
        if not size:
            raise InputError(
                f"models: the encoder in {folder} has no weights in the safetensors format. "
                "Load it with transformers and write it again with `save_pretrained`."
            )
        facts[key] = {"revision": encoder_revision(folder), "encoder_bytes": size}
    with whole_folder(output) as folder:
        write_json(folder / "facts.json", facts)
