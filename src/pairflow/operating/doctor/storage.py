"""Whether the results can be written and locked, and have room."""

import errno
import fcntl
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile

from humanfriendly import format_size

from pairflow.base.findings import Finding, fault, note, ok
from pairflow.operating.cost import cost_of, jobs_to_do
from pairflow.planning.run_jobs import Plan
from pairflow.store.lock import is_claimed

ELSEWHERE = "set `results` to another folder"


def storage_findings(plan: Plan) -> Iterator[Finding]:
    results = plan.settings.results
    try:
        results.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(prefix=".doctor-", dir=results, buffering=0) as probe:
            probe.write(b"pairflow")
            os.fsync(probe.fileno())  # a network file system reports a full quota only here
            lock = _lock_finding(results, probe.fileno())
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        mend = "Free some space" if is_full else "Make it a folder that you may write to"
        yield fault("disk", f"Cannot write to {results}: {error.strerror}. {mend}, or {ELSEWHERE}.")
        return
    yield _room_finding(plan)
    yield lock


def _room_finding(plan: Plan) -> Finding:
    results = plan.settings.results
    due = [run for run in plan.select_runs() if not run.is_done()]
    cost, free = cost_of(plan, jobs_to_do(plan), due), shutil.disk_usage(results).free
    text = f"{results} has {format_size(free)} free. "
    text += f"The study needs {format_size(cost.disk_bytes)} more"
    passing = cost.checkpoint_bytes
    text += f", and up to {format_size(passing)} for checkpoints." if passing else "."
    if free < cost.disk_bytes:
        return fault("disk", f"{text} Free some space, keep fewer models, or {ELSEWHERE}.")
    if free < cost.disk_bytes + passing:
        return note("disk", f"{text} Run fewer at once with --jobs, or {ELSEWHERE}.")
    return ok("disk", f"{text} A quota may allow less.")


def _lock_finding(results: Path, probe: int) -> Finding:
    try:
        fcntl.lockf(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return note(
            "locks",
            f"Files in {results} cannot be locked ({error.strerror}), so a second start would go "
            f"unnoticed. Start the study once only, or {ELSEWHERE}.",
        )
    if is_claimed(results):
        return note("locks", "A Snakemake is at work on this study. A second would be refused.")
    return ok("locks", "They work, and no Snakemake is at work on this study.")
