"""The script that a Slurm job runs, and how to tell from its log how the job ended."""

import re
import shlex
import uuid
from collections.abc import Sequence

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
    command: str, launcher: Sequence[str], minutes: int | None, before_job: Sequence[str]
) -> str:
    """Write a script in which `launcher`, such as srun, starts a shell that runs `command`.

    The script calls itself to do the work, so that the outer call can log the exit status. It
    passes the user's PATH on as an argument, because a login shell may replace it.
    """
    # Slurm sets SLURM_JOB_END_TIME from version 23.02.
    end = f"${{SLURM_JOB_END_TIME:-$(($(date +%s) + {60 * (minutes or 0)}))}}"
    end_of_command = uuid.uuid4().hex
    lines = [
        "#!/bin/sh",
        "if [ $# = 0 ]; then",
        *[f"export PAIRFLOW_DEADLINE={end}"] * bool(minutes),
        f'bash {"--login" * bool(before_job)} "$0" "$PATH"',  # `module` needs a login shell
        f'status=$?; echo "{LAST_WORDS} $status"; exit $status',
        "fi",
        "PATH=$1; shift",
        *map(_or_stop, before_job),
        f"{shlex.join([*launcher, 'bash', '-s'])} <<'{end_of_command}'",
        command,
        end_of_command,
    ]
    return "\n".join([*lines, ""])


def _or_stop(command: str) -> str:
    message = f"\n{MISTAKE}slurm.before_job: {command!r} failed on the node. Mend or remove it."
    return f"eval {shlex.quote(command)} || {{ printf '%s\\n' {shlex.quote(message)}; exit 2; }}"


def state_in_log(text: str) -> str | None:
    """Read the final state of a job that Slurm has forgotten. None if the log shows no ending."""
    return next((state for said, state in STATE_BY_NOTICE.items() if re.search(said, text)), None)
