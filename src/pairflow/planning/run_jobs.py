"""All the jobs of a study: those that make its data, its runs, and its tables and report."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from pairflow.base.code_hashes import templates_hash
from pairflow.base.errors import InputError
from pairflow.base.note_files import read_note
from pairflow.base.slugs import slug, table_name
from pairflow.planning import published
from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.job import Job
from pairflow.planning.ledger import certified_hash, training_modules
from pairflow.planning.stand_ins import folders_to_search, owners, stand_in
from pairflow.planning.step_times import step_times
from pairflow.planning.sweeps import expanded
from pairflow.settings.recipes import NeuralRecipe, TransformerRecipe, fields_in_key
from pairflow.settings.study import Cell, RunName
from pairflow.settings.validation import as_list, unknown

RUN_LABELS = ("task", "subset", "beta", "model", "dataset", "replicate", "seed")
FILES_OF_A_RUN = ("run.json", "predictions.parquet", "dev_predictions.parquet")
FILES_OF_A_MODEL = ("model/*.safetensors", "model/*")


def _distinct(runs: Iterable[Job]) -> list[Job]:
    """Datasets can share a run."""
    return list({run.output: run for run in runs}.values())


def _has_rule(run: Job) -> bool:
    """Whether the rule `train` can make the run alone. Only neural runs have a seed."""
    return run.arguments["seed"] is not None


class Plan:
    """A run is keyed by the content of its examples, which `check` records once they are made.

    Until then the run is pending, so plan again when `check` is done. Planning only reads.
    The batches of the `forced` models train all their runs, finished or not.
    """

    def __init__(self, data: DataJobs, device: str, forced: Collection[str] = ()) -> None:
        self.data, self.device, self.forced = data, device, forced
        self.settings, self.study = data.settings, data.study
        # What any check has recorded still holds, since it is filed under keys.
        self.facts: dict[str, Any] = {}
        checks = data.check.folder.glob("[!.]*/facts.json")
        for path in sorted(checks, key=lambda path: path.parent == data.check.output):
            self.facts |= read_note(path) or {}
        self.step_times = step_times(self.settings)
        self._owners = owners(self.settings)
        pairs = list(product(data.cells, dict.fromkeys(self._owners.values())))
        runs = {pair: self._runs(*pair) for pair in pairs}
        self.runs = {
            (cell, model): runs[cell, self._owners[model]]
            for cell, model in product(data.cells, self.study.models)
        }
        self.fits = {pair: self._fit(*pair) for pair in pairs if not self._is_neural(pair[1])}
        # Each job that trains several runs, with those runs: `fits`, and those of `runs_per_job`.
        self.batches = {job: _distinct(self.runs[pair].values()) for pair, job in self.fits.items()}
        if (size := self.settings.config.runs_per_job) > 1:
            for cell, model in pairs:
                if self._is_neural(model):
                    self.batches |= self._neural_batches(cell, model, size)
        self._batch_of = {run.output: job for job, runs in self.batches.items() for run in runs}
        self.evaluations = {pair: self._evaluate(*pair) for pair in self.runs}
        self.summarise = self._publishing(self._summarise())
        self.report = self._publishing(self._report())
        self.keep = self._publishing(self._keep())

    @cached_property
    def jobs(self) -> dict[tuple[str, ...], Job]:
        """By stage, labels and key."""
        jobs: dict[tuple[str, ...], Job] = {}
        waiting = [self.report, self.keep, *self.batches]
        waiting += [run for runs in self.batches.values() for run in runs if _has_rule(run)]
        while waiting:
            job = waiting.pop()
            if (name := (job.stage, *job.labels, job.key)) not in jobs:
                jobs[name] = job
                waiting += job.needs
        return jobs

    def select_runs(self, **labels: Any) -> list[Job]:
        """The runs that have these labels, each given as one value or as several.

        A run's folder holds predictions from before any shift, so a dataset that is recalibrated
        cannot be asked for by name.
        """
        runs = dict(self._labelled_runs())
        for name, given in labels.items():
            if name not in RUN_LABELS:
                raise InputError(f"runs: {unknown('label', name, RUN_LABELS)}")
            place = RUN_LABELS.index(name)
            wanted = [
                str(value) for value in ([given] if isinstance(given, str) else as_list(given))
            ]
            wanted = expanded(wanted, self.settings.sweeps) if name == "model" else wanted
            known = dict.fromkeys(str(run_labels[place]) for run_labels in runs)
            if absent := [value for value in wanted if value not in known]:
                raise InputError(f"runs: {unknown(name, absent[0], known)}")
            runs = {found: run for found, run in runs.items() if str(found[place]) in wanted}
        shifted = [name for name, dataset in self.study.datasets.items() if dataset.recalibrate]
        datasets = [found[RUN_LABELS.index("dataset")] for found in runs]
        if "dataset" in labels and (named := [name for name in datasets if name in shifted]):
            raise InputError(
                f"runs: the dataset {named[0]!r} is recalibrated after training, and a run's "
                "predictions lack the shift. Ask for the dataset without `recalibrate`, and add "
                "the shift in tables/shifts.csv to its logits."
            )
        return _distinct(runs.values())

    def job_for(self, run: Job) -> Job:
        """The job that trains a run: its batch, or else the run itself."""
        return self._batch_of.get(run.output, run)

    def is_forced(self, job: Job) -> bool:
        """Whether `job` is a batch, or a run of one, that is to be trained again."""
        batch = self.job_for(job)
        place = RUN_LABELS.index("model")
        return batch in self.batches and batch.labels[place] in map(slug, self.forced)

    def fitted(self, runs: Iterable[Job]) -> Job | None:
        """Marks that the batches of these runs are done, for a user's rule. None if they are."""
        jobs = _distinct(self.job_for(run) for run in runs if self._is_due(run))
        if not (batches := [job for job in jobs if job in self.batches]):
            return None
        job = Job("fitted", self.settings.results / "fitted", (), (), batches)
        return self.jobs.setdefault((job.stage, job.key), job)

    def publishers(self) -> dict[str, Job]:
        """By each public name that a user's rule may ask for. A folder's name ends in a slash."""
        kept = [f"models/{place}/" for runs in self._kept_models.values() for place in runs]
        return {
            **dict.fromkeys(published.tables(self.settings), self.summarise),
            **dict.fromkeys(published.of_the_report(self.settings), self.report),
            **dict.fromkeys(["models/", *kept] * bool(kept), self.keep),
            "partial/report.html": self.partial,
        }

    @cached_property
    def partial(self) -> Job:
        """Tables and figures from the runs that are finished now.

        It has no inputs, since Snakemake would lock those against the study that is under way.
        """
        cells = {cell: jobs for cell, jobs in self.data.cells.items() if jobs.are_done()}
        evaluations = []
        for (cell, model), runs in self.runs.items():
            finished = [(*name, run) for name, run in runs.items() if run.is_done()]
            if finished and cell in cells:
                evaluations.append(
                    self.evaluations[cell, model].arguments
                    | {"runs": finished, "weighed": cells[cell].weigh}
                    | {"ingested": self._annotators(cell)}
                )
        job = self.data.job(
            "partial",
            [],
            evaluations=evaluations,
            prepared=self._prepared(list(cells)),
            tasks=list(dict.fromkeys(task for task, *_ in cells)),
            **self._datasets(),
            about=self._about() | {"planned_runs": sum(map(len, self.runs.values()))},
        )
        return self._publishing(replace(job, labels=(".key",), extra_key_parts=templates_hash()))

    def _publishing(self, job: Job) -> Job:
        return replace(job, published_in=self.settings.results)

    def _labelled_runs(self) -> Iterator[tuple[tuple[Any, ...], Job]]:
        for (cell, model), runs in self.runs.items():
            for name, run in runs.items():
                yield (*cell, model, *name), run

    def _is_neural(self, model: str) -> bool:
        return isinstance(self.settings.recipes[model], NeuralRecipe)

    def _runs(self, cell: Cell, model: str) -> dict[RunName, Job]:
        seeds = sorted(self.study.seeds) if self._is_neural(model) else [None]
        # A replicate's datasets follow one another, since they share their texts' features.
        order = product(self.data.replicates, sorted(self.study.datasets), seeds)
        names = [(dataset, replicate, seed) for replicate, dataset, seed in order]
        of_cell = self.settings.results.joinpath("train", *map(slug, cell))
        folders = folders_to_search(of_cell, model, self._owners.values(), self.settings)
        return {name: self._run(cell, model, name, folders) for name in names}

    def _run(self, cell: Cell, model: str, name: RunName, folders: dict[str, list[str]]) -> Job:
        dataset, replicate, seed = name
        recipe = self.settings.recipes[model]
        encoders = [self.data.encoders[model]] if model in self.data.encoders else []
        keys = [self.data.dataset_keys[cell, dataset, replicate], *(job.key for job in encoders)]
        downloads = [job for job in encoders if isinstance(job, Job)]
        facts = {what: fact for key in keys for what, fact in self.facts.get(key, {}).items()}
        places = [
            (*map(slug, cell), of_model, folder, slug(replicate), slug(seed))
            for of_model, former in folders.items()
            for folder in [*map(slug, self.data.sharers[dataset]), *former]
        ]
        run = Job(
            "train",
            self.settings.results / "train",
            places[0],
            training_modules(recipe.kind),
            arguments={
                "seed": seed,
                "content": facts.get("content"),
                "revision": facts.get("revision"),
                "keep": model in self.study.keep_models,
            },
            # `content` and `revision` stand for these, whatever made them and wherever they lie.
            unhashed_inputs=[self.data.cells[cell].examples, *downloads],
            unhashed_arguments={
                "table": table_name(dataset, replicate),
                "recipe": recipe,
                "device": self.device,
                "checkpoint_minutes": self.settings.config.checkpoint_minutes,
            },
            extra_key_parts=fields_in_key(recipe),
            waits_for=[self.data.check],
            vital=FILES_OF_A_RUN + FILES_OF_A_MODEL * (model in self.study.keep_models),
            pending=any(key not in self.facts for key in keys),
            workload=[(recipe, facts | {"step_time": self.step_times.get(model)})],
        )
        return run if run.pending or run.is_done() else stand_in(run, places)

    def _is_due(self, run: Job) -> bool:
        return self.is_forced(run) or not run.is_done()

    def _fit(self, cell: Cell, model: str) -> Job:
        """One job does a cheap model's runs, since start-up costs more than a run."""
        runs = _distinct(self.runs[cell, model].values())
        return self._batch(cell, model, runs, "train")

    def _neural_batches(self, cell: Cell, model: str, size: int) -> dict[Job, list[Job]]:
        """Finished runs keep their places, so that no batch changes while others finish."""
        runs = _distinct(self.runs[cell, model].values())
        chunks = [runs[start : start + size] for start in range(0, len(runs), size)]
        return {
            self._batch(cell, model, chunk, "batches", number): chunk
            for number, chunk in enumerate(chunks, 1)
        }

    def _batch(self, cell: Cell, model: str, runs: list[Job], folder: str, *number: int) -> Job:
        """Its output is only a marker of completion. The runs go to their own folders."""
        names = {run.output: name for name, run in reversed(self.runs[cell, model].items())}
        orders = {
            str(run.output): (names[run.output], run.arguments | run.unhashed_arguments)
            for run in runs
        }
        due = [run for run in runs if model in self.forced or not run.is_done()]
        job = replace(
            runs[0],
            stage="fit",
            folder=self.settings.results / folder,
            labels=tuple(slug(label) for label in (*cell, model, *number)),
            arguments={},
            unhashed_arguments={"runs": orders, "device": self.device},
            extra_key_parts=[(run.labels, run.key) for run in runs],
            pending=any(run.pending for run in runs),
            workload=[work for run in due or runs for work in run.workload],
        )
        # If a run was deleted after its batch was marked as done, the batch needs a new marker.
        while not job.pending and job.output.exists():
            successor = replace(job, extra_key_parts=job.key)
            if not successor.output.exists() and all(run.is_done() for run in runs):
                break
            job = successor
        return job

    def _annotators(self, cell: Cell) -> Job | None:
        """The job that knows the annotators' groups, where their own labels were trained on."""
        return None if self.study.simulation else self.data.cells[cell].annotated

    def _evaluate(self, cell: Cell, model: str) -> Job:
        jobs, runs = self.data.cells[cell], self.runs[cell, model]
        annotators = self._annotators(cell)
        job = self.data.job(
            "evaluate",
            [*cell, model],
            [jobs.weigh, *filter(None, [annotators])],
            cell=cell,
            model=model,
            grouping=annotators and self.study.grouping,
            rivals=self.study.rivals,
            is_swept=any(model in sweep for sweep in self.settings.compared.values()),
            **self._datasets(),
        )
        job.unhashed_arguments = {"runs": [(*name, run) for name, run in runs.items()]}
        # Keyed by what the runs come from, not by their keys, so that it is never pending.
        run = next(iter(runs.values()))
        job.extra_key_parts = [
            jobs.examples,
            self.data.encoders.get(model),
            fields_in_key(self.settings.recipes[model]),
            certified_hash(*run.modules),
            list(runs),
            self._owners[model],
            model in self.study.keep_models,
        ]
        job.waits_for = _distinct(filter(None, map(self._awaited, runs.values())))
        return job

    def _awaited(self, run: Job) -> Job | None:
        """A finished run needs no batch, so other batches than those that made it redo nothing."""
        if self._is_due(run):
            return self.job_for(run)
        if _has_rule(run):
            return run
        return batch if (batch := self.job_for(run)).output.exists() else None

    def _summarise(self) -> Job:
        prepared = [job for jobs in self._prepared(list(self.data.cells)).values() for job in jobs]
        return self.data.job(
            "summarise",
            [],
            [*self.evaluations.values(), *prepared],
            tables=published.table_names(self.settings),
            tasks=self.study.tasks,
            sweeps=self.settings.compared,
            **self._datasets(),
        )

    def _datasets(self) -> dict[str, list[str]]:
        """In the study file's order, and those of them that no replicate draws anew."""
        study = self.study
        names = [name for name in self.settings.all_datasets if name in study.datasets]
        return {"datasets": names, "copied": [name for name in names if not study.redraws(name)]}

    def _prepared(self, cells: list[Cell]) -> dict[str, list[Job]]:
        """The data jobs that `summarise` reads, by the names of its arguments."""
        # p is the same at every β, so one job per task has it.
        annotated = {cell[0]: self.data.cells[cell].annotated for cell in cells}
        return {
            "ingested": [self.data.ingest[task] for task in annotated],
            "simulated": list(annotated.values()) if self.study.simulation else [],
            "weighed": [self.data.cells[cell].weigh for cell in cells],
            "examples": [self.data.cells[cell].examples for cell in cells],
        }

    def _report(self) -> Job:
        audits = [self._audit(task) for task in self.study.tasks if self.study.grouping]
        job = self.data.job("report", [], [self.summarise, *audits], about=self._about())
        return replace(job, extra_key_parts=templates_hash())

    def _audit(self, task: str) -> Job:
        caveat = " (synthetic)" if self.study.source.synthetic else ""
        job = self.data.job(
            "audit",
            [task],
            [self.data.ingest[task]],
            title=f"Audit of the annotators of {task}{caveat}",
            grouping=self.study.grouping,
            weighting=self.data.weighting,
        )
        return replace(job, extra_key_parts=templates_hash())

    @cached_property
    def _kept_models(self) -> dict[tuple[Cell, str], dict[Path, Job]]:
        """By cell and model: each kept model's place within `models`, and its run."""
        return {
            (cell, model): {
                published.kept_model(cell, model, name): run for name, run in runs.items()
            }
            for (cell, model), runs in self.runs.items()
            if model in self.study.keep_models
        }

    def _keep(self) -> Job:
        evaluations = [self.evaluations[pair] for pair in self._kept_models]
        weighings = [self.data.cells[cell].weigh for cell, _ in self._kept_models]
        return replace(
            self.data.job("keep", [], [*evaluations, *weighings], about=self._about()),
            unhashed_arguments={
                "runs": [list(runs.items()) for runs in self._kept_models.values()]
            },
            extra_key_parts=templates_hash(),
            waits_for=[run for job in evaluations for run in job.waits_for],
        )

    def _about(self) -> dict[str, Any]:
        recipes = dict(self.settings.recipes)
        for name, recipe in recipes.items():  # a page that is sent on shows no local path
            if isinstance(recipe, TransformerRecipe) and Path(recipe.encoder).is_absolute():
                recipes[name] = recipe.model_copy(update={"encoder": Path(recipe.encoder).name})
        return {
            "name": self.settings.name,
            "study": self.study.model_copy(update={"recipes": {}}),
            "recipes": recipes,
            "datasets": list(self.settings.all_datasets),
            "sweeps": self.settings.compared,
        }
