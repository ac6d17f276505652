"""A job is one call of a stage, with a key that hashes all that its result depends on.

The key ends the path of the job's output. So an output that is whole is the right one, whatever
became of the records of the workflow engine, and an outdated one is never looked at.

Snakemake deletes what a rule names as its output. So a rule names only the job's marker, a small
file that says that the job has ended, and the result belongs to the store.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from pairflow.base.code_hashes import code_hash, templates_hash
from pairflow.base.files import hash_text
from pairflow.settings.recipes import NeuralRecipe, Recipe
from pairflow.store.layout import TRAINING_MARKERS
from pairflow.store.ledger import certified_hash
from pairflow.store.publishing import is_published
from pairflow.store.written import MARKER, is_whole

Workload = list[tuple[Recipe, dict[str, Any]]]  # each run's recipe, with the facts of its data


@dataclass(frozen=True)
class Given:
    """A user's file or folder, known by its content.

    It is an argument and no input of a rule, where braces in its name would be wildcards.
    """

    output: Path
    key: str


@dataclass(eq=False)
class Job:
    stage: str
    folder: Path
    labels: tuple[str, ...]  # safe path parts that say what the job is about
    modules: tuple[str, ...]  # the key covers these, and all that they import
    # The rule hands the stage the paths of the inputs, and the arguments beside them.
    inputs: Sequence["Job"] = ()
    arguments: dict[str, Any] = field(default_factory=dict)
    unhashed_inputs: Sequence["Job"] = ()
    unhashed_arguments: dict[str, Any] = field(default_factory=dict)
    extra_key_parts: Any = None  # hashed, and not handed to the stage
    waits_for: Sequence["Job"] = ()  # neither hashed nor handed to the stage
    pending: bool = False  # the key cannot be known before the data is prepared
    workload: Workload = field(default_factory=list)
    vital: Sequence[str] = ()  # of a run or a download: patterns for the files that it needs
    runs: Sequence["Job"] | None = None  # of a batch, whose own output is only its marker
    published_in: Path | None = None  # the results, if it has files for public names there
    _was_whole: bool = field(default=False, init=False)  # many jobs ask about each input

    @cached_property
    def key(self) -> str:
        """Stored runs and downloads are found by this formula, so for them it must not change."""
        if self.pending:
            return "pending"
        parts = [certified_hash(*self.modules), self.arguments, self.extra_key_parts, *self.inputs]
        return hash_text(_to_json(parts, lambda job: job.key))

    @cached_property
    def output(self) -> Path:
        return self.folder.joinpath(*self.labels, self.key)

    @cached_property
    def marker(self) -> Path:
        """What the job's rule names as its output."""
        if self.runs is not None:
            return self.output
        if self.stage == "train":
            return self.folder.parent.joinpath(TRAINING_MARKERS, "train", *self.labels, self.key)
        return self.output / MARKER

    @property
    def rule(self) -> str:
        """A batch of neural runs is a job of the rule `train`, and its stage is `fit`."""
        if not self.workload:
            return self.stage
        return "train" if isinstance(self.workload[0][0], NeuralRecipe) else "fit"

    @property
    def made_once(self) -> Sequence["Job"] | None:
        """The runs or the download that the job makes only if they are missing, even if forced."""
        if self.runs is not None:
            return self.runs
        return [self] if self.vital else None

    @property
    def needs(self) -> list["Job"]:
        return [*self.inputs, *self.unhashed_inputs, *self.waits_for]

    def is_done(self) -> bool:
        if self.runs is not None:
            return all(run.is_done() for run in self.runs)
        if not self.output.exists():
            return False
        if self.published_in and not is_published(self.stage, self.output, self.published_in):
            return False
        self._was_whole = self._was_whole or is_whole(self.output, self.vital)
        return self._was_whole

    def is_damaged(self) -> bool:
        """Whether its marker would pass for a result that is no longer whole."""
        return self.marker.exists() and not self.is_done()

    def order(self, results: Path) -> str:
        """What `stages.runner` reads, to do the job in another process."""
        given: dict[str, str] = {}

        def path_of(job: Job | Given) -> str:
            if isinstance(job, Given):
                given[str(job.output)] = job.key
            return str(job.output)

        output = {"output": self} if self.runs is None else {}
        arguments = _to_json(output | self.arguments | self.unhashed_arguments, path_of, False)
        once = self.made_once
        order = {
            "rule": self.rule,
            "results": results,
            "output": self,
            "made_once": None if once is None else {str(job.output): job.vital for job in once},
            "publishes": bool(self.published_in),
            "inputs": [job.marker for job in (*self.inputs, *self.unhashed_inputs)],
            "modules": self.modules,
            "code_hash": code_hash(*self.modules),
            "templates_hash": templates_hash(),
            "given": given,
            "arguments": json.loads(arguments),
        }
        return _to_json(order, path_of, sort_keys=False)


def _to_json(content: Any, stand_in: Callable[[Job | Given], str], sort_keys: bool = True) -> str:
    """`stand_in` gives the text that takes the place of a job."""

    def plain(value: Any) -> Any:
        if isinstance(value, Job | Given):
            return stand_in(value)
        return value.model_dump(mode="json") if isinstance(value, BaseModel) else str(value)

    return json.dumps(content, default=plain, sort_keys=sort_keys)
