"""Find finished runs that are stored under another model's or dataset's name, to reuse them.

A run's key contains no names, so it identifies an equivalent run in any folder.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from pairflow.base.slugs import slug
from pairflow.planning.settings import Settings
from pairflow.settings.recipes import Recipe, fields_in_key
from pairflow.store.job import Job


def owners(settings: Settings) -> dict[str, str]:
    """For each model, the model whose runs it uses. That is usually the model itself.

    A sweep's member often equals another recipe, such as the sweep's base, and then shares its
    runs.
    """
    recipes, kept = settings.recipes, settings.study.keep_models
    members = _members(settings)
    order = sorted(recipes, key=lambda name: (name in members, name))

    def twins(model: str) -> Iterator[str]:
        alike = (name for name in order if recipes[name] == recipes[model])
        return (name for name in alike if (name in kept) == (model in kept))

    return {model: next(twins(model)) if model in members else model for model in recipes}


def folders_to_search(
    of_cell: Path, model: str, in_training: Iterable[str], settings: Settings
) -> dict[str, list[str]]:
    """The model folders that may hold this model's runs, each with its former datasets' folders.

    Former models and datasets are those that were renamed or removed, as when a recipe became a
    sweep. The plan must not change while the study runs, so this leaves out other folders in which
    the same run could still appear.
    """
    in_training = set(in_training)
    former = {path.name for path in of_cell.glob("*")} - set(map(slug, in_training))
    # Another model may once have had this model's recipe. A sweep's member cannot have, since its
    # name includes its values.
    mine, members = settings.recipes[model], _members(settings)
    changed = {
        slug(name)
        for name in in_training - members
        if (other := settings.recipes[name]).kind == mine.kind
        if fields_in_key(other) != fields_in_key(mine)
    }
    listed = set(map(slug, settings.all_datasets))
    return {
        name: sorted({path.parent.name for path in (of_cell / name).glob("*/[0-9]*")} - listed)
        for name in [slug(model), *sorted(former | changed)]
    }


def stand_ins(run: Job, places: Iterable[tuple[str, ...]]) -> Iterator[Job]:
    """The finished runs in `places` that can be used in place of `run`."""
    # A run that kept its model can also stand in for one that need not keep it.
    alike = (
        replace(
            run, labels=labels, arguments=run.arguments | {"keep": keep}, extra_key_parts=fields
        )
        for labels in places
        if run.folder.joinpath(*labels).exists()
        for keep in dict.fromkeys([run.arguments["keep"], True])
        for fields in spellings(run.unhashed_arguments["recipe"])
    )
    return filter(Job.is_done, alike)


def _members(settings: Settings) -> set[str]:
    return {member for sweep in settings.sweeps.values() for member in sweep}


def spellings(recipe: Recipe) -> Iterator[dict[str, Any]]:
    """Each way in which this recipe's fields may appear in a key.

    For example, a key has 10 if `c` was left at its default, but 10.0 if `c: 10` was written out.
    """
    fields = fields_in_key(recipe)
    either = {
        name: (field.default, float(field.default))
        for name, field in type(recipe).model_fields.items()
        if field.annotation is float and type(field.default) is int
        if fields.get(name) == field.default
    }
    return (fields | dict(zip(either, values, strict=True)) for values in product(*either.values()))
