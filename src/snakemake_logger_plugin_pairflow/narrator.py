"""Choose which of Snakemake's messages a person sees, and in which order."""

import logging
import re
from collections.abc import Callable

from snakemake_interface_logger_plugins.common import LogEvent

from snakemake_logger_plugin_pairflow.progress import Progress
from snakemake_logger_plugin_pairflow.screens import Screen

# What Snakemake and its Slurm executor say in the normal course of things. Any message that is not
# listed is shown, so a new one costs a line and is never lost.
ROUTINE = re.compile(
    r"Config file \S.* is extended|Assuming unrestricted|Building DAG|Using shell|Select jobs"
    r"|Conda environments: ignored|Singularity containers: ignored|Activating (conda|singularity)"
    r"|DAG of jobs will be updated|Updating checkpoint|Removing output files|Touching output"
    r"|Trying to restart|Shutting down|Exiting because a job|Elapsed time|SLURM run ID"
    r"|Job \d+ (is Slurm's|has been submitted)"
    # These two only repeat the error of a job.
    r"|RuleException:\nCalledProcessError|WorkflowError.*\nAt least one job did not complete"
)


class Narrator:
    def __init__(self, screen: Screen, as_snakemake: Callable[[logging.LogRecord], str]) -> None:
        self.screen, self.as_snakemake = screen, as_snakemake
        self.progress = Progress()
        self.errors: dict[int, logging.LogRecord] = {}  # by job; a retry may still mend them
        self.closing: list[logging.LogRecord] = []  # pairflow's last words, which go below all else
        self.last_said = ""

    def hear(self, record: logging.LogRecord) -> None:
        told, text = vars(record), record.getMessage()
        event = told.get("event")
        if "explains" in told:
            self.closing.append(record)
        elif event == LogEvent.JOB_ERROR:
            self.errors[told["jobid"]] = record
        elif event in (None, LogEvent.ERROR, LogEvent.GROUP_ERROR) and not ROUTINE.match(text):
            if text != self.last_said:  # a hundred jobs may meet the same trouble
                self.screen.say(self.as_snakemake(record), record.levelno)
            self.last_said = text
        if event:
            self.progress.update(record)
            self.screen.show(self.progress, record.created)

    def finish(self) -> None:
        """Snakemake's own error is shown only for a failed job that pairflow does not explain."""
        self.screen.stop()
        explained = {log for record in self.closing for log in vars(record)["explains"]}
        for number, job in self.progress.failed.items():
            if job.log not in explained:
                self.screen.say(self.as_snakemake(self.errors[number]), logging.ERROR)
        for record in self.closing:
            self.screen.say(f"\n{record.getMessage()}", record.levelno)
