"""Have Snakemake run the rule `doctor`, and read what it found."""

import os
import re
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pairflow.base.errors import MISTAKE
from pairflow.base.files import read_json
from pairflow.base.findings import Finding, fault
from pairflow.cluster.batch_script import state_in_log
from pairflow.cluster.failures import Ending, diagnose, tail
from pairflow.operating.doctor.node_job import FINDINGS, LOG
from pairflow.operating.doctor.profile import Profile
from pairflow.planning.settings import Settings
from pairflow.planning.step_times import store

SNAKEMAKE_LOG = LOG.with_name("snakemake.log")
SLURM_LOGS = LOG.with_name("slurm")
# The workflow's own messages.
WAITS = re.compile("Waiting until Slurm|Slurm does not answer|Jobs from an earlier start")
HELD = re.compile("Slurm holds a job back for the reason '(.*)'")
# Reasons that waiting will not mend. Others are told, and may only mean that the cluster is busy.
LASTING = re.compile(
    "Partition(TimeLimit|NodeLimit|Config)|BadConstraints|PerJob|NotAllowed|QOSMin|held|Hold|"
    "Invalid|MaxMemPerLimit|(?<!Run)Minutes",
    re.IGNORECASE,
)
FAILED_STAGE = re.compile(rf"^{MISTAKE}.* failed\.\n((?:.+\n)+?)Log: ", re.MULTILINE)
REFUSAL = re.compile(f"^(?:{MISTAKE}|.*(?=Slurm refused))(.*)", re.MULTILINE)
NEEDS = (
    "The node has to see this Python, the study and the results; "
    "load anything else in `slurm.before_job`. "
)


def node_findings(
    settings: Settings, snakemake: Sequence[str], profile: Profile, tell: Callable[[str], None]
) -> Iterator[Finding]:
    results = settings.results
    for earlier in [results / FINDINGS, results / LOG, *_slurm_logs(results)]:
        earlier.unlink(missing_ok=True)
    flags = ["--retries=0", "--nolock", "--nocolor"]
    if profile.is_slurm:
        flags += [f"--{profile.executor}-logdir={(results / SLURM_LOGS).absolute()}"]
    if reason := _run([*snakemake, *flags, "--", "doctor"], results / SNAKEMAKE_LOG, tell):
        text = f"Slurm takes the job but does not start it, for the reason {reason!r}."
        yield fault("job", f"{text} Check the settings under `slurm`, or ask the administrators.")
        return
    if not (results / FINDINGS).exists():
        yield from _failures(results)
        return
    found = read_json(results / FINDINGS)
    (results / FINDINGS).unlink()
    yield from (Finding(*finding) for finding in found["findings"])
    if profile.is_slurm and found["step_times"]:  # local times say nothing of the cluster's
        store(settings, found["step_times"])


def _run(command: Sequence[str], log: Path, tell: Callable[[str], None]) -> str | None:
    """Returns Slurm's reason, if the job was cancelled because it would never have started."""
    log.parent.mkdir(parents=True, exist_ok=True)
    # In a session of its own Snakemake gets one Ctrl-C, from here. A second would cut short
    # its cancelling of the job.
    process = subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    )
    assert process.stdout
    with process, log.open("w", buffering=1, errors="replace") as kept:
        try:
            for line in process.stdout:
                kept.write(line)
                if held := HELD.match(line):
                    if LASTING.search(held[1]):
                        return held[1]
                    tell(f"{held[0]}. Waiting for it.")
                if WAITS.match(line):
                    tell(line.strip())
            process.wait()
            return None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)
                kept.writelines(process.stdout)


def _slurm_logs(results: Path) -> list[Path]:
    return sorted((results / SLURM_LOGS).rglob("*.log"))


def _failures(results: Path) -> list[Finding]:
    log, ending = results / LOG, None
    own = tail(log)
    for slurm_log in _slurm_logs(results):
        ending = Ending(state_in_log(tail(slurm_log)) or "UNKNOWN", tail(slurm_log))
        log = log if own else slurm_log
    if own or ending:
        cause = diagnose(own, ending).cause.rstrip(".")
        needs = "" if "before_job" in cause else NEEDS
        return [fault("job", f"{cause}. {needs}The log is {log}")]
    log = results / SNAKEMAKE_LOG
    said = FAILED_STAGE.findall(tail(log)) or REFUSAL.findall(tail(log))[:1]
    causes = [line for lines in said for line in lines.splitlines()]
    return [fault("study", f"{cause} The log is {log}") for cause in causes] or [
        fault("job", f"It left no log. {NEEDS}Snakemake's log is {log}")
    ]
