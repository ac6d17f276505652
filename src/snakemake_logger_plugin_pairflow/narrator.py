"""Choose which of Snakemake's messages a person sees, and in which order."""

import logging
import re
from collections.abc import Callable

from snakemake_interface_logger_plugins.common import LogEvent

from snakemake_logger_plugin_pairflow.progress import Job, Progress
from snakemake_logger_plugin_pairflow.screens import Screen

# What Snakemake and its Slurm executor say in the normal course of things. Any message that is not
# listed is shown, so a new one costs a line and is never lost.
ROUTINE = re.compile(
    r"Config file \S.* is extended|Assuming unrestricted|Building DAG|Using shell|Select jobs"
    r"|Conda environments: ignored|Singularity containers: ignored|Activating (conda|singularity)"
    r"|DAG of jobs will be updated|Updating checkpoint|Removing output files|Touching output"
    r"|Trying to restart|Shutting down|Exiting because a job|Elapsed time"
    r"|SLURM run ID|Cleaning up SLURM log|Job \d+ (is Slurm's|has been submitted)"
    # These two only repeat the error of a job.
    r"|RuleException:\nCalledProcessError|WorkflowError.*\nAt least one job did not complete"
)
MOST_FAILURES = 3


class Narrator:
    def __init__(self, screen: Screen, as_snakemake: Callable[[logging.LogRecord], str]) -> None:
        self.screen, self.as_snakemake = screen, as_snakemake
        self.progress = Progress()
        self.closing: list[logging.LogRecord] = []  # pairflow's last words, which go below all else
        self.last_said = ""

    def hear(self, record: logging.LogRecord) -> None:
        event, text = getattr(record, "event", None), record.getMessage()
        if hasattr(record, "explains"):
            self.closing.append(record)
        elif event in (None, LogEvent.ERROR, LogEvent.GROUP_ERROR) and not ROUTINE.match(text):
            if text != self.last_said:  # a hundred jobs may meet the same trouble
                self.screen.say(self.as_snakemake(record), record.levelno)
            self.last_said = text
        if event:
            self.progress.update(record)
            self.screen.show(self.progress, record.created)

    def finish(self) -> None:
        self.screen.stop()
        # pairflow cannot explain a user's own rule, or a job that was stopped as it started.
        explained = {log for record in self.closing for log in vars(record)["explains"]}
        others = [job for job in self.progress.failed.values() if job.log not in explained]
        for job in others[:MOST_FAILURES]:
            self.screen.say(f"\n{_failure_of(job)}", logging.ERROR)
        if more := others[MOST_FAILURES:]:
            self.screen.say(f"\nThe complete log has {len(more):,} more failures.", logging.ERROR)
        for record in self.closing:
            self.screen.say(f"\n{record.getMessage()}", record.levelno)


def _failure_of(job: Job) -> str:
    lines = [f"pairflow: The job `{job.name}` failed. The complete log has its command."]
    return "\n".join(filter(None, [*lines, job.error, *(f"Log: {log}" for log in job.logs)]))
