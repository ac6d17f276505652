"""What happens before a workflow's first job and after its last."""

import os
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from logging import Logger
from pathlib import Path

from pairflow.base.disk import fault_in_writing_to
from pairflow.base.errors import MISTAKE, InputError
from pairflow.base.files import read_json
from pairflow.base.fork_server import start_server
from pairflow.cluster import site
from pairflow.cluster.failures import tail
from pairflow.cluster.queue import NoAnswer
from pairflow.cluster.slurm import outlast_earlier_jobs
from pairflow.control.commands import StageCommand
from pairflow.control.messages import one_message
from pairflow.control.wiring import Wiring
from pairflow.models.neural.progress import TERMINAL_VARIABLE
from pairflow.operating.history import record_start
from pairflow.operating.ownership import own_results
from pairflow.store import attempts, set_aside
from pairflow.store.layout import remove_training_markers
from pairflow.store.lock import claim

UNFINISHED = "These jobs were stopped: by Ctrl-C, or from outside, as when a machine lacks memory."


class Controller:
    def __init__(self, wiring: Wiring, server: Sequence[str] | None, logger: Logger) -> None:
        """`server` is the command of the process that forks for local jobs, if one can serve."""
        self.wiring, self.server, self.logger = wiring, server, logger
        self.settings, self.results = wiring.settings, wiring.settings.results
        self.rules: set[str] = set()  # those that have a job in this start
        self.began: float | None = None
        self._held: list[object] = []  # the lock and the server, which end with this process

    @property
    def owns_results(self) -> bool:
        """`partial` and `doctor` only look on, and may do so beside the study's controller."""
        return bool(self.rules - {"partial"})

    def explain_pending_runs(self) -> None:
        """After an upgrade a dry run lists every run again, which looks as if all were lost."""
        runs = self.wiring.plan.select_runs()
        if pending := sum(run.pending and run.output.parent.exists() for run in runs):
            self.logger.warning(
                f"Earlier runs whose data must first be made again: {pending:,}. They are listed "
                "with the key `pending`, and are not trained again if their examples come out the "
                "same. For the exact list, make the target `check` before a dry run."
            )

    def start(self, commands: Iterable[object], runs_here: bool) -> None:
        """`commands` has the param `stage` of each job that is to run."""
        ours = (command for command in commands if isinstance(command, StageCommand))
        self.rules = {command.job.rule for command in ours if command.settings is self.settings}
        self.began = time.time()
        if self.owns_results:
            with one_message():
                self._held.append(claim(self.results))
                self._note_start()
                self._outlast_earlier_jobs(runs_here)
            site.claimed.append(self.results)
        slurm = self.settings.config.slurm
        if (slurm.before_job or slurm.sbatch_flags) and not (runs_here or site.is_heeded):
            self.logger.warning(
                "Warning: this executor ignores slurm.before_job and slurm.sbatch_flags. "
                "To use them, write `executor: pairflow` in the profile."
            )
        if runs_here and sys.stderr.isatty():
            os.environ[TERMINAL_VARIABLE] = os.ttyname(sys.stderr.fileno())
        if self.rules and self.server:
            self._held.append(start_server(self.server))

    def note_if_idle(self) -> None:
        """A start with nothing to do uses its results too, so `clean` has to know of it."""
        if self.began is None and self.results.is_dir():
            # The results may be read-only, or another controller's.
            with suppress(InputError, OSError), claim(self.results):
                self._note_start()

    def succeed(self) -> None:
        self._end()
        say = self.logger.warning
        if "summarise" in self.rules:
            if not self.wiring.plan.summarise.is_done():  # as under --touch
                return self._warn_of_earlier_tables()
            for warning in self._warnings_of_the_tables():
                say(f"Warning: {warning}")
        if "keep" in self.rules:
            say(f"The kept models are in {self.results / 'models'}")
        for rule, folder in [("report", self.results), ("partial", self.results / "partial")]:
            if rule in self.rules:
                say(f"The report is {folder / 'report.html'}")

    def fail(self) -> None:
        self._end()
        say, by_cause = self.logger.error, self._failures()
        for cause, notes in by_cause.items():
            lines = [f"  {note.stage} failed{self._where_to_look(note)}" for note in notes]
            say("\n".join([f"\n{MISTAKE}{cause}", *lines]))
        if any(note.stage in ("train", "fit") for notes in by_cause.values() for note in notes):
            say(
                "\nThe same command tries these again and keeps all finished runs. "
                "The target `partial` draws tables and figures from those."
            )
        # On a full disk, a job can leave neither a log nor a note.
        if not by_cause and (fault := fault_in_writing_to(self.results)):
            say(f"\n{MISTAKE}{fault}")
        self._warn_of_earlier_tables()

    def _warn_of_earlier_tables(self) -> None:
        if (self.results / "tables").exists() and not self.wiring.plan.summarise.is_done():
            self.logger.warning(
                f"The tables and the report in {self.results} are still those of earlier settings."
            )

    def _note_start(self) -> None:
        own_results(self.settings)
        record_start(self.wiring.plan)

    def _outlast_earlier_jobs(self, runs_here: bool) -> None:
        try:
            outlast_earlier_jobs(self.results)
        except InputError as error:
            # With no Slurm on this machine, the results have been copied from a cluster.
            if isinstance(error, NoAnswer) and not runs_here:
                raise

    def _end(self) -> None:
        if self.owns_results:
            remove_training_markers(self.results)
        if (folder := self.results / set_aside.FOLDER).exists():
            self.logger.warning(
                f"Warning: files that stood at names which pairflow needs are in {folder}. They "
                "are yours, were edited, or come from an earlier version. Take what you need, and "
                "delete that folder."
            )

    def _warnings_of_the_tables(self) -> list[str]:
        warnings: list[str] = read_json(self.wiring.plan.summarise.output / "warnings.json")
        if not self.settings.keeps_models and any(self.results.glob("models/*/*/*/pairflow.json")):
            warnings.append(f"{self.results / 'models'} holds the models of earlier settings.")
        return warnings

    def _failures(self) -> dict[str, list[attempts.Attempt]]:
        """The failed jobs of this start, by cause."""
        by_cause: dict[str, list[attempts.Attempt]] = {}
        for note in sorted(attempts.attempts(self.results).values(), key=lambda note: note.log):
            is_ours = "partial" in self.rules if note.stage == "partial" else self.owns_results
            if is_ours and note.started >= (self.began or 0):
                by_cause.setdefault(note.failure or UNFINISHED, []).append(note)
        for note in by_cause.get(UNFINISHED, []):
            attempts.forget(self.results, note.output)
        return by_cause

    def _where_to_look(self, note: attempts.Attempt) -> str:
        if tail(log := self.results / note.log):
            return f"; its log is {log}"
        if note.slurm_log and Path(note.slurm_log).exists():
            return f"; Slurm's log is {note.slurm_log}"
        return f" to make {self.results / note.output}"
