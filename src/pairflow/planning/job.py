"""A job is one call of a stage, with a key that hashes all that its result depends on.

The key ends the path of the job's output. So an output that is whole is the right one, whatever
became of the records of the workflow engine, and an outdated one is never looked at.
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
from pairflow.base.publishing import is_published
from pairflow.base.written import is_whole
from pairflow.planning.ledger import certified_hash
from pairflow.planning.resources import Workload

MARKERS = {"fit", "fitted"}  # stages whose outputs hold nothing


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
    vital: Sequence[str] = ()  # patterns for the files that it needs; by default, all that it wrote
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

    @property
    def needs(self) -> list["Job"]:
        return [*self.inputs, *self.unhashed_inputs, *self.waits_for]

    def is_done(self) -> bool:
        if not self.output.exists():
            return False
        if self.stage in MARKERS:
            return True
        if self.published_in and not is_published(self.stage, self.output, self.published_in):
            return False
        self._was_whole = self._was_whole or is_whole(self.output, self.vital)
        return self._was_whole

    def is_damaged(self) -> bool:
        """Whether its folder is there, and would pass for a result that it no longer holds."""
        return self.output.exists() and not self.is_done()

    def order(self) -> str:
        """What `stages.runner` reads, to do the job in another process."""
        given: dict[str, str] = {}

        def path_of(job: Job | Given) -> str:
            if isinstance(job, Given):
                given[str(job.output)] = job.key
            return str(job.output)

        arguments = _to_json(self.arguments | self.unhashed_arguments, path_of, sort_keys=False)
        order = {
            "modules": self.modules,
            "code_hash": code_hash(*self.modules),
            "templates_hash": templates_hash(),
            "given": given,
            "published_in": self.published_in,
            "paths": [self, *self.inputs, *self.unhashed_inputs],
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
