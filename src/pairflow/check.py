"""The gate before training: all the data is made, and what identifies each run is known."""

from functools import cache
from pathlib import Path

from pairflow.errors import InputError
from pairflow.files import read_json, whole_folder, write_json
from pairflow.fingerprints import encoder_revision


def check(output: Path, examples: list[tuple[str, Path, str]], encoders: dict[str, Path]) -> None:
    read = cache(read_json)
    facts = {key: read(folder / "record.json")["tables"][name] for key, folder, name in examples}
    for key, folder in encoders.items():
        size = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
        if not size:
            raise InputError(
                f"models: the encoder in {folder} has no weights in the safetensors format. "
                "Load it with transformers and write it again with `save_pretrained`."
            )
        facts[key] = {"revision": encoder_revision(folder), "encoder_bytes": size}
    with whole_folder(output) as folder:
        write_json(folder / "facts.json", facts)
