"""One run: fit a model to a dataset's examples, and predict its test items."""

import logging
import shutil
import time
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import validate_call

from pairflow.errors import InputError
from pairflow.files import whole_folder, write_json
from pairflow.fingerprints import encoder_revision
from pairflow.labels import class_columns, digest
from pairflow.models.base import Context, Model
from pairflow.models.recipes import Recipe
from pairflow.provenance import provenance

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


@validate_call
def train(
    output: Path,
    examples: Path,
    content: str,
    recipe: Recipe,
    seed: int | None,
    encoder: Path | None,
    revision: str | None,
    device: Literal["cpu", "gpu", "any"],
    checkpoint_minutes: float,
) -> None:
    """`content` and `revision` are what the run's key, the name of `output`, was made from."""
    began = time.monotonic()
    table = pd.read_parquet(examples)
    for path, intact in [
        (examples, digest(table) == content),
        (encoder, encoder is None or encoder_revision(encoder) == revision),
    ]:
        if not intact:
            raise InputError(
                f"{path} is not what this run was planned for. "
                "Delete the study's folders `examples` and `check`, and start again."
            )
    checkpoints = output.parent / "checkpoints"
    checkpoint = checkpoints / f"{output.name}.safetensors"
    context = Context(seed or 0, device, encoder, checkpoint, 60 * checkpoint_minutes, output.name)
    model: Model = import_module(f"pairflow.models.{recipe.kind}").Model(recipe, context)
    train, dev, test = (table[table["split"] == name] for name in ("train", "dev", "test"))
    fit = model.fit(train, dev)
    predicted = model.predict(test["text"].tolist())
    record = asdict(fit) | {
        "format_version": FORMAT_VERSION,
        "recipe": recipe.model_dump(mode="json"),
        "seed": seed,
        "examples": content,
        "revision": revision,
        **provenance(),
        "seconds": round(time.monotonic() - began, 2),
    }
    with whole_folder(output) as folder:
        predictions = pd.DataFrame(predicted, test["item"], class_columns(table))
        predictions.reset_index().to_parquet(folder / "predictions.parquet")
        if curve := record.pop("curve"):
            pd.DataFrame(curve).to_csv(folder / "curve.csv", index=False)
        write_json(folder / "run.json", record)
    shutil.rmtree(checkpoints, ignore_errors=True)  # with any left by other settings
    log.info("finished %s", output)
