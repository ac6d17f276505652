"""The last words of a workflow: what it found, or what failed."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pairflow.base.errors import MISTAKE
from pairflow.base.files import read_json
from pairflow.cluster.failures import tail
from pairflow.planning.run_jobs import Plan
from pairflow.store.attempts import Attempt
from pairflow.store.job import Job

STOPPED = "The cause was Ctrl-C, or a kill from outside, as when a machine lacks memory."
MOST_CAUSES = MOST_LOGS = 3
MOST_WARNINGS = 8


def warnings_of_the_tables(plan: Plan) -> list[str]:
    warnings: list[str] = read_json(plan.summarise.output / "warnings.json")
    if len(warnings) > MOST_WARNINGS and plan.report.is_done():
        warnings[MOST_WARNINGS - 1 :] = [
            f"The report has {len(warnings) - MOST_WARNINGS + 1} more."
        ]
    models = plan.settings.results / "models"
    if not plan.settings.keeps_models and any(models.glob("*/*/*/pairflow.json")):
        warnings.append(f"{models} holds the models of earlier settings.")
    return [f"Warning: {warning}" for warning in warnings]


def finding(report: Job) -> str:
    """The answer with which the report opens."""
    return "\n".join(read_json(report.output / "answer.json"))


def failures(failed: Sequence[Attempt], results: Path) -> Iterator[str]:
    """A paragraph for each cause: what failed, why, the way out, and the log."""
    by_cause: dict[str, list[Attempt]] = {}
    for attempt in sorted(failed, key=lambda attempt: attempt.log):
        by_cause.setdefault(attempt.failure or STOPPED, []).append(attempt)
    causes = sorted(by_cause, key=lambda cause: cause == STOPPED)
    for cause in causes[:MOST_CAUSES]:
        attempts = by_cause[cause]
        steps = " and ".join(dict.fromkeys(f"`{attempt.stage}`" for attempt in attempts))
        verb = "did not finish" if cause == STOPPED else "failed"
        lines = [f"{MISTAKE}{_jobs(len(attempts))} of the step {steps} {verb}.", cause]
        lines += [f"Log: {_log_of(attempt, results)}" for attempt in attempts[:MOST_LOGS]]
        if len(attempts) > MOST_LOGS:
            lines.append("`pairflow status` lists the other logs.")
        yield "\n".join(lines)
    if others := sum(len(by_cause[cause]) for cause in causes[MOST_CAUSES:]):
        yield f"{_jobs(others)} failed for other causes, which `pairflow status` lists."
    if any(attempt.stage in ("train", "fit") for attempt in failed):
        yield (
            "The same command tries these again, and keeps all finished runs. "
            "For tables and figures of the finished runs alone, make the target `partial`."
        )


def _jobs(count: int) -> str:
    return "A job" if count == 1 else f"{count:,} jobs"


def _log_of(attempt: Attempt, results: Path) -> str:
    if tail(log := results / attempt.log):
        return str(log)
    if attempt.slurm_log and Path(attempt.slurm_log).exists():
        return attempt.slurm_log
    return f"none was written. The job was to make {results / attempt.output}"
