"""The script that a Slurm job runs, and what its log then says of how it ended."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from pairflow.base.errors import MISTAKE

LAST_WORDS = "The job's exit status is"
STATE_BY_NOTICE = {
    "DUE TO TIME LIMIT": "TIMEOUT",
    "DUE TO PREEMPTION": "PREEMPTED",
    "DUE TO NODE FAILURE": "NODE_FAIL",
    r"\*\*\* JOB \d+ ON \S+ CANCELLED": "CANCELLED",
    f"{LAST_WORDS} 0": "COMPLETED",
    LAST_WORDS: "FAILED",
}


def batch_script(
    command: str, minutes: int | None, before_job: Sequence[str], unless_exists: Path | None
) -> str:
    """For `sh`. `unless_exists` spares a job that Slurm requeues just as it has finished."""
    lines = []
    if minutes:  # Slurm states the end itself from version 23.02 on
        end = f"$(($(date +%s) + {60 * minutes}))"
        lines.append(f"export PAIRFLOW_DEADLINE=${{SLURM_JOB_END_TIME:-{end}}}")
    if before_job:
        # `module` needs a login shell, which may also replace the PATH of the user's environment.
        script = "\n".join(["PATH=$1", "shift", *map(_or_stop, before_job), command])
        command = f'bash --login -c {shlex.quote(script)} bash "$PATH"'
    if unless_exists:
        command = f"[ -e {shlex.quote(str(unless_exists))} ] || {{ {command}\n}}"
    return "\n".join([*lines, command, "status=$?", f'echo "{LAST_WORDS} $status"', "exit $status"])


def _or_stop(command: str) -> str:
    message = f"\n{MISTAKE}slurm.before_job: {command!r} failed on the node. Mend or remove it."
    return f"eval {shlex.quote(command)} || {{ printf '%s\\n' {shlex.quote(message)}; exit 2; }}"


def state_in_log(text: str) -> str | None:
    """For a job that Slurm has forgotten. None if the log has no ending, or none yet."""
    return next((state for said, state in STATE_BY_NOTICE.items() if re.search(said, text)), None)
