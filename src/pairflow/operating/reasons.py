"""Why a run that was finished under earlier settings is to be done again."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from pairflow.base.files import read_json
from pairflow.base.slugs import slug
from pairflow.operating.changes import changes_to_examples, differences
from pairflow.operating.history import Start, dataset_name, start_of
from pairflow.planning.job import Given, Job
from pairflow.planning.run_jobs import Plan
from pairflow.settings.recipes import RECIPES, Formerly
from pairflow.settings.study import Cell, RunName


@dataclass(frozen=True)
class Reason:
    certain: list[str]  # each of these alone has the run done again
    possible: list[str]  # these do so only if they turn out to change its examples or its encoder


class Reasons:
    """An earlier run's run.json has its recipe, and the history has what its data came from."""

    def __init__(self, plan: Plan, history: list[Start]) -> None:
        self.plan, self.history = plan, history
        self._former_datasets: dict[Path, list[str]] = {}

    def of(self, cell: Cell, model: str, name: RunName) -> Reason | None:
        """Against the most similar earlier run, and the latest of those. None for a new run."""
        records = sorted(self._earlier(cell, model, name), key=lambda path: -path.stat().st_mtime)
        reasons = [self._against(path, cell, model, name) for path in records]
        return min(reasons, key=lambda reason: len(reason.certain), default=None)

    @cached_property
    def _now(self) -> Start:
        return start_of(self.plan)

    def _earlier(self, cell: Cell, model: str, name: RunName) -> list[Path]:
        """The run.json of its own earlier runs, or else of those that may yet stand in for it."""
        run = self.plan.runs[cell, model][name]
        dataset, replicate, seed = name
        folder = run.output.parents[3]

        def under(datasets: list[str]) -> list[Path]:
            places = (folder / one / slug(replicate) / slug(seed) for one in datasets)
            return [path for place in places for path in place.glob("[!.]*/run.json")]

        found = under([slug(sharer) for sharer in self.plan.data.sharers[dataset]])
        if found or not run.pending:
            return [path for path in found if path.parent != run.output]
        if folder not in self._former_datasets:
            present = {path.name for path in folder.glob("*")}
            listed = set(map(slug, self.plan.settings.all_datasets))
            self._former_datasets[folder] = sorted(present - listed)
        return under(self._former_datasets[folder])

    def _against(self, path: Path, cell: Cell, model: str, name: RunName) -> Reason:
        run, record = self.plan.runs[cell, model][name], read_json(path)
        has_model = (path.parent / "model").exists()
        certain = list(differences(*_comparable(record["recipe"], run)))
        if run.arguments["keep"] and not has_model:
            certain.append(f"keep_models: {model} added")
        if record["recipe"]["kind"] == run.extra_key_parts["kind"]:
            certain += _unseen_changes(run, record, path.parent, has_model)
        possible: list[str] = []

        if encoder := self.plan.data.encoders.get(model):
            revision = encoder.key if isinstance(encoder, Given) else run.arguments["revision"]
            if revision != record["revision"] and "encoder" in record["recipe"]:
                changes = _encoder_changes(record, run, encoder, revision)
                (possible if revision is None else certain).extend(changes)

        if (content := run.arguments["content"]) != record["examples"]:
            changes = self._data_changes(record["examples"], cell, name)
            if (earlier := path.parts[-5]) not in map(slug, self.plan.data.sharers[name[0]]):
                changes = [f"datasets.{name[0]} is new, and may have the examples of {earlier}"]
            if content is None:
                possible += changes or ["its data must first be made again"]
            else:
                certain += changes or ["its examples changed"]
        if run.pending and not (certain or possible):
            possible.append("its data must first be checked again")
        return Reason(certain, possible)

    def _data_changes(self, content: str, cell: Cell, name: RunName) -> list[str]:
        """Since the last start that gave these examples."""
        dataset, replicate, _ = name
        for start in self.history:
            key = start.dataset_keys.get(dataset_name(cell, dataset))
            if self.plan.facts.get(f"{key}-{replicate}", {}).get("content") == content:
                return changes_to_examples(start, self._now, cell, dataset)
        return []


def _comparable(recorded: dict[str, Any], run: Job) -> tuple[dict[str, Any], dict[str, Any]]:
    """An earlier recipe and the present one, with the same fields and without the encoder."""
    recipe = run.unhashed_arguments["recipe"]
    if recorded["kind"] != recipe.kind:
        return {"kind": recorded["kind"]}, {"kind": recipe.kind}
    present = recipe.model_dump(mode="json", exclude={"encoder", "revision"})
    earlier = _values_before_they_were_fields(recipe.kind) | recorded
    return {name: earlier.get(name) for name in present}, present


def _values_before_they_were_fields(kind: str) -> dict[str, Any]:
    return {
        name: mark.value
        for name, field in RECIPES[kind].model_fields.items()
        for mark in field.metadata
        if isinstance(mark, Formerly)
    }


def _unseen_changes(run: Job, record: dict[str, Any], folder: Path, has_model: bool) -> list[str]:
    """What run.json cannot show, found by working out the earlier run's key with today's code."""
    arguments = {"seed": record["seed"], "content": record["examples"]}
    arguments |= {"revision": record["revision"], "keep": has_model}
    for fields in _spellings(record["recipe"]):
        if (
            replace(run, pending=False, arguments=arguments, extra_key_parts=fields).key
            == folder.name
        ):
            return [
                f"{name}: {value} → {now} (a default that is written out counts as a change)"
                for name, value in fields.items()
                if value == (now := run.extra_key_parts.get(name))
                and json.dumps(value) != json.dumps(now)
            ]
    return ["the code that trains it changed"]


def _spellings(recorded: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A key tells a default of 1 from the 1.0 that a study file gives, and run.json does not."""
    known = RECIPES[recorded["kind"]].model_fields
    before = _values_before_they_were_fields(recorded["kind"])
    options = {
        name: [value, default]
        if type(default) is int and repr(value) == f"{default}.0"
        else [value]
        for name, value in recorded.items()
        if name in known and name not in ("encoder", "revision")
        if name not in before or before[name] != value
        for default in [known[name].default]
    }
    return (dict(zip(options, values, strict=True)) for values in product(*options.values()))


def _encoder_changes(
    record: dict[str, Any], run: Job, encoder: Job | Given, revision: str | None
) -> list[str]:
    recipe, earlier = run.unhashed_arguments["recipe"], record["recipe"]["encoder"]
    if isinstance(encoder, Given) and Path(earlier).name == encoder.output.name:
        return [f"the files in {encoder.output.name} changed"]
    if earlier != recipe.encoder:
        return [f"encoder: {earlier} → {recipe.encoder}"]
    if (wanted := revision or recipe.revision) not in (None, record["revision"]):
        return [f"revision: {record['revision']} → {wanted}"]
    return ["its encoder must first be downloaded and checked again"] * (not wanted)
