"""Fetch an encoder once, into the results, so that jobs need no network and no shared cache."""

import shutil
from pathlib import Path

from huggingface_hub import constants, snapshot_download

from pairflow.base.access import denial, hub_advice
from pairflow.base.errors import InputError
from pairflow.base.files import whole_folder
from pairflow.base.revisions import revision_file

# No *.bin: those weights are pickles, which can run code as they load.
WANTED = ["*.json", "*.txt", "*.model", "*.codes", "model*.safetensors"]


def download_encoder(output: Path, name: str, revision: str | None) -> None:
    try:
        snapshot = Path(
            snapshot_download(name, revision=revision, allow_patterns=WANTED, ignore_patterns="*/*")
        )
    except Exception as error:  # the hub's errors and its HTTP client's have no narrower base
        if status := denial(error):
            raise InputError(
                f"models: access to the encoder {name} was denied ({status}). "
                + hub_advice(f"{constants.ENDPOINT}/{name}")
            ) from error
        raise InputError(
            f"models: could not download the encoder {name} ({type(error).__name__}: "
            f"{str(error).strip().partition(chr(10))[0]}). Check its name and revision. With no "
            "network, fetch it elsewhere and give its folder as the recipe's `encoder`."
        ) from error
    with whole_folder(output) as folder:
        for path in {path for pattern in WANTED for path in snapshot.glob(pattern)}:
            shutil.copyfile(path, folder / path.name)
        revision_file(folder).write_text(snapshot.name)
