"""A job is one call of a stage, with a key that hashes all that its result depends on.

The key ends the path of the job's output. So an output that exists is the right one, whatever
became of the records of the workflow engine, and an outdated one is never looked at.
"""

import errno
import json
import logging
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, validate_call

from pairflow.errors import MISTAKE, InputError
from pairflow.fingerprints import code_hash, hash_text
from pairflow.options import Adjustment, Grouping, Weighting
from pairflow.sources.schema import Source

FLAGS = [name for kind in (Source, Weighting, Adjustment, Grouping) for name in kind.model_fields]
CHANGED_MEANWHILE = (
    "The study or the code changed after this job was planned. Start the workflow again."
)


@dataclass(frozen=True)
class Given:
    """A user's file or folder, known by its content."""

    output: Path
    key: str


@dataclass(eq=False)
class Job:
    stage: str
    folder: Path
    labels: tuple[str, ...]  # safe path parts that say what the job is about
    modules: tuple[str, ...]
    arguments: dict[str, Any]  # hashed, and passed to the stage
    circumstances: dict[str, Any] = field(default_factory=dict)  # only passed
    lineage: Any = None  # only hashed
    after: list["Job"] = field(default_factory=list)  # needed, but not among the arguments
    pending: bool = False  # the key cannot be known before the data is prepared
    workload: list[tuple[Any, dict[str, Any]]] = field(default_factory=list)  # recipes and sizes

    @cached_property
    def key(self) -> str:
        if self.pending:
            return "pending"
        content = [code_hash(*self.modules), self.arguments, self.lineage]
        return hash_text(_to_json(content, lambda given: given.key))

    @cached_property
    def output(self) -> Path:
        return self.folder.joinpath(*self.labels, self.key)

    @cached_property
    def needs(self) -> list["Job"]:
        found: list[Job | Given] = [*self.after]
        _to_json(self.arguments, found.append)
        return list(dict.fromkeys(job for job in found if isinstance(job, Job)))

    @property
    def call(self) -> dict[str, Any]:
        return {"output": self.output} | self.arguments | self.circumstances

    def order(self) -> str:
        """What `carry_out` needs to do the job in another process."""
        order = [self.modules, code_hash(*self.modules), self.call]
        return _to_json(order, lambda given: str(given.output), sort_keys=False)


def _to_json(content: Any, stand_in: Callable[[Job | Given], Any], sort_keys: bool = True) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, Job | Given):
            return stand_in(value)
        return value.model_dump(mode="json") if isinstance(value, BaseModel) else str(value)

    return json.dumps(content, default=plain, sort_keys=sort_keys)


def carry_out(stage: Callable[..., None]) -> None:
    """Call `stage` with the order on standard input. A user's mistake ends in one message."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("pairflow").setLevel(logging.INFO)
    modules, planned_code, call = json.load(sys.stdin)
    try:
        if code_hash(*modules) != planned_code:
            raise InputError(CHANGED_MEANWHILE)
        validate_call(stage)(**call)
    except InputError as error:
        print(f"{MISTAKE}{_with_keys_for_flags(str(error))}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit(f"{MISTAKE}The disk or your quota is full. Free some space, and start again.")


def _with_keys_for_flags(message: str) -> str:
    """The library's messages name the command line's flags; a study file has keys for them."""
    message = message.replace("--method weight", "`adjust: weight`")
    flags = "|".join(name.replace("_", "-") for name in FLAGS)
    # Users' values are quoted, and stay as they are.
    return re.sub(
        rf"(?<![\w'\"-])--({flags})\b", lambda flag: f"`{flag[1].replace('-', '_')}`", message
    )
