"""All the jobs of a study: those of its preparation, its runs, and its tables and report."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from pairflow.files import read_json
from pairflow.fingerprints import code_hash, templates_hash
from pairflow.jobs import Job
from pairflow.models.recipes import NeuralRecipe, TransformerRecipe
from pairflow.names import slug, table_name
from pairflow.preparation import Preparation
from pairflow.study import Cell

RunName = tuple[str, int, int | None]  # dataset, replicate, seed


class Plan:
    """A run is keyed by the content of its examples, which `check` records once they are made.

    Until then the run is pending, so plan again when `check` is done.
    """

    def __init__(self, data: Preparation, device: str) -> None:
        self.data, self.device = data, device
        self.settings, self.study = data.settings, data.study
        # What any check has recorded still holds, since it is filed under keys.
        self.facts: dict[str, Any] = {}
        checks = data.check.folder.glob("[!.]*/facts.json")
        for path in sorted(checks, key=lambda path: path.parent == data.check.output):
            self.facts |= read_json(path)
        groups = list(product(data.cells, self.study.models))
        self.runs = {group: self._runs(*group) for group in groups}
        self.fits = {group: self._fit(*group) for group in groups if not self._is_neural(group[1])}
        self.evaluations = {group: self._evaluate(*group) for group in groups}
        self.summarise = data.job(
            "summarise", [], evaluated=list(self.evaluations.values()), **self._prepared(data.cells)
        )
        self.summarise.circumstances = {"tables": self.settings.results / "tables"}
        audits = [(task, self._audit(task)) for task in self.study.tasks if self.study.grouping]
        self.report = data.job(
            "report", [], summary=self.summarise, audits=audits, about=self._about()
        )
        self.report.circumstances = {"folder": self.settings.results}
        self.report.lineage = templates_hash()
        self.keep = self._keep()

    @cached_property
    def jobs(self) -> dict[tuple[str, ...], Job]:
        """By stage, labels and key."""
        jobs: dict[tuple[str, ...], Job] = {}
        waiting = [self.report, self.keep, *self.fits.values()]
        while waiting:
            job = waiting.pop()
            if (name := (job.stage, *job.labels, job.key)) not in jobs:
                jobs[name] = job
                waiting += job.needs
        return jobs

    @cached_property
    def partial(self) -> Job:
        """Tables and figures from the runs that are finished now."""
        cells = [cell for cell, stages in self.data.cells.items() if stages.are_done()]
        evaluations = []
        for (cell, model), runs in self.runs.items():
            finished = [(*name, run) for name, run in runs.items() if run.output.exists()]
            if finished and cell in cells:
                evaluations.append(self.evaluations[cell, model].arguments | {"runs": finished})
        job = self.data.job("partial", [])
        job.circumstances = self._prepared(cells) | {
            "output": job.folder,
            "evaluations": evaluations,
            "about": self._about() | {"planned_runs": sum(map(len, self.runs.values()))},
        }
        return job

    def _is_neural(self, model: str) -> bool:
        return isinstance(self.settings.recipes[model], NeuralRecipe)

    def _runs(self, cell: Cell, model: str) -> dict[RunName, Job]:
        seeds = sorted(self.study.seeds) if self._is_neural(model) else [None]
        # A replicate's datasets follow one another, since they share their texts' features.
        order = product(self.data.replicates, sorted(self.study.datasets), seeds)
        names = [(dataset, replicate, seed) for replicate, dataset, seed in order]
        return {name: self._run(cell, model, *name) for name in names}

    def _run(self, cell: Cell, model: str, dataset: str, replicate: int, seed: int | None) -> Job:
        recipe, examples = self.settings.recipes[model], self.data.cells[cell].examples
        encoder = self.data.encoders.get(model)
        keys = [self.data.dataset_keys[cell, dataset, replicate]] + (
            [encoder.key] if encoder else []
        )
        facts = {name: fact for key in keys for name, fact in self.facts.get(key, {}).items()}
        labels = (*cell, model, dataset, replicate, seed)
        run = Job(
            "train",
            self.settings.results / "train",
            tuple(slug(label) for label in labels),
            ("pairflow.train", f"pairflow.models.{recipe.kind}"),
            arguments={
                "seed": seed,
                "content": facts.get("content"),
                "revision": facts.get("revision"),
                "keep": model in self.study.keep_models,
            },
            circumstances={
                "recipe": recipe,
                "examples": examples.output / table_name(dataset, replicate),
                "encoder": encoder,
                "device": self.device,
                "checkpoint_minutes": self.settings.config.checkpoint_minutes,
            },
            # The resolved revision stands for the encoder, wherever that lies.
            lineage=recipe.model_dump(exclude={"encoder", "revision"}),
            after=[job for job in (examples, encoder, self.data.check) if isinstance(job, Job)],
            pending=any(key not in self.facts for key in keys),
            workload=[(recipe, facts)],
        )
        if run.pending or not run.output.parent.exists() or run.output.exists():
            return run
        # A run that kept its model serves as well as one that did not.
        kept = replace(run, arguments=run.arguments | {"keep": True})
        return kept if kept.output.exists() else run

    def _fit(self, cell: Cell, model: str) -> Job:
        """One job does a cheap model's runs, since start-up costs more than a run."""
        runs = list(self.runs[cell, model].values())
        job = Job(
            "fit",
            runs[0].folder,
            tuple(slug(label) for label in (*cell, model)),
            runs[0].modules,
            arguments={},
            circumstances={"runs": [run.call for run in runs]},
            lineage=[(run.labels, run.key) for run in runs],
            after=runs[0].after,
            pending=any(run.pending for run in runs),
            workload=[work for run in runs for work in run.workload],
        )
        if job.output.exists() and not all(run.output.exists() for run in runs):
            shutil.rmtree(job.output, ignore_errors=True)  # a mere mark, of a run since deleted
        return job

    def _evaluate(self, cell: Cell, model: str) -> Job:
        stages, runs = self.data.cells[cell], self.runs[cell, model]
        groups = None if self.study.simulation else (stages.annotated, self.study.grouping)
        job = self.data.job(
            "evaluate", [*cell, model], cell=cell, model=model, weighed=stages.weigh, groups=groups
        )
        job.circumstances = {"runs": [(*name, run) for name, run in runs.items()]}
        # Keyed by what the runs come from, not by their keys, so that it is never pending.
        run = next(iter(runs.values()))
        encoder = self.data.encoders.get(model)
        job.lineage = [stages.examples, encoder, run.lineage, code_hash(*run.modules), list(runs)]
        job.lineage.append(model in self.study.keep_models)
        if (fit := self.fits.get((cell, model))) is None:
            job.after = list(runs.values())
        elif fit.output.exists() or not all(run.output.exists() for run in runs.values()):
            job.after = [fit]
        return job

    def _keep(self) -> Job:
        kept = [
            job for (_, name), job in self.evaluations.items() if name in self.study.keep_models
        ]
        job = self.data.job("keep", [], evaluated=kept, about=self._about())
        job.circumstances = {
            "runs": [(own.arguments["weighed"], own.circumstances["runs"]) for own in kept],
            "folder": self.settings.results / "models",
        }
        job.after = [need for own in kept for need in own.needs]
        job.lineage = templates_hash()
        return job

    def _audit(self, task: str) -> Job:
        job = self.data.job(
            "audit",
            [task],
            ingested=self.data.ingest[task],
            title=f"Audit of the annotators of {task}"
            + " (synthetic)" * self.study.source.synthetic,
            grouping=self.study.grouping,
            weighting=self.data.weighting,
        )
        job.lineage = templates_hash()
        return job

    def _prepared(self, cells: Iterable[Cell]) -> dict[str, list[Any]]:
        stages = {cell: self.data.cells[cell] for cell in cells}
        # p is the same at every β, so one job per task has it.
        annotated = {task: own.annotated for (task, *_), own in stages.items()}
        recorded = [self.data.ingest[task] for task in annotated]
        recorded += [job for own in stages.values() for job in (own.weigh, own.examples)]
        datasets = [name for name in self.settings.all_datasets if name in self.study.datasets]
        return {"annotated": list(annotated.items()), "recorded": recorded, "datasets": datasets}

    def _about(self) -> dict[str, Any]:
        recipes = dict(self.settings.recipes)
        for name, recipe in recipes.items():  # where an encoder's folder lies is nobody's business
            if isinstance(recipe, TransformerRecipe) and Path(recipe.encoder).is_absolute():
                recipes[name] = recipe.model_copy(update={"encoder": Path(recipe.encoder).name})
        return {
            "name": self.settings.name,
            "study": self.study.model_copy(update={"recipes": {}}),
            "recipes": recipes,
            "datasets": self.settings.all_datasets,
        }
