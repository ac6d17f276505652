"""The description of a kept model, which lies beside its weights."""

from pathlib import Path

from pairflow.errors import InputError
from pairflow.files import read_json
from pairflow.models.recipes import Recipe
from pairflow.spelling import some
from pairflow.strict import Strict, parse

DESCRIPTION = "pairflow.json"
FORMAT_VERSION = 1


class Kept(Strict):
    format_version: int = FORMAT_VERSION
    recipe: Recipe
    classes: list[str]
    population: dict[str, dict[str, float]]  # the shares that it was aligned to, if it was
    mix: dict[str, float]  # each head's stratum and share, if it has heads
    sizes: dict[str, int]  # of its files, which tell a copy that was cut short


def read_kept(folder: Path) -> Kept:
    if not (path := folder / DESCRIPTION).is_file():
        within = sorted(
            own.parent for depth in range(1, 4) for own in folder.glob("*/" * depth + DESCRIPTION)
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
    # Git may change the line ends of a text file, so those need only be there.
    if faulty := [
        own.name
        for own, size in weights.items()
        if not own.is_file() or (own.suffix == ".safetensors" and own.stat().st_size != size)
    ]:
        raise InputError(
            f"In {folder}, {some(faulty)} is missing or cut short. Copy the model again."
        )
    return kept
