"""The jobs that take a study from its source to checked training examples."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from pairflow.errors import InputError
from pairflow.files import sha256
from pairflow.fingerprints import encoder_revision
from pairflow.jobs import Given, Job
from pairflow.models.recipes import NeuralRecipe, TransformerRecipe
from pairflow.names import slug, table_name
from pairflow.options import NAMED_POPULATIONS, Reading, Weighting
from pairflow.settings import Settings
from pairflow.sources.schema import Download
from pairflow.study import Cell

PlannedFile = tuple[Job | Given, str, str | None]  # what becomes a `File` of ingest

MAX_RUNS = 100_000
# Every other stage is the module of its name.
STAGE_MODULES = {"audit": "pairflow.auditing.stage", "report": "pairflow.reporting.stage"}


class Stages(NamedTuple):
    annotated: Job  # simulate, or else ingest
    weigh: Job
    examples: Job

    def are_done(self) -> bool:
        return all(job.output.exists() for job in self)


class Preparation:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.study = study = settings.study
        betas = study.simulation.beta if study.simulation else [None]
        cells = list(product(study.tasks, study.subsets, betas))
        runs = (
            len(cells)
            * len(study.datasets)
            * study.replicates
            * sum(
                len(study.seeds) if isinstance(recipe, NeuralRecipe) else 1
                for recipe in settings.recipes.values()
            )
        )
        if runs > MAX_RUNS:
            raise InputError(
                f"This study has {runs:,} runs, and the limit is {MAX_RUNS:,}. "
                "Lower `replicates`, or name fewer `seeds`, `beta` or `models`."
            )
        self.replicates = list(range(1, study.replicates + 1))
        population = study.population.model_dump(exclude={"file"}) if study.population else {}
        self.weighting = Weighting(**population)
        self.files, self.tables = self._files()
        self.ingest = {task: self._ingest(task) for task in study.tasks}
        self.encoders = {
            model: self._encoder(recipe)
            for model, recipe in settings.recipes.items()
            if isinstance(recipe, TransformerRecipe)
        }
        datasets = list(study.datasets)
        self.cells = {cell: self._stages(cell, datasets, self.replicates) for cell in cells}
        # A dataset is known by the key of a job that would make it alone,
        # which no change to the datasets beside it can touch.
        self.dataset_keys = {
            (cell, dataset, replicate): self._stages(
                cell, [dataset], [replicate], True
            ).examples.key
            for cell, dataset, replicate in product(self.cells, datasets, self.replicates)
        }
        self.check = self.job(
            "check",
            [],
            examples=[
                (key, self.cells[cell].examples, table_name(dataset, replicate))
                for (cell, dataset, replicate), key in sorted(self.dataset_keys.items())
            ],
            encoders={encoder.key: encoder for encoder in self.encoders.values()},
        )

    def job(self, stage: str, labels: Iterable[object], /, **arguments: Any) -> Job:
        """A job of the stage whose rule and folder of results bear this name."""
        module = STAGE_MODULES.get(stage, f"pairflow.{stage}")
        parts = tuple(slug(label) for label in labels)
        return Job(stage, self.settings.results / stage, parts, (module,), arguments)

    def _files(self) -> tuple[list[PlannedFile], dict[str, PlannedFile]]:
        """The files of annotations, and the other tables by their role."""
        source, population = self.study.source, self.study.population
        tables = {role: getattr(source, role) for role in ("annotators", "items", "recode")}
        if population and not population.is_the_pool:
            tables["population"] = NAMED_POPULATIONS.get(str(population.file), population.file)
        places = [*source.files, *tables.values()]
        download = self._download([place for place in places if isinstance(place, Download)])

        def file(place: Download | Path, key: str) -> PlannedFile:
            if isinstance(place, Download):
                return download, place.name, place.sha256
            path = self.settings.folder / place.expanduser()
            try:
                return Given(path, checksum := sha256(path)), "", checksum
            except OSError as error:
                raise InputError(
                    f"{key}: cannot read {path}: {error.strerror}. "
                    "Paths are relative to the study file."
                ) from None

        files = [file(place, "source.files") for place in source.files]
        if source.synthetic:
            folder, name = self.settings.results / "download" / "generated", "synthetic.csv"
            generate = Job("generate", folder, (), ("pairflow.sources.synthetic",), {"name": name})
            files = [(generate, name, None)]
        return files, {role: file(place, role) for role, place in tables.items() if place}

    def _download(self, files: list[Download]) -> Job:
        files, source = list(dict.fromkeys(files)), self.study.source.name
        if len({file.name for file in files}) < len(files):
            raise InputError("source: two addresses end in one name. Fetch one, and give its path.")
        return Job(
            "download",
            self.settings.results / "download" / "data",
            (slug(source),),
            modules=(),
            arguments={},
            circumstances={"source": source, "files": files, "mirror": self.settings.mirror},
            # Where there is a checksum, how and whence the bytes come makes no difference.
            lineage=[(file.name, file.sha256 or file.url) for file in files],
        )

    def _encoder(self, recipe: TransformerRecipe) -> Job | Given:
        if (path := Path(recipe.encoder)).is_absolute():
            return Given(path, encoder_revision(path))
        folder = self.settings.results / "download" / "encoders"
        arguments = {"name": recipe.encoder, "revision": recipe.revision}
        return Job("download_encoder", folder, (slug(recipe.encoder),), (), arguments)

    def _ingest(self, task: str) -> Job:
        source = self.study.source
        reading = source.model_dump(include=set(Reading.model_fields))
        return self.job(
            "ingest",
            [task],
            files=self.files,
            tables=self.tables,
            reading=reading | {"label": source.labels.get(task, task)},
            weighting=self.weighting,
            by=self.study.grouping.by if self.study.grouping else [],
            needs_two_classes=bool(self.study.simulation)
            or any(subset.p != (0, 1) for subset in self.study.subsets.values()),
        )

    def _stages(
        self, cell: Cell, names: list[str], replicates: list[int], key_only: bool = False
    ) -> Stages:
        task, subset, beta = cell
        datasets = {name: self.study.datasets[name] for name in names}
        annotated = ingest = self.ingest[task]
        types: dict[str, float] = {}
        if simulation := self.study.simulation:
            pools = [dataset.pool for dataset in datasets.values()]
            annotated = self.job(
                "simulate",
                [task, beta],
                ingested=ingest,
                task=task,
                beta=beta,
                size=simulation.annotations_sampled,
                shifts={name: kind.shift for name, kind in simulation.types.items()},
                scale=simulation.scale,
                slots={name: max(pool.get(name, 0) for pool in pools) for name in simulation.types},
                replicates=replicates,
            )
            # The shares reach an unadjusted dataset's references, but not its examples.
            # Nor do they reach those of `mix`, whose heads are mixed when they are scored.
            if not key_only or any(own.adjust not in (None, "mix") for own in datasets.values()):
                types = simulation.population
        split = self.job(
            "split", [task], ingested=ingest, how=self.study.split, replicates=replicates
        )
        common = {"cell": cell, "datasets": datasets, "replicates": replicates}
        weigh = self.job(
            "weigh",
            cell,
            annotated=annotated,
            splits=split,
            subset=self.study.subsets[subset],
            types=types,
            weighting=self.weighting,
            **common,
        )
        examples = self.job("examples", cell, ingested=ingest, weighed=weigh, **common)
        return Stages(annotated, weigh, examples)
