"""The description of a kept model, which is stored beside its weights."""

from pathlib import Path

from pairflow.base.errors import InputError
from pairflow.base.files import read_json
from pairflow.base.prose import some
from pairflow.settings.recipes import Recipe
from pairflow.settings.validation import Strict, parse

DESCRIPTION = "pairflow.json"
FORMAT_VERSION = 1


class Kept(Strict):
    format_version: int = FORMAT_VERSION
    recipe: Recipe
    classes: list[str]
    population: dict[str, dict[str, float]]  # the target shares, if it was adjusted
    mix: dict[str, float]  # each head's stratum and share, if it has heads
    sizes: dict[str, int]  # bytes per file, to detect a copy that was cut short
    shift: list[float] = []  # added to each class's logit, if it was recalibrated
    shift_is_in_weights: bool = False  # if false, `predict` adds the shift
    text: list[str] = []  # the columns that were joined into its texts, if there were several


def read_kept(folder: Path) -> Kept:
    if not (path := folder / DESCRIPTION).is_file():
        within = sorted(
            manifest.parent
            for depth in range(1, 4)
            for manifest in folder.glob("*/" * depth + DESCRIPTION)
        )
        if within:
            raise InputError(
                f"{folder} holds several models or none itself. Name one: "
                f"{', '.join(map(str, within[:6]))}."
            )
        raise InputError(
            f"{folder} is no kept model: it has no {DESCRIPTION}. List a model under the study's "
            "`keep_models`, run it, and name a folder under results/<study>/models."
        )
    try:
        content = read_json(path)
        is_newer = content["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. Copy the model again.") from None
    if is_newer:
        raise InputError(
            f"{folder} has format {content['format_version']}. Upgrade pairflow to read it."
        )
    kept = parse(Kept, content, path)
    weights = {folder / name: size for name, size in kept.sizes.items()}
    # Git may change the line ends of a text file, so check the size of the weights only.
    if faulty := [
        file.name
        for file, size in weights.items()
        if not file.is_file() or (file.suffix == ".safetensors" and file.stat().st_size != size)
    ]:
        raise InputError(
            f"In {folder}, {some(faulty)} is missing or cut short. Copy the model again."
        )
    return kept
