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
from pairflow.settings import Settings

Cell = tuple[str, str, float]  # task, subset, β


MAX_RUNS = 100_000


class Stages(NamedTuple):
    simulate: Job
    weigh: Job
    examples: Job

    def are_done(self) -> bool:
        return all(job.output.exists() for job in self)


class Preparation:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.study = study = settings.study
        cells = list(product(study.tasks, study.subsets, study.simulation.beta))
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
        self.files = self._files()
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
            (cell, dataset, replicate): self._stages(cell, [dataset], [replicate]).examples.key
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
        """A job of the stage whose module, rule and folder of results all bear this name."""
        parts = tuple(slug(label) for label in labels)
        return Job(stage, self.settings.results / stage, parts, (f"pairflow.{stage}",), arguments)

    def _files(self) -> list[tuple[Job | Given, str, str | None]]:
        """Each file of the source, as a path, a name within it (if a folder) and a checksum."""
        source, folder = self.study.source, self.settings.results / "download"
        if source.synthetic:
            name = "synthetic.csv"
            modules = ("pairflow.sources.synthetic",)
            return [
                (Job("generate", folder / "generated", (), modules, {"name": name}), name, None)
            ]
        if source.downloads:
            # Keyed by the checksums alone: how and whence the bytes come makes no difference.
            job = Job(
                "download",
                folder / "data",
                (slug(source.name),),
                modules=(),
                arguments={},
                circumstances={"source": source, "mirror": self.settings.mirror},
                lineage=[(file.name, file.sha256) for file in source.downloads],
            )
            return [(job, file.name, file.sha256) for file in source.downloads]
        try:
            checksums = {path: sha256(path) for path in source.files}
        except OSError as error:
            raise InputError(
                f"source.files: cannot read {error.filename}: {error.strerror}. "
                "Paths are relative to the study file."
            ) from None
        return [(Given(path, checksum), "", checksum) for path, checksum in checksums.items()]

    def _encoder(self, recipe: TransformerRecipe) -> Job | Given:
        if (path := Path(recipe.encoder)).is_absolute():
            return Given(path, encoder_revision(path))
        folder = self.settings.results / "download" / "encoders"
        arguments = {"name": recipe.encoder, "revision": recipe.revision}
        return Job("download_encoder", folder, (slug(recipe.encoder),), (), arguments)

    def _ingest(self, task: str) -> Job:
        source = self.study.source
        columns = source.model_dump(include={"item", "annotator", "text"})
        columns["label"] = source.labels.get(task, task)
        return self.job(
            "ingest", [task], files=self.files, columns=columns, positive=source.positive
        )

    def _stages(self, cell: Cell, names: list[str], replicates: list[int]) -> Stages:
        task, subset, beta = cell
        simulation = self.study.simulation
        datasets = {name: self.study.datasets[name] for name in names}
        pools = [dataset.pool for dataset in datasets.values()]
        ingest = self.ingest[task]
        split = self.job(
            "split", [task], ingested=ingest, how=self.study.split, replicates=replicates
        )
        simulate = self.job(
            "simulate",
            [task, beta],
            ingested=ingest,
            task=task,
            beta=beta,
            size=simulation.annotations_sampled,
            shifts={name: kind.shift for name, kind in simulation.types.items()},
            slots={name: max(pool.get(name, 0) for pool in pools) for name in simulation.types},
            replicates=replicates,
        )
        adjusts = any(dataset.adjust for dataset in datasets.values())
        common = {"cell": cell, "datasets": datasets, "replicates": replicates}
        weigh = self.job(
            "weigh",
            cell,
            simulated=simulate,
            splits=split,
            subset=self.study.subsets[subset],
            population=simulation.population if adjusts else None,
            **common,
        )
        examples = self.job("examples", cell, ingested=ingest, weighed=weigh, **common)
        return Stages(simulate, weigh, examples)
